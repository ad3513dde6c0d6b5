"""Build the fact checker's reports, from tables and highlighted examples."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from silversmith.infra.terminal import counted
from silversmith.models.text.spans import overlaps
from silversmith.tasks.common.reports.conclusions import Conclusion
from silversmith.tasks.common.reports.report import (
    Example,
    Passage,
    Report,
    Table,
    excerpt,
    highlighted,
    history_curves,
    history_table,
    marked,
    percent,
)
from silversmith.tasks.factcheck.evaluate import conclusion

if TYPE_CHECKING:
    from silversmith.models.training.objective import History
    from silversmith.tasks.factcheck.evaluate.evaluation import Evaluation
    from silversmith.tasks.factcheck.evaluate.hypothesis_only import SynthesisSummary
    from silversmith.tasks.factcheck.train.calibration import Candidate

_MEASURES = {
    "ranked_right": "Pairs ranked right",
    "balanced_accuracy": "Balanced accuracy",
    "f1": "F1, inconsistent",
    "auc": "ROC-AUC",
    "brier": "Brier score",
    "error_span_overlap": "Error span found",
    "span_f1": "F1, wrong characters",
    "evidence_span_overlap": "Evidence found",
}
_SCORERS = {
    "model": "Model",
    "start": "Pretrained model",
    "new_words": "New words",
    "baseline": "Bigram baseline",
}
_STAGE_TITLES = {
    "synthetic": "Held-out synthetic claims",
    "labelled": "Held-out labelled claims (--labelled)",
    "eval": "Labelled claims (--eval and calibrate)",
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
    """Format one verdict for a report: each sentence with its error highlighted, followed by its evidence."""
    passages, several = [], len(result["sentences"]) > 1
    text = source if isinstance(source, str) else "\n".join(source)
    if question := result.get("question"):
        passages.append(Passage("question", [(str(question), "")]))
    for sentence in result["sentences"]:
        caption = (
            f"{sentence['error_type'] or sentence['label']} {sentence['score']:.2f}" if several else "claim"
        )
        caption = "skipped" if sentence["skipped"] else caption
        claim, (start, end), errors = result["claim"], sentence["span"], sentence["errors"]
        # The error of a list's item may lie in the line that opens the list.
        marked_spans = (error["span"] for error in result["errors"] if overlaps(error["span"], (start, end)))
        spans = [(first - start, last - start) for first, last in marked_spans]
        passages.append(highlighted(caption, claim[start:end], spans, "bad"))
        passages += [
            Passage(
                "correction",
                [(claim[slice(*error["span"])], "bad"), (" → ", ""), (error["correction"], "evidence")],
            )
            for error in errors
            if error["correction"]
        ]
        if sentence["passage"] is not None:
            passage = source[sentence["passage"]]
            passages.append(
                excerpt(f"passage {sentence['passage']}", passage, sentence["passage_span"], "evidence")
            )
        elif sentence["evidence_span"]:
            place = f"page {sentence['page']}" if sentence["page"] else "source"
            passages.append(excerpt(place, text, sentence["evidence_span"], "evidence"))
    details = [f"score {result['score']:.2f}", *filter(None, [result["error_type"]])]
    details += [
        f"{name} {result[key]}" for key, name in (("id", "id"), ("truth", "labelled")) if key in result
    ]
    return Example(result["label"], _tone(result["label"]), " · ".join(details), passages)


def _figure(measures: Mapping[str, float], name: str) -> str:
    """Format a metric as a percentage, followed by its confidence interval in brackets if it has one."""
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
    """Return an evaluation's tables: the overall metrics, and breakdowns by group and by claim length.

    `by` names the column that groups the claims, if any. Set `tuned` if the checker's threshold was chosen on
    these same claims. A note under the table then warns that accuracy and F1 are optimistic.
    """
    scorers = [getattr(result, name) or {} for name in _SCORERS]
    rows = [
        [label, *(_figure(figures, name) for figures in scorers)]
        for name, label in _MEASURES.items()
        if name in result.model
    ]
    rows.append(["Threshold", *(f"{figures['threshold']:.3f}" if figures else "–" for figures in scorers)])
    chosen = "All thresholds" if tuned else "The thresholds of the pretrained model and of new words"
    note = (
        f"{result.claims:,} claims, {result.inconsistent:,} inconsistent. Brackets hold 95% intervals. "
        f"{chosen} were chosen on these claims, which flatters accuracy and F1."
    )
    tables = [
        Table(title, ["Measure", *_SCORERS.values()], rows, note),
        *([_group_table(result, by)] if by else []),
    ]
    if sum(bucket["claims"] >= 10 for bucket in result.lengths.values()) > 1:
        rates = [
            [name, f"{bucket['claims']:,.0f}", percent(bucket["passed"])]
            for name, bucket in result.lengths.items()
        ]
        tables.append(
            Table("Consistent claims that pass, by length", ["Sentences", "Claims", "Passed"], rates)
        )
    return tables


def _evaluation_metrics(prefix: str, result: "Evaluation") -> dict[str, float]:
    """Return an evaluation as flat metrics, with names such as `eval_auc` and `eval_baseline_auc`."""
    named = {
        prefix if name == "model" else f"{prefix}_{name}": getattr(result, name) or {} for name in _SCORERS
    }
    return {f"{start}_{name}": value for start, figures in named.items() for name, value in figures.items()}


def _claim_example(row: Mapping[str, Any]) -> Example:
    passages = [marked("claim", row["claim"], row["error_span"], "bad")]
    if row["evidence_span"]:
        passages.append(excerpt("source", row["text"], row["evidence_span"], "evidence"))
    return Example(
        row["label"], _tone(row["label"]), row["transformation"] + " · with noise" * row["noised"], passages
    )


def synthesis_report(summary: "SynthesisSummary") -> Report:
    """Build the report of the `synthesize` command, which makes training claims.

    It counts the claims and shows samples. It also gives the accuracy of a classifier that sees only the
    claims, which should be near chance.
    """
    totals = sum((Counter(origins) for _, _, origins in summary.counts), Counter[str]())
    origins, metrics = [name for name in _ORIGINS if totals[name]], {"claims": float(totals.total())}
    rows = [
        [name, label, *(f"{counts[origin]:,}" if origin in counts else "–" for origin in origins)]
        for name, label, counts in summary.counts
    ]
    note = "There are too few articles to measure a claim-only score."
    if scores := summary.claim_only:
        metrics["claim_only_balanced_accuracy"] = scores["all"]
        each = ", ".join(
            f"{percent(scores[origin])} on {origin}s"
            for origin in origins
            if origin in scores and origins[1:]
        )
        score = percent(scores["all"]) + f" ({each})" * bool(each)
        note = f"A classifier that sees only the claim scores {score}; chance is 50."
    columns = ["Transformation", "Label", *(_ORIGINS[origin] for origin in origins)]
    examples = {"A claim from each transformation": list(map(_claim_example, summary.examples))}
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
    return Table("Weights of the features", ["Feature", "Log-odds"], rows)


def _verdicts(result: "Evaluation") -> dict[str, list[Example]]:
    return {
        "Verdicts, right and wrong": [
            verdict_example(example["text"], example) for example in result.examples
        ]
    }


def training_report(summary: "SynthesisSummary", history: "History", checker: "Candidate") -> Report:
    """Build the report of the `train` command.

    It describes the synthetic claims and shows the training curves. It gives the checker's metrics after
    training, and again after any fine-tuning and calibration.
    """
    synthesis = synthesis_report(summary)
    tables, metrics = [*synthesis.tables, history_table(history)], dict(synthesis.metrics)
    curves = history_curves(history, "ROC-AUC on held-out claims")
    histories = {("", "validation_auc"): history}
    for stage in checker.stages:
        if stage.history:
            tables.append(replace(history_table(stage.history), title="Fine-tuning"))
            curves.append(history_curves(stage.history, "ROC-AUC on held-out labels")[1])
            histories[f"{stage.name}_", "validation_auc"] = stage.history
        is_tuned = stage.name != "synthetic" or stage.evaluation.model["threshold"] != 0.5
        tables += evaluation_tables(_STAGE_TITLES[stage.name], stage.evaluation, is_tuned)
        metrics |= _evaluation_metrics(stage.name, stage.evaluation)
    on_labels = checker.evaluation if len(checker.stages) > 1 else None
    return Report(
        "Fact checker training",
        [*tables, _weights_table(checker)],
        curves,
        {**_verdicts(checker.evaluation), **synthesis.examples},
        metrics=metrics,
        histories=histories,
        conclusion=conclusion.of_training(history, checker.stages[0].evaluation, on_labels),
    )


def with_responses(report: Report, count: int) -> Report:
    """Add to a report how many responses or summaries the input had."""
    line = (
        f"The input has {counted(count, 'response')}."
        if count
        else "The input has sources only, and no response."
    )
    conclusion = replace(report.conclusion, lines=[*report.conclusion.lines, line])
    return replace(report, conclusion=conclusion, metrics={**report.metrics, "responses": count})


def with_kept_labels(report: Report, name: str, count: int) -> Report:
    """Note in the report that `count` labelled claims were reused from earlier runs of the model `name`.

    No note is added if `count` is 0.
    """
    line = f"It used {counted(count, 'labelled claim')} that earlier runs were given for {name}."
    lines = [*report.conclusion.lines, *[line] * (count > 0)]
    return replace(report, conclusion=replace(report.conclusion, lines=lines))


def calibration_report(result: "Evaluation") -> Report:
    """Build the report of the `calibrate` command: metrics and example verdicts on the user's labels."""
    tables = evaluation_tables("Labelled claims", result, tuned=True)
    return Report(
        "Fact checker calibration",
        tables,
        examples=_verdicts(result),
        metrics=_evaluation_metrics("eval", result),
        conclusion=conclusion.of_calibration(result),
    )
