"""What large inputs get, tried on small ones with the limits lowered."""

import os
import time
from collections import Counter

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import steps
from silversmith.infra.engine import Device, Shards
from silversmith.infra.engine.hashing import in_groups
from silversmith.infra.engine.shards import write_shard
from silversmith.infra.storage import digests
from silversmith.tasks.common.dataset import scan
from silversmith.tasks.common.dataset.holdout import sample
from silversmith.tasks.factcheck.evaluate.hypothesis_only import probe
from silversmith.tasks.retrieval.index import corpus


@pytest.fixture
def rows(runner, tmp_path, monkeypatch):
    monkeypatch.setattr(scan, "FEW_ROWS", 100)
    monkeypatch.setattr(scan, "_JOB_ROWS", 400)
    tables = (
        pa.table({"id": [f"a{n}" for n in range(at, at + 50)], "text": ["x"] * 50})
        for at in range(0, 3000, 50)
    )
    return Shards(tuple(write_shard(f"{tmp_path}/{at}.parquet", table) for at, table in enumerate(tables)))


@given(st.lists(st.floats(0.001, 3), max_size=200))
def test_groups_keep_the_order_and_a_bounded_size(sizes):
    groups = list(in_groups(range(len(sizes)), sizes.__getitem__, str))
    assert [item for group in groups for item in group] == list(range(len(sizes)))
    assert all(len(group) == 1 or sum(sizes[at] for at in group) < 2.5 for group in groups)


@pytest.mark.parametrize("where", [None, steps.ends_in_seven])
@pytest.mark.parametrize("most", [20, 1000])
def test_thinned_rows_give_the_sample_of_them_all(rows, runner, where, most):
    few = scan.thin(rows, most, "id", where)
    assert sample(few.rows(), most, "id") == sample(filter(where, rows.rows()), most, "id")
    assert few.count < most + 300
    assert runner.stages[-1].computed > 4


def test_a_tally_is_the_same_from_one_process_and_from_many(rows, runner):
    assert scan.tally(rows, ["id"], steps.last_digit) == Counter(map(steps.last_digit, rows.rows()))
    assert runner.stages[-1].computed > 4
    assert scan.tally(Shards(rows.parts[:1]), ["id"], steps.last_digit).total() == 50


def test_a_worker_finds_a_repeated_id_in_a_large_corpus(rows, runner, monkeypatch):
    monkeypatch.setattr(corpus, "FEW_ROWS", 100)
    assert not corpus.has_repeats(rows)
    assert corpus.has_repeats(Shards.concat([rows, Shards(rows.parts[:1])]))
    assert [stage.computed for stage in runner.stages] == [1, 1]


def test_claims_are_counted_alike_by_one_process_and_by_many(rows, runner, tmp_path, monkeypatch):
    def claim(number):
        label, side = ("CORRECT", "INCORRECT")[number % 2], ("validation", "train")[number % 5 > 0]
        kind = {"transformation": f"edit {number % 3}", "origin": "article"}
        return {"claim": f"It is {label} {number}", "label": label, "split": side, **kind}

    tables = (pa.Table.from_pylist([claim(n) for n in range(at, at + 100)]) for at in range(0, 1200, 100))
    claims = Shards(tuple(write_shard(f"{tmp_path}/c{at}.parquet", one) for at, one in enumerate(tables)))
    by_many = probe(claims)
    monkeypatch.setattr(scan, "FEW_ROWS", 10_000)
    assert by_many == probe(claims)
    assert (by_many.claim_only["all"], by_many.counts[0]) == (1, ("edit 0", "CORRECT", {"article": 200}))
    assert runner.stages[0].computed > 2


def test_a_gpu_gets_many_shards_in_a_job_and_gives_as_many_back(rows, runner):
    on_cpu, on_gpu = (steps.count_rows(rows, device) for device in (Device(), Device("cuda", 1)))
    assert [row["id"] for row in on_gpu.rows()] == [row["id"] for row in rows.rows()]
    assert (len(on_gpu.parts), {row["text"] for row in on_cpu.rows()}) == (60, {"50"})
    assert runner.stages[-1].computed <= 6


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_a_large_argument_travels_to_the_workers_apart_from_the_jobs(rows, client, monkeypatch, is_shuffled):
    submitted, submit = [], client.submit
    monkeypatch.setattr(
        client, "submit", lambda *given, **options: submitted.append(given) or submit(*given, **options)
    )
    monkeypatch.setattr("silversmith.infra.engine.steps.PARTITION_ROWS", 150)
    output = (steps.last_word_of_group if is_shuffled else steps.last_word)(
        rows, list(map(str, range(30_000)))
    )
    assert (output.count, {row["text"] for row in output.rows()}, len(submitted)) == (3000, {"29999"}, 1)


def test_a_large_file_is_hashed_again_only_when_it_has_changed(tmp_path, monkeypatch):
    hashed, real = [], digests.hashlib.file_digest
    monkeypatch.setattr(digests.hashlib, "file_digest", lambda *given: hashed.append(1) or real(*given))
    monkeypatch.setattr(digests, "_LARGE_BYTES", 3)
    (file := tmp_path / "weights").write_text("one")
    first = digests.folder_digest(tmp_path)
    assert (digests.folder_digest(tmp_path), len(hashed)) == (first, 2)
    monkeypatch.setattr(digests, "_SETTLED_SECONDS", 0.02)
    time.sleep(0.05)
    assert ({digests.folder_digest(tmp_path) for _ in range(3)}, len(hashed)) == ({first}, 3)
    before = file.stat()
    file.write_text("two")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert digests.folder_digest(tmp_path) != first
