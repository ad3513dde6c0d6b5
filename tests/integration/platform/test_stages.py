"""Steps on a real cluster: what is cached, what is recomputed, and where jobs run."""

import errno
import json
import os
import shutil
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from prefect import get_client
from prefect.runtime import flow_run

import samples
import steps
import trees
from silversmith import SilversmithError
from silversmith.flows.configs.factcheck import TrainConfig
from silversmith.infra import storage
from silversmith.infra.engine import Shards
from silversmith.infra.engine.runner import Runner
from silversmith.infra.engine.shards import write_shard
from silversmith.tasks.common.dataset.selection import first_of_each, limit, select
from silversmith.tasks.common.readers import checksums, ingest
from silversmith.tasks.common.readers.checksums import checksum_of
from silversmith.tasks.common.readers.ingest import read
from silversmith.tasks.common.readers.request import Request
from silversmith.tasks.common.writers.shards import publish
from silversmith.tasks.treebank.config import FileSettings
from silversmith.tasks.treebank.data import treebanks

pytestmark = pytest.mark.usefixtures("runner")


def corpus(folder, name, texts):
    return samples.write_jsonl(folder / name, [{"text": text} for text in texts])


def shouted(files, marks="!"):
    return steps.shout(read(files, Request(), 0), marks)


def computed(runner, *arguments):
    shouted(*arguments)
    return runner.stages[-1].computed


def unique(data):
    return select(data, ("text",), first_of_each, "duplicate")


def task_runs(flow_id, count):
    """Prefect records a flow's tasks a moment after they end."""
    with get_client(sync_client=True) as prefect:
        for _ in range(300):
            found = prefect.request(
                "POST", "/task_runs/filter", json={"flow_runs": {"id": {"any_": [str(flow_id)]}}}
            ).json()
            if len(found) >= count:
                break
            time.sleep(0.1)
    return found


def test_one_file_is_split_counted_and_kept_in_order(runner, tmp_path):
    output = shouted([corpus(tmp_path, "a.jsonl", [*map(str, range(249)), "skip"])])
    stage = runner.stages[-1].summary()
    assert (len(output.parts), stage["rows_in"], stage["rows_out"], stage["dropped"]) == (
        3,
        250,
        249,
        {"asked to": 1},
    )
    assert [row["text"] for row in output.rows()] == [f"{number}!" for number in range(249)]


def test_only_what_changed_is_computed(runner, tmp_path):
    files = [corpus(tmp_path, "a.jsonl", map(str, range(200)))]
    assert computed(runner, files) == 2
    with Runner(runner.root, lambda gpu: pytest.fail("an unchanged rerun needs no cluster")) as again:
        assert computed(again, files) == 0
    assert computed(runner, [corpus(tmp_path, "b.jsonl", ["new"]), *files]) == 1
    assert computed(runner, [corpus(tmp_path, "a.jsonl", [*map(str, range(199)), "edited"])]) == 1
    assert computed(runner, files, "?") == 2


def test_a_step_sees_only_its_own_group_of_settings(runner):
    config = TrainConfig(articles=["a"], seed=7)
    assert steps.seed_of(config) == steps.seed_of(config.model_copy(update={"epochs": 9})) == {"seed": 7}
    assert [stage.computed for stage in runner.stages] == [1, 0]


def test_a_result_is_the_same_record_when_it_is_reused_from_a_storage_that_was_moved(runner, tmp_path):
    first = steps.write_weights(str(tmp_path / "log"))
    runner.root = str(shutil.move(runner.root, tmp_path / "moved é"))
    again = steps.write_weights(str(tmp_path / "log"))
    assert again == first == steps.Weights(first.files, {7: (0.5, float("inf"))})
    assert ((again.files.local() / "weights").read_text(), (tmp_path / "log").read_text()) == (
        "learned",
        "ran ",
    )
    (again.files.local() / "weights").unlink()
    assert (steps.write_weights(str(tmp_path / "log")).files.local() / "weights").exists()


