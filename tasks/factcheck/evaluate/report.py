"""The fact checker's results as tables and highlighted examples."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from silversmith.infra.terminal import counted
from silversmith.tasks.common.registry.names import shown_name
from silversmith.tasks.common.reports.conclusions import Conclusion
from silversmith.tasks.common.reports.report import (
    Example,
    Passage,
    Report,
    Table,
    excerpt,
    history_curves,
    history_table,
    marked,
    percent,
)
from silversmith.tasks.factcheck.evaluate import conclusion as concluding

if TYPE_CHECKING:
    from silversmith.models.training.objective import History
    from silversmith.tasks.factcheck.evaluate.evaluation import Evaluation
    from silversmith.tasks.factcheck.evaluate.hypothesis_only import Probed
    from silversmith.tasks.factcheck.train.calibration import Candidate
    from silversmith.tasks.factcheck.train.finetune import FineTuned

_MEASURES = {
    "ranked_right": "Pairs ranked right",
    "balanced_accuracy": "Balanced accuracy",
    "f1": "F1, inconsistent",
    "auc": "ROC-AUC",
    "brier": "Brier score",
    "error_span_overlap": "Error span found",
    "evidence_span_overlap": "Evidence found",
}
_SCORERS = {
    "model": "Model",
    "start": "Untrained start",
    "new_words": "New words",
    "baseline": "Bigram baseline",
}
_ORIGINS = {
    "article": "Articles",
    "response": "Responses",
    "record": "Records",
    "restatement": "Restatements",
}


def _tone(label: str) -> str:
    return "good" if label == "CORRECT" else "bad"


def verdict_example(source: str | list[str], result: Mapping[str, Any]) -> Example:
    """One checked claim: each of its sentences, with the evidence for it."""
    passages, several = [], len(result["sentences"]) > 1
    text = source if isinstance(source, str) else "\n".join(source)
    if question := result.get("question"):
        passages.append(Passage("question", [(str(question), "")]))
    for sentence in result["sentences"]:
        caption = (
            f"{sentence['error_type'] or sentence['label']} {sentence['score']:.2f}" if several else "claim"
        )
        caption = "skipped" if sentence["skipped"] else caption
        passages.append(marked(caption, result["claim"], sentence["error_span"], "bad", sentence["span"]))
        if sentence["passage"] is not None:
            passage = source[sentence["passage"]]
            passages.append(
                excerpt(f"passage {sentence['passage']}", passage, sentence["passage_span"], "evidence")
            )
        elif sentence["evidence_span"]:
            passages.append(excerpt("source", text, sentence["evidence_span"], "evidence"))
    details = [f"score {result['score']:.2f}", *filter(None, [result["error_type"]])]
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


def _group_table(result: "Evaluation", by: str) -> Table:
    scorers = [name for name in _SCORERS if getattr(result, name)]
    rows = [
        [
            group,
            f"{found['claims']:,}",
            f"{found['inconsistent']:,}",
            _figure(found["model"], "balanced_accuracy"),
            *(_figure(found[name], "auc") for name in scorers),
        ]
        for group, found in result.groups.items()
    ]
    columns = [by, "Claims", "Wrong", "Accuracy", *(_SCORERS[name] for name in scorers)]
    return Table(
        f"By {by}", columns, rows, "Accuracy is the model's, and balanced. The columns after it are ROC-AUC."
    )


def evaluation_tables(
    title: str, result: "Evaluation", tuned: bool = False, by: str | None = None
) -> list[Table]:
    scorers = [getattr(result, name) or {} for name in _SCORERS]
    rows = [
        [label, *(_figure(one, name) for one in scorers)]
        for name, label in _MEASURES.items()
        if name in result.model
    ]
    rows.append(["Threshold", *(f"{one['threshold']:.3f}" if one else "–" for one in scorers)])
    chosen = "All thresholds" if tuned else "The thresholds of the start and of new words"
    note = (
        f"{result.claims:,} claims, {result.inconsistent:,} inconsistent. Brackets hold 95% intervals. "
        f"{chosen} were chosen on these claims, which flatters accuracy and F1."
    )
    tables = [
        Table(title, ["Measure", *_SCORERS.values()], rows, note),
        *([_group_table(result, by)] if by else []),
    ]
    if sum(one["claims"] >= 10 for one in result.lengths.values()) > 1:
        rates = [
            [name, f"{one['claims']:,.0f}", percent(one["passed"])] for name, one in result.lengths.items()
        ]
        tables.append(
            Table("Consistent claims that pass, by length", ["Sentences", "Claims", "Passed"], rates)
        )
    return tables


def _evaluation_metrics(prefix: str, result: "Evaluation") -> dict[str, float]:
    named = {
        prefix if name == "model" else f"{prefix}_{name}": getattr(result, name) or {} for name in _SCORERS
    }
    return {f"{start}_{name}": value for start, figures in named.items() for name, value in figures.items()}


def verdict_report(model: str, results: Iterable[Mapping[str, Any]]) -> Report:
    """The counts of the verdicts that this `pinned` model gave."""
    labels = Counter(result["label"] for result in results)
    table = Table(
        "Verdicts", ["Label", "Claims"], [[name, f"{labels[name]:,}"] for name in ("CORRECT", "INCORRECT")]
    )
    metrics = {"claims": labels.total(), "inconsistent": labels["INCORRECT"]}
    conclusion = Conclusion(lines=[f"Checked by {shown_name(model)}."])
    return Report("Fact check", [table], metrics=metrics, conclusion=conclusion)


def _claim_example(row: Mapping[str, Any]) -> Example:
    passages = [marked("claim", row["claim"], row["error_span"], "bad")]
    if row["evidence_span"]:
        passages.append(excerpt("source", row["text"], row["evidence_span"], "evidence"))
    return Example(
        row["label"], _tone(row["label"]), row["transformation"] + " · with noise" * row["noised"], passages
    )


def synthesis_report(probed: "Probed") -> Report:
    totals = sum((Counter(origins) for _, _, origins in probed.counts), Counter[str]())
    origins, metrics = [name for name in _ORIGINS if totals[name]], {"claims": float(totals.total())}
    rows = [
        [name, label, *(f"{counts[one]:,}" if one in counts else "–" for one in origins)]
        for name, label, counts in probed.counts
    ]
    note = "There are too few articles to measure a claim-only score."
    if scores := probed.claim_only:
        metrics["claim_only_balanced_accuracy"] = scores["all"]
        each = ", ".join(
            f"{percent(scores[one])} on {one}s" for one in origins if one in scores and origins[1:]
        )
        score = percent(scores["all"]) + f" ({each})" * bool(each)
        note = f"A classifier that sees only the claim scores {score}; chance is 50."
    columns = ["Transformation", "Label", *(_ORIGINS[one] for one in origins)]
    examples = {"A claim from each transformation": list(map(_claim_example, probed.examples))}
    return Report(
        "Claim synthesis",
        [Table("Synthesised claims", columns, rows, note, (0, 1))],
        examples=examples,
        metrics=metrics,
        conclusion=Conclusion(lines=[f"Made {totals.total():,} claims."]),
    )


def _weights_table(final: "Candidate") -> Table:
    rows = [
        [name, f"{weight:.2f}"] for name, weight in final.best_card()["scoring"]["weights"].items() if weight
    ]
    return Table("Weights of the signals", ["Signal", "Log-odds"], rows)


def _verdicts(result: "Evaluation") -> dict[str, list[Example]]:
    return {
        "Verdicts, right and wrong": [
            verdict_example(example["text"], example) for example in result.examples
        ]
    }


def training_report(
    probed: "Probed",
    history: "History",
    silver: "Candidate",
    fine_tuned: "FineTuned | None",
    tuned: "Candidate | None",
) -> Report:
    synthesis, final = synthesis_report(probed), tuned or fine_tuned or silver
    is_tuned = silver.card["threshold"] != 0.5
    tables = [
        *synthesis.tables,
        history_table(history),
        *evaluation_tables("Held-back synthetic claims", silver.evaluation, is_tuned),
    ]
    metrics = {**synthesis.metrics, **_evaluation_metrics("synthetic", silver.evaluation)}
    curves, histories = (
        history_curves(history, "ROC-AUC on held-back claims"),
        {("", "validation_auc"): history},
    )
    if fine_tuned:
        tables.append(replace(history_table(fine_tuned.history), title="Fine-tuning"))
        tables += evaluation_tables(
            "Held-back labelled claims (--labelled)", fine_tuned.evaluation, tuned=True
        )
        metrics |= _evaluation_metrics("labelled", fine_tuned.evaluation)
        curves.append(history_curves(fine_tuned.history, "ROC-AUC on held-back labels")[1])
        histories["labelled_", "validation_auc"] = fine_tuned.history
    if tuned:
        tables += evaluation_tables("Labelled claims (--eval and calibrate)", tuned.evaluation, tuned=True)
        metrics |= _evaluation_metrics("eval", tuned.evaluation)
    examples = {**_verdicts(final.evaluation), **synthesis.examples}
    return Report(
        "Fact checker training",
        [*tables, _weights_table(final)],
        curves,
        examples,
        metrics=metrics,
        histories=histories,
        conclusion=concluding.of_training(
            history, silver.evaluation, final.evaluation if tuned or fine_tuned else None
        ),
    )


def with_kept_labels(report: Report, name: str, count: int) -> Report:
    """The report, saying so if labels from earlier runs were used."""
    line = f"It used {counted(count, 'labelled claim')} that earlier runs were given for {name}."
    lines = [*report.conclusion.lines, *[line] * (count > 0)]
    return replace(report, conclusion=replace(report.conclusion, lines=lines))


def calibration_report(result: "Evaluation") -> Report:
    tables = evaluation_tables("Labelled claims", result, tuned=True)
    return Report(
        "Fact checker calibration",
        tables,
        examples=_verdicts(result),
        metrics=_evaluation_metrics("eval", result),
        conclusion=concluding.of_calibration(result),
    )
