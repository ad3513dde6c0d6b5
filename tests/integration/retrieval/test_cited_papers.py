"""Searching by the sentences that cite a paper. The papers are model-written."""

import csv
import json
import random
import re

import pytest

import samples
import silversmith
from silversmith import SilversmithError
from silversmith.flows.retrieval import EvaluateConfig, IndexConfig, evaluate, index

pytestmark = pytest.mark.usefixtures("client")

PAPERS = {
    "origin": ("Adding a layer's input to its output", "Shortcuts let very deep networks converge."),
    "follower": ("Pruning a Skipnet", "We prune a Skipnet backbone, and the Skipnet stays accurate."),
    "steps": ("Momentum with adaptive steps", "Gradient moments set the size of each step."),
    "gulls": ("Gulls in town", "Gulls nest on flat roofs."),
    **{f"user{number}": (f"Counting herd {number}", f"Drones counted herd {number}.") for number in range(3)},
}
SENTENCE = (
    "We take the Skipnet backbone [origin] for all images and train it with the Glide optimiser [steps]."
)


def parse(paper, *paragraphs):
    """A record of S2ORC's parses. A marker is written as the cited id in brackets."""
    body, cited = [], set()
    for text in paragraphs:
        marks = list(re.finditer(r"\[([\w./]+)\]", text))
        spans = [{"start": mark.start(), "end": mark.end(), "ref_id": mark[1]} for mark in marks]
        body.append({"text": text, "cite_spans": spans})
        cited.update(mark[1] for mark in marks)
    return {"paper_id": paper, "body_text": body, "bib_entries": {name: {"link": name} for name in cited}}


def records(*names):
    return [
        {"paper_id": name, "title": PAPERS[name][0], "abstract": PAPERS[name][1]} for name in names or PAPERS
    ]


PARSES = [parse(f"user{number}", SENTENCE) for number in range(3)]


@pytest.fixture
def update(tmp_path):
    def run(rows=None, model="bm25", **settings):
        corpus = [samples.write_jsonl(tmp_path / "papers.jsonl", rows)] if rows else []
        run.outcome = index(IndexConfig(corpus=corpus, out=str(tmp_path / "index"), model=model, **settings))
        return silversmith.open_index(tmp_path / "index")

    return run


def cited_by(opened, query="shortcuts converge"):
    return opened.search(query)[0].cited_by


@pytest.mark.parametrize("model", ["bm25", "fast"])
def test_a_paper_is_found_by_the_name_that_others_give_it(update, model):
    opened = update([*records(), *PARSES], model)
    assert "3 sentences and 3 reference lists cite 2 documents" in update.outcome.summary
    assert [hit.id for hit in opened.search("Skipnet", method="bm25")] == ["follower"]
    hit = opened.search("Glide optimizer")[0]
    assert (hit.id, hit.cited_by, hit.is_weak, next(iter(hit.words))) == ("steps", 3, False, "(citations)")
    assert hit.cited_as.text == re.sub(r" \[\w+\]", "", SENTENCE)
    assert hit.cited_as.title == PAPERS[hit.cited_as.id][0]
    assert sum(hit.words.values()) + sum(hit.concepts.values()) == pytest.approx(hit.score)
    assert opened.search("Glide optimizer -moments")[0].id == "origin"
    assert opened.like("origin")[0].id in ("steps", "follower")
    assert "(citations)" in next(hit for hit in opened.like(["origin", "gulls"]) if hit.id == "steps").words


def test_a_paper_that_is_cited_for_something_else_loses_little_and_its_parts_add_up(update):
    query = "gradient moments set the size"
    cited = update([*records(), *PARSES], "fast").search(query)[0]
    uncited = update(citations=False, model="fast").search(query)[0]
    assert (cited.id, "(citations)" in cited.words) == ("steps", False)
    assert cited.score == pytest.approx(uncited.score - 0.01, abs=1e-4)
    assert sum(cited.words.values()) + sum(cited.concepts.values()) == pytest.approx(cited.score)


def test_citations_follow_their_papers_through_updates(update, tmp_path):
    assert cited_by(update([*records("origin", "gulls", "user0"), PARSES[0]])) == 1
    # The parse has an abstract and no title, and its other cited paper is still to come.
    assert cited_by(update(records("user1"), add=True)) == 1
    later = update([PARSES[1] | {"abstract": [{"text": PAPERS["user1"][1]}]}, *records("steps")], add=True)
    assert (cited_by(later), later.search("Glide")[0].id) == (2, "steps")
    assert later.search("herd 1")[0].title == PAPERS["user1"][0]
    whole = records("origin", "gulls", "user0", "user1", "steps")
    assert cited_by(update(whole)) == 2
    contexts = [None, "Roof dwellers were first counted by Berg et al. in the cold winter of 2017."]
    edges = [
        {"citingcorpusid": name, "citedcorpusid": "gulls", "contexts": contexts} for name in ("user1", "x")
    ]
    later = update(edges, add=True)
    assert (cited_by(later), cited_by(later, "dwellers")) == (2, 2)
    later = update(
        [parse("user1", SENTENCE.replace("origin", "steps"))], add=True, replace=True, remove=["x"]
    )
    assert (cited_by(later), cited_by(later, "gulls")) == (1, 0)
    assert cited_by(update(remove=["user0"])) == 0
    assert len(list(tmp_path.glob("index/citations-*"))) == 1
    assert update(whole, replace=True).collection.citations is None
    assert update([*whole, *PARSES], citations=False).collection.citations is None
    assert not list(tmp_path.glob("index/citations-*"))


