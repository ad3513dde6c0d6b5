import os
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import samples
from silversmith import SilversmithError
from silversmith.infra import storage
from silversmith.tasks.jobs import Job
from silversmith.tasks.publishing import publish
from silversmith.tasks.reading.fields import ID, TEXT
from silversmith.tasks.reading.ingest import read
from silversmith.tasks.reading.records import Request
from silversmith.tasks.selection import Selection, first_of_each, limit, select
from silversmith.tasks.stages import RowStage, Runner, Stage

REQUEST = Request((ID, TEXT))
UNIQUE = Selection("unique", 1, ("text",), first_of_each, "duplicate")


def shouting(version=1):
    # Made inside a function, it travels to the workers by value.
    def shout(rows, marks, dropped):
        for row in rows:
            if "skip" in row["text"]:
                dropped["asked to"] += 1
            else:
                yield {"id": row["id"], "text": row["text"].upper() + marks}

    return RowStage("shout", version, shout, pa.schema({"id": pa.string(), "text": pa.string()}))


def corpus(folder, name, texts):
    return samples.write_jsonl(folder / name, [{"text": text} for text in texts])


def shouted(runner, files, marks="!", version=1):
    return runner.map(shouting(version), read(runner, files, REQUEST, 0), marks)


def test_one_file_is_split_counted_and_kept_in_order(runner, tmp_path):
    output = shouted(runner, [corpus(tmp_path, "a.jsonl", [*map(str, range(249)), "skip"])])
    assert (len(output.shards), output.rows_in, output.rows_out, output.dropped) == (
        3,
        250,
        249,
        {"asked to": 1},
    )
    assert [row["text"] for row in output.rows()] == [f"{number}!" for number in range(249)]


def test_only_what_changed_is_computed(runner, tmp_path):
    files = [corpus(tmp_path, "a.jsonl", map(str, range(200)))]
    assert shouted(runner, files).computed == 2
    assert (
        shouted(
            Runner(runner.root, lambda: pytest.fail("an unchanged rerun needs no cluster")), files
        ).computed
        == 0
    )
    assert shouted(runner, [corpus(tmp_path, "b.jsonl", ["new"]), *files]).computed == 1
    assert shouted(runner, [corpus(tmp_path, "a.jsonl", [*map(str, range(199)), "edited"])]).computed == 1
    assert shouted(runner, files, marks="?").computed == 2
    assert shouted(runner, files, version=2).computed == 2


def test_an_added_document_upsets_few_shards_of_a_folder(runner, tmp_path):
    (folder := tmp_path / "documents").mkdir()
    for number in range(500):
        (folder / f"{number}.txt").write_text(f"Document {number}")
    assert shouted(runner, [str(folder)]).computed >= 5
    (folder / "0a.txt").write_text("One more")
    assert shouted(runner, [str(folder)]).computed <= 3


def test_a_lost_or_damaged_shard_is_recomputed(runner, tmp_path):
    files = [corpus(tmp_path, "a.jsonl", map(str, range(200)))]
    first = shouted(runner, files)
    os.remove(first.shards[0].url)
    assert shouted(runner, files).computed == 1
    Path(first.shards[1].url).write_bytes(b"PAR1")
    with pytest.raises(SilversmithError, match="damaged"):
        list(first.rows())
    assert shouted(runner, files).digests == first.digests


def test_a_failed_job_leaves_nothing_that_a_rerun_trusts(runner, tmp_path):
    def fragile(desk, flag):
        desk.write(pa.table({"n": [1]}))
        if not flag.exists():
            raise SilversmithError("not yet")
        desk.write(pa.table({"n": [2]}))

    jobs = [Job("same", fragile, (tmp_path / "flag",))]
    with pytest.raises(SilversmithError, match="not yet"):
        runner.run(Stage("fragile", 1), jobs)
    (tmp_path / "flag").touch()
    assert list(runner.run(Stage("fragile", 1), jobs).rows()) == [{"n": 1}, {"n": 2}]


def test_an_interrupted_write_keeps_the_old_file(tmp_path):
    def interrupted():
        with storage.writing(str(tmp_path / "a")) as stream:
            stream.write(b"half")
            raise KeyboardInterrupt

    (tmp_path / "a").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_rejects_are_saved_and_too_many_fail_the_stage(runner, tmp_path):
    file = corpus(tmp_path, "a.jsonl", ["one", "", "three", "four"])
    output = read(runner, [file], REQUEST, 0.25)
    assert samples.read_jsonl(Path(output.rejects)) == [
        {"file": file, "line": 2, "cause": "the text is empty"}
    ]
    with pytest.raises(SilversmithError, match=r"(?s)1 of 4 records.*line 2.*--max-rejects"):
        read(runner, [file], REQUEST, 0.2)


def test_a_stage_with_no_output_fails_with_its_counts(runner, tmp_path):
    with pytest.raises(SilversmithError, match=r"shout stage left nothing of its 2 rows \(asked to: 2\)"):
        shouted(runner, [corpus(tmp_path, "a.jsonl", ["skip", "skip"])])


def test_a_selection_sees_across_shards(runner, tmp_path):
    data = read(runner, [corpus(tmp_path, "a.jsonl", [str(n % 130) for n in range(330)])], REQUEST, 0)
    unique = select(runner, UNIQUE, data)
    assert [row["id"] for row in unique.rows()] == [f"a.jsonl:{line}" for line in range(1, 131)]
    assert unique.dropped == {"duplicate": 200}
    assert [row["id"] for row in limit(runner, data, 3, "too many").rows()] == [
        f"a.jsonl:{n}" for n in (1, 111, 221)
    ]


def test_a_gpu_job_fails_at_once_where_no_worker_has_one(runner):
    with pytest.raises(SilversmithError, match="no Dask worker has a GPU"):
        runner.run(Stage("gpu", 1), [Job(0, lambda desk: None, ())], device="cuda")


def test_neural_jobs_go_to_the_gpu_worker(runner, client):
    def where(desk):
        from distributed import get_worker

        return get_worker().address

    async def label(count, dask_worker):
        await dask_worker.set_resources(GPU=count)

    chosen = max(client.nthreads())
    client.run(label, 1, workers=[chosen])
    try:
        assert (
            runner.run(Stage("gpu", 1), [Job(n, where, ()) for n in range(6)], device="auto").values
            == [chosen] * 6
        )
    finally:
        client.run(label, 0, workers=[chosen])


def test_a_published_folder_holds_only_the_current_result(runner, tmp_path):
    out = tmp_path / "out"
    for count in (250, 30):
        data = read(runner, [corpus(tmp_path, "a.jsonl", map(str, range(count)))], REQUEST, 0)
        publish(data, str(out), [data])
        assert pq.read_table(out).num_rows == count
    (out / "mine.parquet").write_text("the user's own")
    with pytest.raises(SilversmithError, match=r"mine\.parquet"):
        publish(data, str(out), [data])
    assert (out / "mine.parquet").read_text() == "the user's own"


def test_stages_run_and_resume_on_s3(client, s3, tmp_path):
    runner, files = Runner(f"{s3}/stages", lambda: client), [corpus(tmp_path, "a.jsonl", "aab")]
    unique = select(runner, UNIQUE, shouted(runner, files))
    assert [row["text"] for row in unique.rows()] == ["A!", "B!"]
    assert shouted(runner, files).computed == 0
    publish(unique, f"{s3}/published", [unique])
    assert len(storage.sizes(f"{s3}/published")) == 2
