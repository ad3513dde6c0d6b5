"""Reading papers, mining triplets from them, and the examples of the flows that do so."""

import gzip
import json
from collections import Counter
from contextlib import chdir

import pandas as pd
import pytest

import samples
from examples import run_examples
from silversmith import SilversmithError
from silversmith.flows.retrieval import (
    EvaluateConfig,
    IndexConfig,
    MineConfig,
    SampleConfig,
    TrainConfig,
    VocabConfig,
    mine,
    sample,
    sampled_papers,
    train,
    vocab,
)
from silversmith.infra.engine import Shards
from silversmith.models.retrieval.encoders.base import Encoder, Phrase, Phrases, Weights
from silversmith.tasks.retrieval.frieren.joins import mine_triplets, summarise
from silversmith.tasks.retrieval.frieren.query_logs import read_searches
from steps import in_flow

SENTENCE = "Tidal turbines have been tried in many narrow straits before"
TEXT = f"{SENTENCE} [1, 2]."
MARKS = [(len(SENTENCE) + 1, len(SENTENCE) + 4, "B0"), (len(SENTENCE) + 5, len(SENTENCE) + 7, "B1")]
LINKS = {"B0": 7, "B1": 8, "B2": None}
GROUP = {"cited": ["7", "8"], "context": f"{SENTENCE}."}


def annotations(reference, entry):
    spans = [{"start": str(a), "end": str(b), "attributes": {"ref_id": ref}} for a, b, ref in MARKS * 2]
    entries = [
        {"start": 0, "end": 1, "attributes": {"id": ref, "matched_paper_id": to}} for ref, to in LINKS.items()
    ]
    return {
        "paragraph": json.dumps([{"start": 0, "end": len(TEXT)}]),
        "abstract": None,
        reference: json.dumps([*spans, {"start": MARKS[0][0], "end": MARKS[0][1]}]),
        entry: json.dumps([*entries, {"start": 0, "end": 1}]),
    }


