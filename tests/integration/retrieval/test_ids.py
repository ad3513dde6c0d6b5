"""Which paper a record is, and what an update may drop or overwrite. The papers are model-written."""

import json

import pytest

import samples
import silversmith
from silversmith import SilversmithError
from silversmith.flows.retrieval import IndexConfig, SampleConfig, index, sampled_papers
from silversmith.infra.engine import Shards
from silversmith.tasks.common.readers.request import Request
from silversmith.tasks.retrieval.index import update_guard
from silversmith.tasks.retrieval.index.corpus import corpus_request, read_corpus
from silversmith.tasks.retrieval.index.update import Changes

GULLS = {"title": "Gulls in town", "abstract": "Gulls nest on flat roofs, and feed at the market."}
FROST = {"title": "Frost in orchards", "abstract": "Late budding spared the walnut trees."}
BELLS = {"title": "Cracks in church bells", "abstract": "Cold clappers split the bronze."}
MOSS = {"title": "Moss on slate", "abstract": "Copper strips slowed its regrowth."}
NO_ABSTRACT = "[No abstract available]"


def written(folder, name, *rows):
    (folder / name).parent.mkdir(exist_ok=True)
    return samples.write_jsonl(folder / name, rows)


def update(folder, *corpus, **settings):
    return index(IndexConfig(corpus=list(corpus), out=str(folder / "index"), model="bm25", **settings))


def stored(folder):
    collection = silversmith.open_index(folder / "index").collection
    return {row["id"]: row for row in map(collection.row, collection.live.nonzero()[0].tolist())}


def texts_in(folder):
    return sorted(row["text"] for row in stored(folder).values())


def entries(files):
    return read_corpus(files, corpus_request(Request(), None, False), 0, False).entries


def papers(files):
    return sampled_papers(files, SampleConfig(papers=files, out="unused"))


@pytest.mark.parametrize("read", [entries, papers])
def test_two_papers_with_one_id_are_never_spliced(runner, tmp_path, read):
    files = [
        written(tmp_path, name, row | {"id": 1}) for name, row in (("a.jsonl", GULLS), ("b.jsonl", FROST))
    ]
    with pytest.raises(SilversmithError, match=r"The id '1'(?=.*a\.jsonl, line 1)(?=.*b\.jsonl, line 1)"):
        read(files)
    volume = [row | {"doi": "10.5555/abstracts"} for row in (GULLS, FROST, GULLS)]
    parse = {"paper_id": "7", "title": "Page 1", "abstract": [{"text": "Garbled."}], "bib_entries": {}}
    rows = read([written(tmp_path, "c.jsonl", *volume, BELLS | {"id": 7}, parse)]).rows()
    assert sorted((row["title"], row.get("text") or row["abstract"]) for row in rows) == [
        tuple(paper.values()) for paper in (BELLS, FROST, GULLS)
    ]


@pytest.mark.parametrize("read", [entries, papers])
def test_each_text_and_title_under_one_doi_is_kept_once(runner, tmp_path, read):
    words = "ant bee cat dog eel fox gnu hen ibis jay kite lark mole newt owl pig ram seal toad vole".split()
    texts = [GULLS["abstract"], FROST["abstract"], " ".join(words[:14]), " ".join(words[5:])]
    copies = [GULLS["abstract"].removesuffix("."), NO_ABSTRACT]
    rows = [{"doi": "10.5555/a", "title": "Notes", "abstract": text} for text in texts + copies]
    rows += [{"doi": "10.5555/b", "title": title, "abstract": NO_ABSTRACT} for title in ("Bees", "Dots")]
    rows += [{"id": 1, "title": "Rust", "abstract": text} for text in (NO_ABSTRACT, "wax helps.")]
    found = list(read([written(tmp_path, "a.jsonl", *rows)]).rows())
    assert len({row["id"] for row in found}) == len(found) == 7
    assert {(row["title"], (row.get("text") or row["abstract"]).rstrip(".")) for row in found} == {
        *(("Notes", text.rstrip(".")) for text in texts),
        *((title, NO_ABSTRACT) for title in ("Bees", "Dots")),
        ("Rust", "wax helps"),
    }


