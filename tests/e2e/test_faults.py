"""The quick faults. The slow ones are in benchmarks/operations/reliability.py."""

import gzip
import os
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
import steps
from silversmith import SilversmithError
from silversmith.errors import StepFailed
from silversmith.flows.retrieval import SampleConfig, sample
from silversmith.flows.runtime import session
from silversmith.flows.runtime.outcome import Outcome
from silversmith.infra import storage
from silversmith.infra.engine import Shards, cluster
from silversmith.infra.engine.shards import write_shard
from silversmith.infra.tracking import runs
from silversmith.tasks.common.readers.columns import ID, TEXT
from silversmith.tasks.common.readers.ingest import read
from silversmith.tasks.common.readers.request import Request

REQUEST = Request((ID, TEXT), shard_rows=5)


def test_a_killed_worker_loses_no_row_and_a_poisonous_record_is_named_by_shard(runner, client, tmp_path):
    data = read([samples.write_jsonl(tmp_path / "a.jsonl", samples.articles(30))], REQUEST, 0)
    assert [row["id"] for row in steps.mortal_copy(data, str(tmp_path / "died")).rows()] == [
        f"a{n}" for n in range(30)
    ]
    assert (tmp_path / "died").exists()
    with pytest.raises(SilversmithError, match=Path(data.parts[2].url).name):
        steps.mortal_copy(Shards(data.parts[2:3]), None)
    client.wait_for_workers(2)


def test_training_resumes_from_its_checkpoint_when_its_worker_is_killed(runner, client, tmp_path):
    shard = write_shard(
        f"{tmp_path}/a.parquet", pa.table({"x": [n / 80 for n in range(80)], "length": range(80)})
    )
    disturbed, calm = (steps.fit_line(Shards((shard,)), str(tmp_path / "died"), name) for name in "ab")
    assert (disturbed[0], disturbed[1], calm[1]) == (calm[0], 10, 20)
    client.wait_for_workers(2)


def test_finished_files_outlast_a_failed_upload(runner, tmp_path):
    (blocked := Path(runner.root)).write_text("A file is in the way.")
    with pytest.raises(SilversmithError, match="Cannot write"):
        steps.write_weights(str(tmp_path / "log"))
    blocked.unlink()
    assert (steps.write_weights(str(tmp_path / "log")).files.local() / "weights").read_text() == "learned"
    assert (tmp_path / "log").read_text() == "ran "
    assert not list(Path(os.environ["SILVERSMITH_HOME"], "outbox").iterdir())


def test_a_fault_in_a_step_is_short_in_the_terminal_and_whole_in_mlflow(
    client, cli, papers, tmp_path, monkeypatch
):
    @session.pipeline_flow("retrieval")
    def sample(config: SampleConfig) -> Outcome:
        return steps.faulty(read([str(papers / "metadata.jsonl")], Request(), 1))

    monkeypatch.setattr("silversmith.flows.retrieval.sample", sample)
    shown = cli("retrieval", "sample", papers, "--out", tmp_path, status=1).err
    assert "faulty: failed" in shown
    assert "KeyError: 'no such column'" in shown
    assert "Traceback" not in shown
    mlflow = runs.connect()
    run = mlflow.search_runs([mlflow.get_experiment_by_name("retrieval").experiment_id])[0]
    assert (run.info.status, "no such column" in run.data.tags["error"]) == ("FAILED", True)
    assert 'row["no such column"]' in Path(shown.split()[-1]).read_text()


def test_a_write_that_fails_inside_a_shuffle_gives_its_cause(runner, client, tmp_path):
    def limit_files(size):
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    data = read([samples.write_jsonl(tmp_path / "a.jsonl", samples.articles(900))], Request(), 0)
    client.run(limit_files, 20_000)
    try:
        with pytest.raises(SilversmithError, match=r"File too large.*free space") as failure:
            steps.count_both(data, data)
    finally:
        client.run(limit_files, resource.RLIM_INFINITY)
    assert not isinstance(failure.value, StepFailed)


def test_a_truncated_gzip_fails_every_time(runner, tmp_path):
    whole = gzip.compress(Path(samples.write_jsonl(tmp_path / "a.jsonl", samples.articles(900))).read_bytes())
    (tmp_path / "a.jsonl.gz").write_bytes(whole[:-500])
    for _ in range(2):
        with pytest.raises(SilversmithError, match=r"a\.jsonl\.gz.*whole"):
            read([str(tmp_path / "a.jsonl.gz")], replace(REQUEST, shard_rows=300), 0)


# Members of a gzip file are read as one, so each of these is about a gigabyte long.
HUGE = {
    "long.jsonl.gz": (b'{"text": "', b"a"),
    "text.json.gz": (b'[{"text": "', b'a \\"'),
    "line.conllu.gz": (b"1\t", b'a"'),
    "nikl.json.gz": (b'{"document": "', b"a"),
    "cell.csv.gz": (b"text\n", b"a"),
    "plain.txt.gz": (b"", b"a"),
    "settings.yaml.gz": (b"name: ", b"a"),
}
READ_UNDER_A_CAP = """
import resource, sys, psutil
from pathlib import Path
from silversmith.cli.config_file import read_settings
from silversmith.tasks.common.readers import opening, records
from silversmith.tasks.treebank.data import treebanks
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 2**29, -1))
for path in map(Path, sys.argv[1:]):
    try:
        if path.name.startswith(("line", "nikl")):
            treebanks.text_of(opening.File(str(path), path.name), None)
        elif path.name.startswith("settings"):
            read_settings(path)
        else:
            records.read_all([str(path)], records.Request())
    except Exception as error:
        print(repr(error))
"""


def test_every_reader_refuses_a_huge_record_under_a_memory_cap(tmp_path):
    for name, (start, piece) in HUGE.items():
        (tmp_path / name).write_bytes(
            gzip.compress(start) + gzip.compress(piece * (2**20 // len(piece))) * 1000
        )
    said = subprocess.check_output([sys.executable, "-c", READ_UNDER_A_CAP, *HUGE], cwd=tmp_path, text=True)
    for line, name in zip(said.splitlines(), HUGE, strict=True):
        assert line.startswith("SilversmithError"), line
        assert name in line
        assert "longer than" in line


def test_two_runs_at_once_take_turns_and_a_killed_run_is_closed(client, papers, tmp_path):
    shutil.copytree(papers, tmp_path / "in")
    config, outcomes = SampleConfig(papers=[str(tmp_path / "in")], out=str(tmp_path / "out")), []
    # A run that is entered and never left is what a killed process leaves behind.
    killed = (abandoned := runs.start_run("retrieval", "killed", {}, {})).__enter__()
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
