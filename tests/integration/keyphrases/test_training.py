"""Train extractors and run the commands, through real Prefect, Dask and MLflow."""

import json
import weakref
from dataclasses import replace
from pathlib import Path

import pytest

import samples
import silversmith
from silversmith.flows.keyphrases import TrainConfig, train
from silversmith.infra.tracking.runs import connect
from silversmith.models.keyphrases.extractor import Extractor
from silversmith.models.keyphrases.ranking.ranker import ExtractedPhrases
from silversmith.tasks.common.readers import records
from silversmith.tasks.keyphrases.data.documents import Gold
from silversmith.tasks.keyphrases.data.user_labels import GoldDocuments, keep_gold, kept_gold

pytestmark = pytest.mark.usefixtures("client")


def test_the_model_learns_the_folders_topics(keyphrases, page):
    assert keyphrases.outcome.metrics["topic_f1"] == 1
    # The gold phrases are three of each document's five noun phrases, and "agenda" and "days" are not.
    metrics = keyphrases.outcome.metrics
    assert metrics["eval_all_candidates_mean_f1"] < 0.85 < metrics["eval_mean_f1"]
    page.goto(Path(keyphrases.outcome.report).as_uri())
    assert "own labels" in page.inner_text("body")
    assert page.locator("mark").count() > 0


def test_batched_and_single_predictions_agree(keyphrases):
    extractor = silversmith.load("keyphrases")
    texts = [samples.document(1)["text"] * 9, "", samples.document(2)["text"]]
    for text, batched in zip(texts, extractor.extract_many(texts), strict=True):
        single = extractor.extract(text)
        assert [(one.text, one.spans) for one in single] == [(one.text, one.spans) for one in batched]
        assert [one.score for one in single] == pytest.approx([one.score for one in batched], abs=1e-4)
    (phrase,) = [one for one in extractor.extract(texts[0], 50) if one.text == "agenda"]
    assert len(phrase.spans) == 9
    assert [extractor.extract(samples.document(n)["text"])[0].topic for n in (2, 3)] == ["sport", "health"]


def test_an_extractor_forgets_the_words_that_it_has_met(keyphrases, monkeypatch):
    extractor, text = silversmith.load("keyphrases"), samples.document(1)["text"]
    before = extractor.extract(text)
    extractor.extract("A zorblat.")
    assert "zorblat" in extractor.nlp.vocab.strings
    monkeypatch.setattr("silversmith.spacy_loading._MOST_WORDS", len(extractor.nlp.vocab))
    assert extractor.extract(text) == before != []
    assert "zorblat" not in extractor.nlp.vocab.strings


def test_extract_gives_a_row_for_each_document_here_and_on_the_cluster(keyphrases, cli, page, tmp_path):
    rows = [
        samples.document(3),
        samples.document(3),
        {"id": "<b>", "text": "The <i>harbour</i> walls. A harbour wall."},
    ]
    file = samples.write_jsonl(tmp_path / "in.jsonl", rows)
    cli(
        "keyphrases",
        "extract",
        file,
        "--out",
        tmp_path / "a.jsonl",
        "--top-k",
        2,
        "--html",
        tmp_path / "a.html",
    )
    cli("keyphrases", "extract", file, "--out", tmp_path / "b.jsonl", "--top-k", 2, "--distributed")
    here, there = (samples.read_jsonl(tmp_path / name) for name in ("a.jsonl", "b.jsonl"))
    assert [(row["id"], len(row["keyphrases"])) for row in here] == [(3, 2), (3, 2), ("<b>", 1)]
    assert [[p["spans"] for p in row["keyphrases"]] for row in there] == [
        [p["spans"] for p in row["keyphrases"]] for row in here
    ]
    page.goto((tmp_path / "a.html").as_uri())
    assert rows[2]["text"] in page.inner_text("body")


def test_extract_holds_only_a_few_documents_at_a_time(keyphrases, cli, tmp_path, monkeypatch):
    class Record(dict):
        """A plain dict cannot be watched by a weak reference."""

    alive, held, read_records = weakref.WeakValueDictionary(), [], records.read_records

    def watched(*arguments):
        for record in map(Record, read_records(*arguments)):
            alive[id(record)] = record
            yield record

    def results(self, texts, top_k=None):
        held.append(len(alive))
        return [ExtractedPhrases([], False) for _ in texts]

    monkeypatch.setattr(records, "read_records", watched)
    monkeypatch.setattr(Extractor, "results", results)
    file = samples.write_jsonl(tmp_path / "many.jsonl", samples.articles(1000))
    cli("keyphrases", "extract", file, "--out", tmp_path / "found.jsonl")
    assert len(samples.read_jsonl(tmp_path / "found.jsonl")) == 1000
    assert 0 < max(held) < 300


