"""Making an index and keeping it in line with its corpus, through real Prefect and Dask."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import samples
import silversmith
import stored
from examples import run_examples
from silversmith.flows.retrieval import IndexConfig, evaluate, index
from silversmith.infra import storage
from silversmith.models.retrieval.search.hits import Hit
from silversmith.models.retrieval.search.searcher import Index
from silversmith.tasks.retrieval.index import plan, publish, segments
from silversmith.tasks.retrieval.index.manifest import read_manifest

pytestmark = pytest.mark.usefixtures("client")


def paper(number, **more):
    return {"id": number, "title": f"Paper {number}", "text": samples.article(number)} | more


def indexed(folder, rows, **settings):
    corpus = [samples.write_jsonl(folder / "corpus.jsonl", rows)] if rows else []
    outcome = index(IndexConfig(corpus=corpus, out=str(folder / "index"), **settings))
    return {stage["stage"]: stage for stage in outcome.stages}


def ranking(folder, method=None):
    (hits,) = silversmith.open_index(folder / "index").rank([samples.article(3)], 99, method=method)
    return dict(hits)


def test_an_update_writes_only_what_changed_and_answers_as_a_new_index_does(retrieval, tmp_path):
    indexed(tmp_path, list(map(paper, range(8))), model="retrieval")
    (segment,) = (tmp_path / "index").glob("data-*")
    written = {file: file.stat().st_mtime_ns for file in segment.iterdir()}
    changed = [
        paper(1, year=2020),
        paper(2, text=f"{samples.article(2)} Narwhals dive deep."),
        paper(3),
        paper(8),
    ]
    stages = indexed(tmp_path, changed, add=True, remove=["0"])
    assert stages["invert"]["rows_in"] == 3
    assert written == {file: file.stat().st_mtime_ns for file in segment.iterdir()}
    (hit,) = silversmith.open_index(tmp_path / "index").search("paper", where="year=2020")
    assert hit.id == "1"
    (fresh := tmp_path / "fresh").mkdir()
    indexed(fresh, [*changed, *map(paper, range(4, 8))], model="retrieval")
    assert ranking(tmp_path) == pytest.approx(ranking(fresh))
    with pytest.raises(silversmith.SilversmithError, match="no document '0'"):
        indexed(tmp_path, [], remove=["0"])


def test_half_empty_segments_and_many_small_ones_are_merged(tmp_path, monkeypatch):
    monkeypatch.setattr(plan, "_MAX_SMALL_SEGMENTS", 2)
    sizes = []
    for numbers, add in ((range(5), False), (range(2), False), ([5], True), ([6], True)):
        indexed(tmp_path, list(map(paper, numbers)), model="bm25", add=add, replace=True)
        card = json.loads((tmp_path / "index" / "index.json").read_text())
        sizes.append([segment["documents"] for segment in card["segments"]])
        assert len(list((tmp_path / "index").glob("data-*"))) == len(sizes[-1])
    assert sizes == [[5], [2], [2, 1], [4]]
    assert ranking(tmp_path).keys() == set("0156")


def test_an_open_index_outlives_an_update_that_replaces_all_of_it(retrieval, tmp_path):
    indexed(tmp_path, list(map(paper, range(4))), model="retrieval")
    expected, opened = ranking(tmp_path), silversmith.open_index(tmp_path / "index")
    indexed(tmp_path, [paper(9)], model="bm25", replace=True)
    assert {hit.id: hit.score for hit in opened.search(samples.article(3), 99)} == expected
    del opened
    indexed(tmp_path, [paper(9)])
    assert not list((tmp_path / "index").glob("model-*"))


def test_an_update_is_refused_if_another_has_ended_meanwhile(tmp_path):
    indexed(tmp_path, [paper(1)], model="bm25")
    old = read_manifest(out := str(tmp_path / "index"))
    indexed(tmp_path, [paper(2)], replace=True)
    with pytest.raises(silversmith.SilversmithError, match="Another run has changed"):
        publish.publish_index.function(out, old, old, segments.stored_segments(out, old), {})
    assert ranking(tmp_path).keys() == {"2"}


def test_a_missing_id_merges_no_papers_and_a_shared_one_joins_their_fields(tmp_path):
    rows = [
        paper(1, id="NA"),
        paper(2, id="NA"),
        {"id": 3, "title": "Paper", "year": 2001},
        paper(3, groups="Tides"),
    ]
    indexed(tmp_path, rows, model="bm25")
    hits = silversmith.open_index(tmp_path / "index").search("paper")
    assert {hit.title: hit.fields for hit in hits} == {
        "Paper 1": {},
        "Paper 2": {},
        "Paper 3": {"year": 2001, "groups": "Tides"},
    }


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_an_update_of_an_earlier_releases_index_keeps_its_vectors_and_converts_its_folder(release, tmp_path):
    shutil.unpack_archive(Path(stored.__file__).with_name(f"{release}.tar.xz"), tmp_path, filter="data")
    before, single = ranking(tmp_path, "casper"), paper(99, id="b", title="Group Q", text="Narwhals.")
    assert indexed(tmp_path, [single], add=True, analyser="scientific")["invert"]["rows_in"] == 1
    assert {name: score for name, score in ranking(tmp_path, "casper").items() if name != "b"} == before
    assert [hit.id for hit in silversmith.open_index(tmp_path / "index").search("Q", method="bm25")] == ["b"]
    manifest = read_manifest(str(tmp_path / "index"))
    assert manifest.segments_folder == str(tmp_path / "index")
    folders = {folder.name for folder in (tmp_path / "index").glob("data-*")}
    assert folders == {segment.name for segment in manifest.segments}


def test_an_index_of_the_first_release_opens_from_s3_with_a_new_indexs_bm25_scores(s3, tmp_path):
    shutil.unpack_archive(Path(stored.__file__).with_name("0.1.0.tar.xz"), tmp_path / "old", filter="data")
    storage.copy_folder(str(tmp_path / "old" / "index"), f"{s3}/first-release")
    old = silversmith.open_index(f"{s3}/first-release")
    rows = old.collection.segments[0].table.select(["id", "title", "text"]).to_pylist()
    indexed(tmp_path, rows, model="bm25")
    new = silversmith.open_index(tmp_path / "index")
    assert len(new) == len(old) == 12
    assert list(old.rank([stored.TEXT], 99, method="bm25")) == list(
        new.rank([stored.TEXT], 99, method="bm25")
    )
    assert len(old.search(stored.TEXT, 99, method="casper")) == 12


def test_the_examples_in_the_docstrings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [
        {"id": "tides", "title": "Tidal power", "text": "Turbines turn currents into power.", "year": 2021},
        {"id": "waves", "title": "Wave power", "text": "Buoys harvest the swell.", "year": 2019},
        {"id": "sleep", "title": "Sleep", "text": "Naps strengthen memory.", "year": 2022},
    ]
    samples.write_jsonl(tmp_path / "papers.jsonl", rows)
    samples.write_jsonl(tmp_path / "queries.jsonl", [{"id": "1", "text": "turbines"}])
    (tmp_path / "qrels.tsv").write_text("1\ttides\t1\n")
    run_examples(index.fn, evaluate.fn, Index, Hit)


@pytest.fixture(scope="module")
def fast(client, papers, tmp_path_factory):
    rows = samples.read_jsonl(papers / "metadata.jsonl")
    indexed(folder := tmp_path_factory.mktemp("fast"), rows[:60], model="fast")
    return folder, rows


def test_a_search_of_a_fast_index_imports_no_heavy_library(fast):
    script = "import sys, silversmith.cli as c; c.main(sys.argv[1:]); print(*sys.modules)"
    arguments = ["retrieval", "search", fast[0] / "index", fast[1][0]["title"]]
    out = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True
    ).stdout
    assert f"1. {fast[1][0]['title']}" in out
    assert not {"torch", "numba", "pandas", "scipy", "prefect", "mlflow"} & set(out.split())


def test_an_adapted_model_is_kept_until_most_documents_are_new_to_it(fast, tmp_path):
    shutil.copytree(fast[0] / "index", tmp_path / "index")
    rewritten = [row | {"title": "Narwhals"} for row in fast[1][:100]]
    with_years = [row | {"year": 1900} for row in fast[1][:100]]
    assert ["train" in indexed(tmp_path, rows, model="fast") for rows in (with_years, rewritten)] == [
        False,
        True,
    ]
    assert len(list((tmp_path / "index").glob("model-*"))) == 1


def test_the_default_adapts_even_to_one_paper_whatever_is_registered(retrieval, tiny_encoder, tmp_path, cli):
    indexed(tmp_path, [{"id": "a", "title": "Narwhals", "text": "12"}], encoder=tiny_encoder)
    shown = cli("retrieval", "search", tmp_path / "index", "narwhal").out
    assert "Model: best (adapted to the corpus) version " in shown
    (hit,) = silversmith.open_index(tmp_path / "index").search("narwhal")
    assert (hit.words.keys(), sum(hit.words.values())) == (
        {"narwhal", "(by meaning)"},
        pytest.approx(hit.score),
    )
    indexed(tmp_path, [], adapt=True)
    assert read_manifest(str(tmp_path / "index")).encoder == tiny_encoder