def test_an_added_document_upsets_few_shards_of_a_folder(runner, tmp_path):
    (folder := tmp_path / "documents").mkdir()
    for number in range(500):
        (folder / f"{number}.txt").write_text(f"Document {number}")
    assert computed(runner, [str(folder)]) >= 5
    (folder / "0a.txt").write_text("One more")
    assert computed(runner, [str(folder)]) <= 3


def test_a_lost_or_damaged_shard_is_recomputed(runner, tmp_path):
    files = [corpus(tmp_path, "a.jsonl", map(str, range(200)))]
    first = shouted(files)
    os.remove(first.parts[0].url)
    assert computed(runner, files) == 1
    Path(first.parts[1].url).write_bytes(b"PAR1")
    with pytest.raises(SilversmithError, match="damaged"):
        list(first.rows())
    assert list(shouted(files).rows()) == list(first.rows())


def test_a_failed_job_leaves_nothing_that_a_rerun_trusts(tmp_path):
    with pytest.raises(SilversmithError, match="not yet"):
        steps.fragile(str(tmp_path / "marker"))
    assert list(steps.fragile(str(tmp_path / "marker")).rows()) == [{"n": 1}, {"n": 2}]


def test_a_passing_fault_of_the_storage_is_retried_and_a_full_disk_is_not(tmp_path, monkeypatch):
    monkeypatch.setattr("silversmith.infra.engine.runner.RETRY_SECONDS", [0.1])
    assert steps.unlucky(str(tmp_path / "a"), errno.ECONNRESET) == "done"
    with pytest.raises(SilversmithError, match="No space left"):
        steps.unlucky(str(tmp_path / "b"), errno.ENOSPC)


def test_rejects_are_saved_and_too_many_fail_the_stage(runner, tmp_path):
    file = corpus(tmp_path, "a.jsonl", ["one", "", "three", "four"])
    read([file], Request(), 0.25)
    assert samples.read_jsonl(Path(runner.stages[0].rejects)) == [
        {"file": file, "line": 2, "cause": "the text is empty"}
    ]
    with pytest.raises(SilversmithError, match=r"(?s)1 of 4 records.*line 2.*--max-rejects"):
        read([file], Request(), 0.2)


def test_a_stage_with_no_output_fails_with_its_counts(tmp_path):
    with pytest.raises(SilversmithError, match=r"shout stage left nothing of its 2 rows \(asked to: 2\)"):
        shouted([corpus(tmp_path, "a.jsonl", ["skip", "skip"])])


def test_a_selection_sees_across_shards(runner, tmp_path):
    data = read([corpus(tmp_path, "a.jsonl", [str(n % 130) for n in range(330)])], Request(), 0)
    assert [row["id"] for row in unique(data).rows()] == [f"a.jsonl:{line}" for line in range(1, 131)]
    assert runner.stages[-1].dropped == {"duplicate": 200}
    assert [row["id"] for row in limit(data, 3, "too many").rows()] == [f"a.jsonl:{n}" for n in (1, 111, 221)]


def test_a_join_keeps_every_key_when_it_is_run_again_with_other_partitions(tmp_path, monkeypatch):
    left, right = (
        read([corpus(tmp_path, f"{count}.jsonl", [str(n % 500) for n in range(count)])], Request(), 0)
        for count in (1000, 100)
    )
    expected = [
        {"text": text, "left": 2, "right": int(int(text) < 100)} for text in sorted(map(str, range(500)))
    ]
    for rows in (300, 600, 20_000):
        monkeypatch.setattr("silversmith.infra.engine.steps.PARTITION_ROWS", rows)
        assert sorted(steps.count_both(left, right).rows(), key=lambda row: row["text"]) == expected
    assert {row["right"] for row in steps.count_both(left, Shards()).rows()} == {0}


