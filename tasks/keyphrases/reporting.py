"""The extractor's results as tables and highlighted examples."""

from collections.abc import Mapping
from typing import Any

from silversmith.tasks.keyphrases.topics import Labelling
from silversmith.tasks.reports import Curve, Report, Table, history_table, percent, phrase_example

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
    rows, note = (
        [],
        f"{result['documents']:,} documents, {result.get('annotated', 0):,} annotated. {note}".strip(),
    )
    if "model" in result:
        rows += [
            [label, *(percent(result[who][name]) for who in _SYSTEMS)] for name, label in _MEASURES.items()
        ]
        rows.append(["Phrases a document", *(f"{result[who]['phrases']:.1f}" for who in _SYSTEMS)])
        rows.append(["Candidates kept %", percent(result["kept"]), "100.0", "–"])
    if "topic_f1" in result:
        rows.append(["Weighted topic F1", percent(result["topic_f1"]), "–", "–"])
    return Table(title, ["Measure", *_SYSTEMS.values()], rows, note)


def _topic_table(labelling: Labelling, topic_f1: float) -> Table:
    model = labelling.model
    rows = [
        [
            (model["labels"][number] if model["labels"] else str(number + 1))
            + " (dropped)" * (number not in labelling.kept),
            percent(share),
            ", ".join(words),
        ]
        for number, (share, words) in enumerate(zip(model["shares"], model["words"], strict=True))
    ]
    note = (
        f"Weighted topic F1 on held-back documents: {percent(topic_f1)}. "
        "--drop-topics leaves junk topics out."
    )
    return Table(
        f"Topics, from {_SOURCES[model['method']]}", ["Topic", "Documents %", "Words"], rows, note, (0, 2)
    )


def training_report(
    labelling: Labelling, trained: Mapping[str, Any], calibrated: Mapping[str, Any]
) -> Report:
    history = trained["history"]
    tables = [_topic_table(labelling, trained["topic_f1"]), history_table(history)]
    if result := calibrated["evaluation"]:
        note = "The threshold was chosen on them, which flatters span F1." * bool(
            calibrated["ranker"]["at_least"]
        )
        tables.append(evaluation_table("Gold phrases (--eval)", result, note))
    curves = [
        Curve("Loss", history["losses"]),
        Curve(
            f"Topic F1 on held-back documents; step {history['best_step']} was kept", history["validation"]
        ),
    ]
    examples = [phrase_example(example["text"], example) for example in calibrated["examples"]]
    return Report("Keyphrase extractor training", tables, curves, {"Documents from the corpus": examples})


def training_metrics(trained: Mapping[str, Any], calibrated: Mapping[str, Any]) -> dict[str, float]:
    result, metrics = calibrated["evaluation"] or {}, {"topic_f1": trained["topic_f1"]}
    for who, prefix in {
        "model": "eval",
        "all_candidates": "eval_all_candidates",
        "tf_idf": "eval_tf_idf",
    }.items():
        metrics |= {f"{prefix}_{name}": value for name, value in result.get(who, {}).items()}
    return metrics | {f"eval_{name}": result[name] for name in ("kept", "topic_f1") if name in result}
