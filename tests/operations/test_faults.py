"""The quick faults. The slow ones are in benchmarks/faults.py."""

import gzip
import resource
import shutil
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pytest

import samples
from mortal import COPY, fit_mortal
from silversmith import SilversmithError
from silversmith.flows.retrieval import SampleConfig, sample
from silversmith.infra import cluster, storage, tracking
from silversmith.tasks.jobs import Desk, Job, perform
from silversmith.tasks.reading.fields import ID, TEXT
from silversmith.tasks.reading.ingest import read
from silversmith.tasks.reading.records import Request
from silversmith.tasks.shards import write_shard
from silversmith.tasks.stages import Stage

REQUEST = Request((ID, TEXT), shard_rows=5)


def test_a_killed_worker_loses_no_row_and_a_poisonous_record_is_named_by_shard(runner, client, tmp_path):
    data = read(runner, [samples.write_jsonl(tmp_path / "a.jsonl", samples.articles(30))], REQUEST, 0)
    assert [row["id"] for row in runner.map(COPY, data, str(tmp_path / "died")).rows()] == [
        f"a{n}" for n in range(30)
    ]
    assert (tmp_path / "died").exists()
    with pytest.raises(SilversmithError, match=Path(data.shards[2].url).name):
        runner.map(COPY, replace(data, shards=data.shards[2:3]), None)
    client.wait_for_workers(2)


def test_training_resumes_from_its_checkpoint_when_its_worker_is_killed(runner, client, tmp_path):
    shard = write_shard(
        f"{tmp_path}/a.parquet", pa.table({"x": [n / 80 for n in range(80)], "length": range(80)})
    )
    disturbed, calm = (
        runner.run(Stage("fit", 1), [Job(name, fit_mortal, (shard, str(tmp_path / "died")))]).values[0]
        for name in "ab"
    )
    assert (disturbed[0], disturbed[1], calm[1]) == (calm[0], 10, 20)
    client.wait_for_workers(2)


def test_finished_files_outlast_a_failed_upload(tmp_path):
    runs, blocked = [], tmp_path / "stage"

    def train(desk):
        runs.append(1)
        with desk.scratch() as folder:
            (folder / "weights").write_text("learned")
        return 7

    blocked.write_text("A file is in the way.")
    with pytest.raises(SilversmithError, match="Cannot write"):
        perform(Job(None, train, ()), Desk(str(blocked), "key"))
    blocked.unlink()
    assert perform(Job(None, train, ()), desk := Desk(str(blocked), "key"))["value"] == 7
    assert (runs, (blocked / "key" / "weights").read_text(), desk.outbox.exists()) == ([1], "learned", False)


def test_a_full_disk_leaves_nothing_half_written(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    code = "import sys; from silversmith.infra import storage; storage.write_bytes(sys.argv[1], bytes(10**6))"
    done = subprocess.run(
        [sys.executable, "-B", "-c", code, tmp_path / "a"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1])),
        capture_output=True,
        text=True,
    )
    assert "free space" in done.stderr
    assert not list(tmp_path.iterdir())


def test_a_truncated_gzip_fails_every_time(runner, tmp_path):
    whole = gzip.compress(Path(samples.write_jsonl(tmp_path / "a.jsonl", samples.articles(900))).read_bytes())
    (tmp_path / "a.jsonl.gz").write_bytes(whole[:-500])
    for _ in range(2):
        with pytest.raises(SilversmithError, match=r"a\.jsonl\.gz.*whole"):
            read(runner, [str(tmp_path / "a.jsonl.gz")], replace(REQUEST, shard_rows=300), 0)


@pytest.mark.parametrize(
    ("piece", "message"), [(b"a" * 2**20, "longer than"), (b"[" * 2**14, "nested")], ids=["long", "deep"]
)
def test_a_huge_record_is_refused_under_a_memory_cap(tmp_path, piece, message):
    # Members of a gzip file are read as one, so the first record is a gigabyte long.
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(b'{"text": ') + gzip.compress(piece) * 1000)
    code = """
import resource, sys, psutil
from silversmith.tasks.reading import fields, records
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 2**28, -1))
records.read_all(sys.argv[1:], records.Request((fields.ID, fields.TEXT)))
"""
    assert (
        message
        in subprocess.run([sys.executable, "-c", code, tmp_path], capture_output=True, text=True).stderr
    )


def test_two_runs_at_once_take_turns_and_a_killed_run_is_closed(client, papers, tmp_path):
    shutil.copytree(papers, tmp_path / "in")
    config, outcomes = SampleConfig(papers=[str(tmp_path / "in")], out=str(tmp_path / "out")), []
    # A run that is entered and never left is what a killed process leaves behind.
    killed = (abandoned := tracking.start_run("retrieval", "killed", {}, {})).__enter__()
    threads = [threading.Thread(target=lambda: outcomes.append(sample(config))) for _ in range(2)]
    for action in ("start", "join"):
        for thread in threads:
            getattr(thread, action)()
    assert sorted(outcome.stages[0]["computed"] for outcome in outcomes) == [0, 2]
    assert outcomes[0].metrics == outcomes[1].metrics
    assert killed.client.get_run(killed.id).info.status == "KILLED"
    del abandoned


def test_a_path_that_workers_cannot_see_is_refused(client, tmp_path, monkeypatch):
    # Only this process's working folder has the file.
    monkeypatch.chdir(tmp_path)
    storage.write_bytes("only-here.jsonl", b"")
    with pytest.raises(SilversmithError, match=r"cannot see only-here\.jsonl"):
        cluster.check_visible(client, [str(tmp_path), "only-here.jsonl"])