def test_lists_structs_and_nulls_pass_through_a_shuffle_unchanged(tmp_path):
    rows = [
        {"id": "a", "year": None, "spans": []},
        {"id": "b", "year": 2001, "spans": None},
        {"id": "c", "year": 2002, "spans": [{"at": [2**60 + 1, 2], "text": None}, {"at": [], "text": "NA"}]},
    ]
    parts = (
        write_shard(f"{tmp_path}/{row['id']}", pa.Table.from_pylist([row], steps.NESTED)) for row in rows
    )
    assert list(steps.regroup(Shards(tuple(parts))).rows()) == rows


def test_prefect_sees_which_step_needs_which_and_two_run_side_by_side(client, tmp_path):
    def run():
        unique(shouted([corpus(tmp_path, "a.jsonl", "ab")]))
        first = steps.meet.submit(str(tmp_path / "one"), str(tmp_path / "two"))
        assert (steps.meet(str(tmp_path / "two"), str(tmp_path / "one")), first.result()) == (True, True)
        return flow_run.id

    client.wait_for_workers(2)
    tasks = task_runs(steps.in_flow(run), 5)
    names = {task["id"]: task["name"] for task in tasks}
    needs = {
        (task["name"], argument, names[one["id"]])
        for task in tasks
        for argument, each in task["task_inputs"].items()
        for one in each
    }
    assert needs == {("shout", "rows", "read"), ("select", "data", "shout")}


def test_cuda_is_refused_at_once_where_no_worker_has_a_gpu(runner):
    with pytest.raises(SilversmithError, match="no Dask worker has a GPU"):
        runner.device("cuda")


def test_neural_jobs_go_to_the_gpu_worker(runner, client, tmp_path):
    async def label(count, dask_worker):
        await dask_worker.set_resources(GPU=count)

    chosen = max(client.nthreads())
    data = read([corpus(tmp_path, "a.jsonl", "abcdef")], Request(shard_rows=1), 0)
    client.run(label, 1, workers=[chosen])
    try:
        assert [row["text"] for row in steps.locate(data, runner.device("auto")).rows()] == [chosen] * 6
    finally:
        client.run(label, 0, workers=[chosen])


def test_a_published_folder_holds_only_the_current_result(tmp_path):
    out = tmp_path / "out"
    for count in (250, 30):
        publish(data := read([corpus(tmp_path, "a.jsonl", map(str, range(count)))], Request(), 0), str(out))
        assert pq.read_table(out).num_rows == count
    (out / "mine.parquet").write_text("the user's own")
    with pytest.raises(SilversmithError, match=r"mine\.parquet"):
        publish(data, str(out))
    assert (out / "mine.parquet").read_text() == "the user's own"


def test_stages_run_and_resume_on_s3(runner, s3, tmp_path):
    runner.root, files = f"{s3}/root", [corpus(tmp_path, "a.jsonl", "aab")]
    assert [row["text"] for row in unique(shouted(files)).rows()] == ["A!", "B!"]
    assert computed(runner, files) == 0
    assert (steps.write_weights(str(tmp_path / "log")).files.local() / "weights").read_text() == "learned"
    for marks in "!?":
        publish(shouted(files, marks), f"{s3}/published")
    manifest = json.loads(storage.read_bytes(f"{s3}/published/_manifest.json"))
    assert set(storage.sizes(f"{s3}/published")) == {
        *manifest["parts"],
        "_manifest.json",
        ".silversmith-files.json",
    }


@pytest.mark.parametrize("module", [ingest, treebanks])
def test_a_file_that_changes_before_its_job_reads_it_is_refused(runner, tmp_path, monkeypatch, module):
    (file := tmp_path / "a.txt").write_text(trees.conllu([trees.sentence(0)]))

    def then_edited(given):
        checksum = checksum_of(given)
        file.write_text(trees.conllu([trees.sentence(1)]))
        return checksum

    monkeypatch.setattr(checksums, "checksum_of", then_edited)
    with pytest.raises(SilversmithError, match="changed while it was being read"):
        module.read([str(file)], *((Request(), 0) if module is ingest else ("tree", FileSettings())))
