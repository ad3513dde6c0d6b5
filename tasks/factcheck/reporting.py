"""The fact checker's results as tables and highlighted examples."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from silversmith.tasks.reports import Curve, Example, Report, Table, excerpt, history_table, marked, percent

_MEASURES = {
    "ranked_right": "Pairs ranked right",
    "balanced_accuracy": "Balanced accuracy",
    "f1": "F1, inconsistent",
    "auc": "ROC-AUC",
    "error_span_overlap": "Error span found",
    "evidence_span_overlap": "Evidence found",
}
_TUNED = "Both thresholds were chosen on these claims, which flatters accuracy and F1."


def _tone(label: str) -> str:
    return "good" if label == "CORRECT" else "bad"


def verdict_example(text: str, result: Mapping[str, Any]) -> Example:
    """One checked claim: each of its sentences, with the evidence for it."""
    passages, several = [], len(result["sentences"]) > 1
    for sentence in result["sentences"]:
        caption = f"{sentence['label']} {sentence['score']:.2f}" if several else "claim"
        passages.append(marked(caption, result["claim"], sentence["error_span"], "bad", sentence["span"]))
        if sentence["evidence_span"]:
            passages.append(excerpt("source", text, sentence["evidence_span"], "evidence"))
    details = [f"score {result['score']:.2f}"]
    details += [
        f"{name} {result[key]}" for key, name in (("id", "id"), ("truth", "labelled")) if key in result
    ]
    return Example(result["label"], _tone(result["label"]), " · ".join(details), passages)


def _figure(measures: Mapping[str, float], name: str) -> str:
    if f"{name}_low" not in measures:
        return percent(measures[name]) if name in measures else "–"
    return (
        f"{percent(measures[name])} ({percent(measures[f'{name}_low'])}–{percent(measures[f'{name}_high'])})"
    )


def evaluation_table(title: str, result: Mapping[str, Any], tuned: bool = False) -> Table:
    rows = [
        [label, _figure(result["model"], name), _figure(result["baseline"], name)]
        for name, label in _MEASURES.items()
        if name in result["model"]
    ]
    rows.append(["Threshold", *(f"{result[who]['threshold']:.3f}" for who in ("model", "baseline"))])
    note = (
        f"{result['claims']:,} claims, {result['inconsistent']:,} inconsistent. Brackets hold 95% intervals."
    )
    return Table(title, ["Measure", "Model", "Bigram baseline"], rows, f"{note} {_TUNED}" if tuned else note)


def _evaluation_metrics(prefix: str, result: Mapping[str, Any]) -> dict[str, float]:
    named = {"model": prefix, "baseline": f"{prefix}_baseline"}
    return {f"{start}_{name}": value for who, start in named.items() for name, value in result[who].items()}


def claim_metrics(probed: Mapping[str, Any]) -> dict[str, float]:
    score = {} if probed["claim_only"] is None else {"claim_only_balanced_accuracy": probed["claim_only"]}
    return {"claims": sum(count for _, _, count in probed["counts"]), **score}


def training_metrics(
    probed: Mapping[str, Any], trained: Mapping[str, Any], real: Mapping[str, Any] | None
) -> dict[str, float]:
    measured = _evaluation_metrics("synthetic", trained["synthetic"]) | (
        _evaluation_metrics("eval", real) if real else {}
    )
    return claim_metrics(probed) | measured


def count_verdicts(results: Iterable[Mapping[str, Any]]) -> dict[str, float]:
    labels = Counter(result["label"] for result in results)
    return {"claims": labels.total(), "inconsistent": labels["INCORRECT"]}


def count_table(counts: Mapping[str, float]) -> Table:
    rows = [
        ["CORRECT", f"{counts['claims'] - counts['inconsistent']:,}"],
        ["INCORRECT", f"{counts['inconsistent']:,}"],
    ]
    return Table("Verdicts", ["Label", "Claims"], rows)


def synthesis_report(probed: Mapping[str, Any]) -> Report:
    note = "There are too few articles to measure a claim-only score."
    if probed["claim_only"] is not None:
        note = f"A classifier that sees only the claim scores {percent(probed['claim_only'])}; chance is 50."
    rows = [[name, label, f"{count:,}"] for name, label, count in probed["counts"]]
    examples = [
        Example(
            row["label"],
            _tone(row["label"]),
            row["transformation"] + " · with noise" * row["noised"],
            [
                marked("claim", row["claim"], row["error_span"], "bad"),
                excerpt("source", row["text"], row["evidence_span"], "evidence"),
            ],
        )
        for row in probed["examples"]
    ]
    table = Table("Synthesised claims", ["Transformation", "Label", "Claims"], rows, note, words=(0, 1))
    return Report("Claim synthesis", [table], examples={"A claim from each transformation": examples})


def training_report(
    probed: Mapping[str, Any], trained: Mapping[str, Any], real: Mapping[str, Any] | None
) -> Report:
    history, synthesis = trained["history"], synthesis_report(probed)
    tables = [
        *synthesis.tables,
        history_table(history),
        evaluation_table("Held-back synthetic claims", trained["synthetic"], tuned=True),
    ]
    if real:
        tables.append(evaluation_table("Labelled claims (--eval)", real, tuned=True))
    curves = [
        Curve("Loss", history["losses"]),
        Curve(f"ROC-AUC on held-back claims; step {history['best_step']} was kept", history["validation"]),
    ]
    verdicts = [
        verdict_example(example["text"], example) for example in (real or trained["synthetic"])["examples"]
    ]
    return Report(
        "Fact checker training", tables, curves, {"Verdicts, right and wrong": verdicts, **synthesis.examples}
    )
