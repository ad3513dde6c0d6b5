"""Indexes of earlier releases open whole, and rank as a new index of the same documents does."""

import json
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import silversmith
import stored
from segments import entries_of, index_of, segment_of, write_entries
from silversmith.models.retrieval.encoders.vectors import Vector
from silversmith.models.retrieval.text.passages import with_title
from silversmith.tasks.retrieval.index.manifest import read_manifest


def content_of(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def live_rows(index):
    return [row for part in index.collection.segments for row in part.table.filter(part.live).to_pylist()]


@pytest.fixture(scope="module")
def format_1(tmp_path_factory):
    folder = tmp_path_factory.mktemp("0.1.0")
    shutil.unpack_archive(Path(stored.__file__).with_name("0.1.0.tar.xz"), folder, filter="data")
    return folder / "index"


def test_format_1_keeps_every_text_and_vector_and_its_folder_is_not_written_to(format_1):
    before, old_rows = content_of(format_1), pq.read_table(next(format_1.glob("data-*/part-*"))).to_pylist()
    rows = live_rows(silversmith.open_index(format_1))
    assert len(rows) == 12
    for row, old in zip(rows, old_rows, strict=True):
        assert (row["id"], row["title"]) == (old["id"], old["title"])
        assert with_title(row["title"], row["text"]) == old["text"]
        assert row["vectors"] == [Vector(old["dimensions"], old["weights"]).packed()]
    assert content_of(format_1) == before


def test_format_1_has_the_bm25_scores_of_a_new_index(format_1, tmp_path):
    index = silversmith.open_index(format_1)
    papers = [{name: row[name] for name in ("id", "title", "text")} for row in live_rows(index)]
    queries = [stored.TEXT, "report a8", "7"]
    expected = list(index_of(segment_of(papers, tmp_path)).rank(queries, 99))
    assert all(expected)
    assert list(index.rank(queries, 99, method="bm25")) == expected


def test_an_index_of_the_basic_analyser_is_stemmed_again_without_its_removed_documents(tmp_path):
    papers = [
        {"text": "Hepatitis B in Sjögren's patients", "year": 2019},
        {"text": "Hepatitis B vaccines", "year": 2020},
        {"title": "Hepatitis C", "text": "A cure", "year": 2021},
    ]
    basic_stems = ["hepat sjögren patient", "hepat vaccin", "hepat cure"]
    entries = [
        entry | {"stems": stems, "length": len(stems.split())}
        for entry, stems in zip(entries_of(papers), basic_stems, strict=True)
    ]
    write_entries(entries, segment := tmp_path / "index" / f"data-{'0' * 24}")
    (segment / "readings.arrow").unlink()
    manifest = {"documents": 2, "model": "bm25", "model_folder": None, "prune": 1.0, "precision": "int8"}
    manifest |= {"segments": [{"name": segment.name, "documents": 3, "removed": [1]}], "unseen": 3}
    (tmp_path / "index/index.json").write_text(
        json.dumps(manifest | {"analyser": "basic", "encoder": None, "format_version": 2})
    )
    index, fresh = (
        silversmith.open_index(tmp_path / "index"),
        index_of(segment_of(papers, tmp_path, removed=[1])),
    )
    assert live_rows(index) == live_rows(fresh)
    assert [hit.id for hit in index.search("B Sjogren")] == ["0"]
    assert [hit.id for hit in index.search("hepatitis -cure")] == ["0"]
    assert index.search("hepatitis C", where="year>2020") == fresh.search("hepatitis C", where="year>2020")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"format_version": 4}', "has format 4.*Upgrade"),
        ('{"format_version": 2, "analyser": "later"}', "needs the analyser 'later'.*Upgrade"),
        ('{"format_version": 1}', "is damaged"),
        (
            '{"format_version": 1, "data": "data", "parts": [], "model_folder": null, "prune": 1}',
            "is damaged",
        ),
        ("[]", "is damaged"),
    ],
)
def test_a_newer_or_damaged_manifest_is_refused(tmp_path, content, message):
    (tmp_path / "index.json").write_text(content)
    with pytest.raises(silversmith.SilversmithError, match=message):
        read_manifest(str(tmp_path))
