"""The fact checker's results as tables and highlighted examples."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from silversmith.tasks.common.reporting.reports import (
    Example,
    Report,
    Table,
    excerpt,
    history_curves,
    history_table,
    marked,
    percent,
)

if TYPE_CHECKING:
    from silversmith.tasks.factcheck.evaluation import Evaluation
    from silversmith.tasks.factcheck.fitting import TrainedChecker
    from silversmith.tasks.factcheck.probing import Probed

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


def evaluation_table(title: str, result: "Evaluation", tuned: bool = False) -> Table:
    rows = [
        [label, _figure(result.model, name), _figure(result.baseline, name)]
        for name, label in _MEASURES.items()
        if name in result.model
    ]
    rows.append(["Threshold", *(f"{threshold:.3f}" for threshold in result.thresholds().values())])
    note = f"{result.claims:,} claims, {result.inconsistent:,} inconsistent. Brackets hold 95% intervals."
    return Table(title, ["Measure", "Model", "Bigram baseline"], rows, f"{note} {_TUNED}" if tuned else note)


def _evaluation_metrics(prefix: str, result: "Evaluation") -> dict[str, float]:
    named = {prefix: result.model, f"{prefix}_baseline": result.baseline}
    return {f"{start}_{name}": value for start, figures in named.items() for name, value in figures.items()}


def verdict_report(results: Iterable[Mapping[str, Any]]) -> Report:
    labels = Counter(result["label"] for result in results)
    table = Table(
        "Verdicts", ["Label", "Claims"], [[name, f"{labels[name]:,}"] for name in ("CORRECT", "INCORRECT")]
    )
    return Report(
        "Fact check", [table], metrics={"claims": labels.total(), "inconsistent": labels["INCORRECT"]}
    )


def synthesis_report(probed: "Probed") -> Report:
    metrics: dict[str, float] = {"claims": sum(count for _, _, count in probed.counts)}
    note = "There are too few articles to measure a claim-only score."
    if probed.claim_only is not None:
        metrics["claim_only_balanced_accuracy"] = probed.claim_only
        note = f"A classifier that sees only the claim scores {percent(probed.claim_only)}; chance is 50."
    rows = [[name, label, f"{count:,}"] for name, label, count in probed.counts]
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
        for row in probed.examples
    ]
    table = Table("Synthesised claims", ["Transformation", "Label", "Claims"], rows, note, words=(0, 1))
    return Report(
        "Claim synthesis", [table], examples={"A claim from each transformation": examples}, metrics=metrics
    )


def training_report(probed: "Probed", trained: "TrainedChecker", real: "Evaluation | None") -> Report:
    synthesis = synthesis_report(probed)
    tables = [
        *synthesis.tables,
        history_table(trained.history),
        evaluation_table("Held-back synthetic claims", trained.synthetic, tuned=True),
    ]
    metrics = {**synthesis.metrics, **_evaluation_metrics("synthetic", trained.synthetic)}
    if real:
        tables.append(evaluation_table("Labelled claims (--eval)", real, tuned=True))
        metrics |= _evaluation_metrics("eval", real)
    verdicts = [verdict_example(example["text"], example) for example in (real or trained.synthetic).examples]
    return Report(
        "Fact checker training",
        tables,
        history_curves(trained.history, "ROC-AUC on held-back claims"),
        {"Verdicts, right and wrong": verdicts, **synthesis.examples},
        metrics=metrics,
        histories={("", "validation_auc"): trained.history},
    )