def test_reference_lists_of_dois_give_counts_and_co_citations(update):
    rows = [{"doi": f"10.1000/{name}", "title": title} for name, (title, _) in PAPERS.items()]
    rows[-1]["References"] = ["https://doi.org/10.1000/GULLS", "10.1000/steps", "10.1000/absent"]
    opened = update(rows)
    assert [(hit.id, hit.cited_by, hit.cited_as) for hit in opened.like("10.1000/gulls")] == [
        ("10.1000/steps", 1, None)
    ]


def test_a_reference_finds_a_paper_by_its_doi_beside_its_id_and_goes_with_its_own_paper(update):
    rows = [row | {"doi": f"10.1000/{row['paper_id']}"} for row in records()]
    rows[-1]["references"] = [{"doi": "10.1000/ORIGIN"}, "10.1000/steps", "steps"]
    assert (cited_by(opened := update(rows)), cited_by(opened, "gradient moments")) == (1, 1)
    other = {"paper_id": "user2", "title": "Volcanoes", "abstract": "Lava buried three farms."}
    assert cited_by(update([other], add=True, replace=True)) == 0


def test_citations_with_no_papers_are_refused(update):
    with pytest.raises(SilversmithError, match="citations, but no title or text"):
        update(PARSES)


def test_citations_that_an_index_leaves_out_are_refused_with_the_flag_to_give(update, capsys):
    update(records(), citations=False)
    with pytest.raises(SilversmithError, match="no title or text"):
        update(PARSES, add=True)
    assert "Give --citations" in capsys.readouterr().err
    assert cited_by(update(PARSES, add=True, citations=True)) == 3


def test_weights_are_learned_and_evaluate_measures_the_same_search(update, tmp_path):
    rng = random.Random(0)
    rows = [
        {"paper_id": f"p{n}", "title": f"Topic{n} study", "abstract": f"About field{n % 9}."}
        for n in range(900)
    ]

    def sentence(paper):
        name = f"nickname{1000 + paper}" if paper < 20 else f"topic{paper}"
        return f"For this purpose we have all followed the {name} approach [p{paper}]."

    rows += [parse(f"c{n}", sentence(n % 20), sentence(rng.randrange(20, 900))) for n in range(800)]
    opened = update(rows)
    weights = opened.collection.citations.weights
    assert (weights.queries > 100, weights.words > 0) == (True, True)
    assert [opened.search(query)[0].id for query in ("nickname1007", "topic333")] == ["p7", "p333"]
    (tmp_path / "q.tsv").write_text("q\tnickname1007\n")
    (tmp_path / "qrels.txt").write_text("q 0 p7 1\n")
    files = {"benchmark": "papers.jsonl", "queries": "q.tsv", "qrels": "qrels.txt"}
    metrics = evaluate(
        EvaluateConfig(model="bm25", **{key: str(tmp_path / name) for key, name in files.items()})
    ).metrics
    assert metrics["hybrid_ndcg_at_10"] == 1 > metrics["bm25_ndcg_at_10"]


def test_cite_suggests_papers_with_evidence_and_bibtex(update, cli, tmp_path):
    update([*records(), *PARSES])
    draft = "# Methods\n\nWe train with the Glide optimiser. Medieval Icelandic farmers kept gulls as pets.\n"
    (tmp_path / "draft.md").write_text(draft)
    command = ["retrieval", "cite", tmp_path / "draft.md", "--index", tmp_path / "index", "--top-k", 1]
    first, second = json.loads(cli(*command, "--bibtex", tmp_path / "a.bib", "--json").out)
    assert [(paper["id"], paper["key"]) for paper in first["papers"]] == [("steps", "momentum")]
    assert (draft[slice(*first["span"])], second["papers"]) == ("We train with the Glide optimiser.", [])
    assert "@misc{momentum," in (tmp_path / "a.bib").read_text()
    assert "nothing matches well" in cli(*command, "--html", tmp_path / "a.html").out
    assert "Glide optimiser" in (tmp_path / "a.html").read_text()
    cli(*command, "--out", tmp_path / "a.csv")
    (row,) = csv.DictReader((tmp_path / "a.csv").read_text(encoding="utf-8-sig").splitlines())
    assert (row["line"], row["id"], row["citing_id"]) == ("3", "steps", "user0")
    assert "also an input" in cli(*command, "--bibtex", tmp_path / "draft.md", status=2).err
    assert "Nothing matches well" in cli("retrieval", "search", tmp_path / "index", second["sentence"]).out
