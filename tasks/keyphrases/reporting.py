"""The extractor's results as tables and highlighted examples."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from silversmith.models.training.plan import History
from silversmith.tasks.common.reporting.reports import (
    Report,
    Table,
    history_curves,
    history_table,
    percent,
    phrase_example,
)

if TYPE_CHECKING:
    from silversmith.tasks.keyphrases.fitting import Calibrated
    from silversmith.tasks.keyphrases.topics import Topics

_SYSTEMS = {"model": "Model", "all_candidates": "All candidates", "tf_idf": "TF-IDF"}
_MEASURES = {
    "exact_f1": "Exact span F1",
    "partial_f1": "Partial span F1",
    "mean_f1": "Mean span F1",
    "f1_at_5": "F1@5",
    "f1_at_10": "F1@10",
    "f1_at_15": "F1@15",
}
_SOURCES = {"labels": "the documents' own labels", "kmeans": "k-means", "corex": "CorEx"}


def evaluation_table(title: str, result: Mapping[str, Any], note: str = "") -> Table:
    rows = []
    note = f"{result['documents']:,} documents, {result.get('annotated', 0):,} annotated. {note}".strip()
    if "model" in result:
        rows += [
            [label, *(percent(result[who][name]) for who in _SYSTEMS)] for name, label in _MEASURES.items()
        ]
        rows.append(["Phrases a document", *(f"{result[who]['phrases']:.1f}" for who in _SYSTEMS)])
        rows.append(["Candidates kept %", percent(result["kept"]), "100.0", "–"])
    if "topic_f1" in result:
        rows.append(["Weighted topic F1", percent(result["topic_f1"]), "–", "–"])
    return Table(title, ["Measure", *_SYSTEMS.values()], rows, note)


def _topic_table(topics: "Topics", kept: list[int], topic_f1: float) -> Table:
    rows = [
        [name + " (dropped)" * (number not in kept), percent(share), ", ".join(words)]
        for number, (name, share, words) in enumerate(
            zip(topics.choices, topics.shares, topics.words, strict=True)
        )
    ]
    note = (
        f"Weighted topic F1 on held-back documents: {percent(topic_f1)}. "
        "--drop-topics leaves junk topics out."
    )
    return Table(
        f"Topics, from {_SOURCES[topics.method]}", ["Topic", "Documents %", "Words"], rows, note, (0, 2)
    )


def _evaluation_metrics(result: Mapping[str, Any]) -> dict[str, float]:
    prefixes = {"model": "eval", "all_candidates": "eval_all_candidates", "tf_idf": "eval_tf_idf"}
    metrics = {
        f"{prefix}_{name}": value
        for who, prefix in prefixes.items()
        for name, value in result.get(who, {}).items()
    }
    return metrics | {f"eval_{name}": result[name] for name in ("kept", "topic_f1") if name in result}


def training_report(topics: "Topics", kept: list[int], history: History, calibrated: "Calibrated") -> Report:
    tables = [_topic_table(topics, kept, history.best_score), history_table(history)]
    if calibrated.evaluation:
        note = "The threshold was chosen on them, which flatters span F1." * bool(calibrated.ranker.at_least)
        tables.append(evaluation_table("Gold phrases (--eval)", calibrated.evaluation, note))
    return Report(
        "Keyphrase extractor training",
        tables,
        history_curves(history, "Topic F1 on held-back documents"),
        {"Documents from the corpus": [phrase_example(one["text"], one) for one in calibrated.examples]},
        metrics={"topic_f1": history.best_score, **_evaluation_metrics(calibrated.evaluation or {})},
        histories={("", "validation_topic_f1"): history},
    )