def test_add_overwrites_a_text_only_with_its_correction(client, tmp_path):
    def add(text, **settings):
        row = {"id": 1, "title": "Editorial", "abstract": text}
        update(tmp_path, written(tmp_path, "a.jsonl", row), **{"add": True} | settings)
        return stored(tmp_path)["1"]["text"]

    corrected = GULLS["abstract"].replace("flat", "tiled")
    add(NO_ABSTRACT, add=False)
    assert [add(GULLS["abstract"]), add(NO_ABSTRACT), add(corrected)] == [*[GULLS["abstract"]] * 2, corrected]
    with pytest.raises(SilversmithError, match=r"The id '1'.*Gulls nest.*Late budding.*--replace"):
        add(FROST["abstract"])
    assert add(FROST["abstract"], replace=True) == FROST["abstract"]


def test_sections_of_one_doi_add_up_one_by_one(client, tmp_path):
    rows = [GULLS | {"doi": "10.5555/g", "abstract": paper["abstract"]} for paper in (GULLS, FROST, BELLS)]
    for number, row in enumerate([*rows, rows[2]]):
        update(tmp_path, written(tmp_path, "a.jsonl", row), add=number > 0)
    assert texts_in(tmp_path) == sorted(row["abstract"] for row in rows)
    assert update(tmp_path, written(tmp_path, "a.jsonl", *rows)).metrics["documents_written"] == 0
    update(tmp_path, written(tmp_path, "a.jsonl", rows[0] | {"abstract": "Withdrawn."}), replace=True)
    assert texts_in(tmp_path) == ["Withdrawn."]


def test_a_forgotten_add_is_refused_when_every_export_has_one_name(client, tmp_path):
    def export(*rows):
        return written(tmp_path, "scopus.jsonl", *rows)

    update(tmp_path, export(GULLS))
    update(tmp_path, export(FROST, BELLS, MOSS | {"id": 1}), add=True)
    update(tmp_path, remove=["1"])
    with pytest.raises(SilversmithError, match=r"lacks 1 of the index's 3.*built up with --add"):
        update(tmp_path, export(FROST, BELLS, MOSS))
    update(tmp_path, export(GULLS, FROST, BELLS))
    assert update(tmp_path, export(FROST, BELLS)).metrics["documents"] == 2


def test_a_run_says_by_which_convention_it_reads_an_added_date(client, tmp_path):
    update(tmp_path, written(tmp_path, "a.jsonl", GULLS | {"on": "25/12/2018"}))
    summary = update(tmp_path, written(tmp_path, "b.jsonl", FROST | {"on": "01/06/2021"}), add=True).summary
    assert "'01/06/2021', which are read with the day first, because it also has '25/12/2018'" in summary


def test_exports_of_one_name_add_up_and_no_slip_loses_a_paper(client, tmp_path, cli):
    january = written(tmp_path, "jan/a.jsonl", GULLS | {"doi": "10.5555/G"}, FROST, BELLS | {"id": 1})
    update(tmp_path, january)
    title_alone, same_doi = {"title": GULLS["title"], "doi": "10.5555/g"}, MOSS | {"doi": "10.5555/g"}
    outcome = update(tmp_path, written(tmp_path, "feb/a.jsonl", title_alone, FROST), add=True)
    assert "1 record lacked a title or a text" in outcome.summary
    update(tmp_path, written(tmp_path, "mar/a.jsonl", same_doi), add=True)
    before = stored(tmp_path)
    assert sorted(row["text"] for row in before.values()) == sorted(
        paper["abstract"] for paper in (GULLS, FROST, BELLS, MOSS)
    )
    assert silversmith.open_index(tmp_path / "index").like("https://doi.org/10.5555/G") == []

    other = written(
        tmp_path, "other.jsonl", {"id": 1, "title": "Rust", "abstract": "Wax helps.", "on": "1/2/2024"}
    )
    with pytest.raises(SilversmithError, match=r"The id '1' is 'Cracks.*jan/a.*but 'Rust.*' in \S+other"):
        update(tmp_path, other, add=True)
    with pytest.raises(SilversmithError, match=r"lacks 1 of the index's 4.*made from \S+feb/a.jsonl.*--add"):
        update(tmp_path, january)
    assert stored(tmp_path) == before
    summary = update(tmp_path, other, replace=True).summary
    assert "dropped or overwrote 4 papers" in summary
    assert "Warning: The field 'on' has '1/2/2024'" in summary
    assert [row["title"] for row in stored(tmp_path).values()] == ["Rust"]
    refusal = cli("retrieval", "search", tmp_path / "index", "rust", "--where", "on>2024-01", status=2).err
    assert "The field 'on' has '1/2/2024'" in refusal