def test_evaluate_has_the_baselines_and_the_topics(keyphrases, cli):
    result = json.loads(cli("keyphrases", "evaluate", keyphrases.config.eval, "--json").out)
    assert result["topic_f1"] == 1
    assert result["model"]["mean_f1"] == pytest.approx(keyphrases.outcome.metrics["eval_mean_f1"])
    assert result["all_candidates"]["phrases"] >= result["tf_idf"]["phrases"] > 0


def test_a_first_extractor_that_cannot_be_compared_replaces_the_built_in_one_and_says_so(keyphrases):
    model = keyphrases.outcome.model
    assert (model.champion, "not compared with the built-in model, since its own 10" in model.reason) == (
        1,
        True,
    )


def test_the_papers_method_drops_a_topic_and_a_few_gold_documents_make_no_champion(keyphrases):
    settings = {"profile": "paper", "candidates": "chunks", "max_steps": 3, "use_labels": False, "topics": 3}
    config = TrainConfig(
        documents=keyphrases.config.documents,
        encoder=keyphrases.config.encoder,
        drop_topics=["3"],
        balance_topics=True,
        fast_embeddings=True,
        **settings,
    )
    model = train(config).model
    assert (model.champion, "version 1's 10 documents" in model.reason) == (1, True)
    assert [name[0] for name in silversmith.load("keyphrases@challenger").topics] == ["1", "2"]


def test_the_report_sets_the_ranker_beside_fixed_weights(keyphrases, page):
    assert keyphrases.outcome.metrics["trivial_topic_f1"] < 0.7
    assert 0.5 < keyphrases.outcome.metrics["eval_untrained_mean_f1"] <= 1
    page.goto(Path(keyphrases.outcome.report).as_uri())
    assert "Silver labels" in page.inner_text("body")
    assert "Fixed weights" in page.inner_text("body")


def test_gold_phrases_teach_the_ranker_only_when_they_are_asked_to(keyphrases, tmp_path):
    """These authors choose the phrase that no silver label favours, and cut another to its last word."""
    rows = [samples.document(number) for number in range(60)]
    rows = [row | {"keyphrases": ["agenda", row["keyphrases"][1].split()[-1]]} for row in rows]
    labelled = samples.write_jsonl(tmp_path / "labelled.jsonl", rows)
    settings = {"documents": keyphrases.config.documents, "encoder": keyphrases.config.encoder}
    outcome = train(TrainConfig(**settings, max_length=128, name="marked", labelled=labelled))
    assert "labelled ranker" in [stage["stage"] for stage in outcome.stages]
    unseen = samples.document(200)
    found = silversmith.load("marked").extract(unseen["text"], 2)
    assert {phrase.text for phrase in found} == {"agenda", unseen["keyphrases"][1].split()[-1]}
    assert all(unseen["text"][slice(*one.spans[0])] == one.text for one in found)
    # A later run with no --labelled learns from the same labels, and so makes the same model.
    nightly = train(TrainConfig(**settings, max_length=128, name="marked"))
    assert (nightly.model.is_new, "kept from earlier runs: 60." in nightly.summary) == (False, True)


def test_kept_gold_takes_later_phrases_and_measures_nothing_that_was_learned():
    first, second, topic_only = (
        Gold(number, f"Wall {number}.", "a", phrases, spans)
        for number, (phrases, spans) in enumerate([(["Wall"], [(0, 4)]), (["wall"], None), ([], None)])
    )
    connect().create_registered_model("kept-gold")
    keep_gold("kept-gold", GoldDocuments([first, second, topic_only], [first]))
    kept, relabelled = kept_gold("kept-gold"), replace(second, phrases=["Wall 1"])
    assert kept == GoldDocuments([first, second], [first])
    assert kept.updated(GoldDocuments([relabelled])).unseen() == [relabelled]
    keep_gold("kept-gold", GoldDocuments())
    assert not kept_gold("kept-gold")
    connect().delete_registered_model("kept-gold")


def test_too_few_labelled_documents_are_refused_before_the_work(keyphrases, cli, tmp_path):
    few = samples.write_jsonl(tmp_path / "few.jsonl", map(samples.document, range(4)))
    error = cli("keyphrases", "train", *keyphrases.config.documents, "--labelled", few, status=2).err
    assert "has 4 documents" in error


def test_three_documents_are_too_few(cli, tiny_encoder, tmp_path):
    file = samples.write_jsonl(tmp_path / "few.jsonl", map(samples.document, range(3)))
    assert "at least 10" in cli("keyphrases", "train", file, "--encoder", tiny_encoder, status=2).err