PARSE = {
    "body_text": [
        {"text": TEXT, "cite_spans": [{"start": a, "end": b, "ref_id": ref} for a, b, ref in MARKS]}
    ],
    "bib_entries": {ref: {"link": to and str(to)} for ref, to in LINKS.items()},
}
V2 = {"text": TEXT, "annotations": annotations("bib_ref", "bib_entry")}
LAYOUTS = {
    "2020": [
        {"paper_id": "1", **PARSE},
        {"paper_id": "9", "body_text": [], "bib_entries": {}, "abstract": []},
    ],
    "2019": [{"paper_id": "1", "metadata": {"year": "2001"}, "grobid_parse": PARSE}],
    "s2orc": [{"corpusid": 1, "content": {"text": TEXT, "annotations": annotations("bibref", "bibentry")}}],
    "s2orc_v2": [{"corpusid": 1, "title": "Parsed badly", "body": V2, "bibliography": V2}],
    "citations": [
        {"citingcorpusid": "1", "citedcorpusid": to, "contexts": [TEXT]} for to in ("7", "8", None)
    ],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_joins_into_the_same_paper(runner, tmp_path, layout):
    parts = [
        {"corpusid": 1, "title": "Tides", "year": 2001},
        {"corpusid": "1", "abstract": "On\ttides\nand straits."},
    ]
    (tmp_path / "dump.gz").write_bytes(gzip.compress("\n".join(map(json.dumps, LAYOUTS[layout])).encode()))
    inputs = [str(tmp_path / "dump.gz"), samples.write_jsonl(tmp_path / "parts.jsonl", parts)]
    (paper,) = sampled_papers(inputs, SampleConfig(papers=inputs, out="unused", max_rejects=0)).rows()
    assert (paper["id"], paper["title"], paper["abstract"], paper["year"]) == (
        "1",
        "Tides",
        "On tides and straits.",
        2001,
    )
    assert (paper["references"], paper["groups"]) == (["7", "8"], [GROUP])


def run_in(folder, papers, flow):
    """Run a flow's docstring example in `folder`, where it finds the papers as "papers"."""
    (folder / "papers").symlink_to(papers)
    with chdir(folder):
        run_examples(flow.fn)


@pytest.fixture(scope="module")
def triplets(client, papers, tmp_path_factory):
    run_in(folder := tmp_path_factory.mktemp("mined"), papers, mine)
    return pd.read_parquet(folder / "triplets")


def test_triplets_keep_frierens_rules(triplets, papers):
    known = {row["paper_id"]: row for row in samples.read_jsonl(papers / "metadata.jsonl")}
    parses = samples.read_jsonl(papers / "pdf_parses.jsonl")
    cites = {row["paper_id"]: [entry["link"] for entry in row["bib_entries"].values()] for row in parses}
    assert set(triplets["source"]) == {"title", "citation_context", "co_citation"}
    assert triplets["query"].str.contains("was proposed").any(), "the last group of each paper is lost"
    assert not triplets.duplicated(["query", "positive"]).any()
    for row in triplets.itertuples():
        together, alone = cites[row.citing_id][:2], cites[row.citing_id][2]
        for text, paper in ((row.positive, known[row.positive_id]), (row.negative, known[row.negative_id])):
            assert text == (
                paper["abstract"] if row.source == "title" else f"{paper['title']}. {paper['abstract']}"
            )
        assert row.negative_id in cites[row.citing_id]
        assert "[" not in row.query
        if row.source != "title":
            assert (row.positive_id == alone) == (row.negative_id in together)


def mined(*inputs, **settings):
    config = MineConfig(papers=list(map(str, inputs)), out="unused", **settings)
    logged = read_searches(config.queries, 0)
    papers = sampled_papers(config.papers, config, logged)
    return pd.DataFrame(in_flow(mine_triplets, papers, logged, config, config.per_source).rows())


def test_triplets_depend_on_the_seed_and_not_on_shards(triplets, papers, runner, tmp_path, monkeypatch):
    rows = [row for file in sorted(papers.iterdir()) for row in samples.read_jsonl(file)][::-1]
    files = [samples.write_jsonl(tmp_path / f"{part}.jsonl", rows[part::3]) for part in range(3)]
    assert mined(*files).equals(triplets)
    assert not mined(*files, seed=1).equals(triplets)
    monkeypatch.setattr("silversmith.infra.engine.steps.PARTITION_ROWS", 200)
    assert sorted(mined(*files).values.tolist()) == sorted(triplets.values.tolist())


def test_caps_exclusion_self_citation_keyphrases_and_searches(papers, beir, runner, tmp_path):
    own = {"paper_id": "invented-2", **PARSE, "bib_entries": {"B0": {"link": "invented-2"}}}
    extra = samples.write_jsonl(
        tmp_path / "more.jsonl", [own, {"id": "invented-3", "title": "", "keywords": "a; b"}]
    )
    (tmp_path / "log.csv").write_text("query,doc_id,clicked\nreefs,invented-5,1\nreefs,invented-6,0\n")
    found = mined(
        papers,
        extra,
        exclude=[str(beir)],
        queries=[str(tmp_path / "log.csv")],
        per_paper=1,
        per_source=20,
    )
    excluded = {row["_id"] for row in samples.read_jsonl(beir / "corpus.jsonl")}
    assert excluded.isdisjoint({*found["positive_id"], *found["negative_id"], *found["citing_id"]})
    assert (found["source"].value_counts().max(), found.value_counts(["source", "citing_id"]).max()) == (
        20,
        1,
    )
    assert sum((stage.dropped for stage in runner.stages), Counter())["self-citation"] == 1
    by_source = found.set_index("source")
    assert by_source.loc["author_keyphrases", "query"] == "a, b"
    assert list(by_source.loc["user_query", ["query", "positive_id", "negative_id"]]) == [
        "reefs",
        "invented-5",
        "invented-6",
    ]


def test_a_sample_has_its_size_and_filters_and_still_finds_what_it_cites(papers, runner, tmp_path):
    filters = {"size": 9, "min_year": 2015, "fields": ["medicine"]}
    run_in(tmp_path, papers, sample)
    chosen = pd.read_parquet(tmp_path / "sample")
    assert (len(chosen), chosen["year"].min() >= 2015, set(chosen["fields"].explode())) == (
        9,
        True,
        {"Medicine"},
    )
    columns, sources = ["query", "positive", "negative"], ["citation_context"]
    later = mined(tmp_path / "sample", sources=sources)
    direct = mined(papers, sources=sources, **filters)
    assert later[columns].equals(direct[columns])
    assert set(later["positive_id"]) - set(chosen["id"])


@pytest.mark.parametrize("choice", [{"size": 3}, {"size": 2, "min_year": 2015}, {"fraction": 0.1}], ids=str)
def test_of_a_large_input_only_the_sample_and_what_it_cites_are_joined(
    papers, runner, tmp_path, monkeypatch, choice
):
    (tmp_path / "log.csv").write_text("query,doc_id,clicked\nreefs,invented-5,1\nreefs,invented-6,0\n")
    settings = {"queries": [str(tmp_path / "log.csv")], **choice}
    whole, before = mined(papers, **settings), len(runner.stages)
    monkeypatch.setattr("silversmith.tasks.common.dataset.scan.FEW_ROWS", 4)
    assert mined(papers, **settings).equals(whole)
    assert {"citation_context", "user_query"} <= set(whole["source"])
    rows_in = {stage.name: stage.rows_in for stage in runner.stages[before:]}
    assert rows_in["join"] < rows_in["read"] / 2
    assert "join cited" in rows_in


def test_the_summary_of_many_triplets_is_that_of_one_process(papers, runner, monkeypatch):
    config = MineConfig(papers=[str(papers)], out="unused")
    triplets = in_flow(mine_triplets, sampled_papers(config.papers, config), Shards(), config, 10**6)
    alone = summarise(triplets)
    monkeypatch.setattr("silversmith.tasks.common.dataset.scan.FEW_ROWS", 4)
    twice = summarise(Shards(triplets.parts * 120))
    assert runner.stages[-1].computed + runner.stages[-1].reused > 1
    assert {name: (summary.count, summary.examples[0]) for name, summary in twice.items()} == {
        name: (120 * summary.count, summary.examples[0]) for name, summary in alone.items()
    }


def test_full_texts_without_abstracts_say_which_files_to_add(runner, tmp_path):
    record = {"title": "Reefs in warm water", "body": {"text": "They bleach."}, "bibliography": {}}
    file = samples.write_jsonl(tmp_path / "s2orc_v2.jsonl", [record | {"corpusid": n} for n in range(3)])
    with pytest.raises(
        SilversmithError, match=r"None of the 3 papers has an abstract.*abstracts and papers files"
    ):
        mined(file)


@pytest.mark.parametrize("flow", [vocab, train], ids=["vocab", "train"])
def test_a_flows_example_runs(client, papers, tiny_encoder, tmp_path, flow):
    (tmp_path / "my-encoder").symlink_to(tiny_encoder)
    run_in(tmp_path, papers, flow)


def test_the_encoders_examples_run(retrieval):
    run_examples(Encoder, Weights, Phrase, Phrases)


def test_the_configs_examples_run():
    run_examples(SampleConfig, VocabConfig, MineConfig, TrainConfig, IndexConfig, EvaluateConfig)