def test_a_paper_is_not_dropped_because_its_record_broke(client, tmp_path):
    update(tmp_path, corpus := written(tmp_path, "a.jsonl", GULLS, FROST, BELLS))
    (tmp_path / "a.jsonl").write_text((tmp_path / "a.jsonl").read_text()[:-9])
    with pytest.raises(SilversmithError, match=r"lacks 1 of.*could not be read.*rejects-"):
        update(tmp_path, corpus, max_rejects=0.5)


@pytest.mark.parametrize(
    ("lost", "inputs", "earlier", "cause"),
    [
        (50, ["/a"], ["/a"], None),
        (51, ["/a"], ["/a"], "most of the index"),
        (51, ["/a"], [], "most of the index"),
        (10, ["/a"], [], None),
        (11, ["/a"], [], "no record of its inputs"),
        (10, ["/renamed"], ["/a"], None),
        (11, ["/renamed"], ["/a"], "made from /a"),
        (1, ["/a"], ["/a", "/b"], "made from /b"),
        (0, ["/merged"], ["/a", "/b"], None),
    ],
)
def test_an_index_follows_only_what_seems_to_be_its_own_corpus(lost, inputs, earlier, cause):
    changes = Changes(Shards(), [], [], 0, gone=["id"] * lost)
    earlier = update_guard.Origin(earlier)
    if cause:
        with pytest.raises(SilversmithError, match=cause):
            update_guard.check_drops(changes, 100, inputs, earlier, "")
    else:
        assert update_guard.check_drops(changes, 100, inputs, earlier, "") is None


@pytest.mark.parametrize("add", [False, True])
def test_an_index_with_the_ids_of_release_0_2_0_takes_its_corpus_again(client, tmp_path, add):
    """That release made ids of a file's name and line, and left Zotero's abstracts among the fields."""
    zotero = {"title": BELLS["title"], "Abstract Note": BELLS["abstract"]}
    rows = [GULLS | {"cites": 1}, FROST | {"DOI": "10.5555/F"}, zotero, MOSS]
    old = [row | {"id": f"a.jsonl:{line}"} for line, row in enumerate(rows, 1)]
    old[2]["abstract"] = ""
    update(tmp_path, written(tmp_path, "old.jsonl", *old), text_field="abstract")
    for file in (tmp_path / "index" / ".inputs.json", *tmp_path.glob("index/*/readings.arrow")):
        file.unlink()
    manifest = json.loads((file := tmp_path / "index" / "index.json").read_text())
    file.write_text(json.dumps(manifest | {"format_version": 2, "analyser": "scientific"}))
    rows[:2] = (
        GULLS | {"cites": 2},
        rows[1] | {"abstract": (corrected := "Late budding spared the walnut groves.")},
    )
    outcome = update(tmp_path, written(tmp_path, "a.jsonl", *rows), add=add)
    assert outcome.metrics["documents"] == 4
    now = stored(tmp_path)
    assert (now["a.jsonl:4"]["title"], now["10.5555/f"]["text"]) == (MOSS["title"], corrected)
    assert BELLS["abstract"] in [row["text"] for row in now.values()]
