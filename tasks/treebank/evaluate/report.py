"""Format an audit's summary as the tables and the conclusion of its report."""

from silversmith.infra.urls import redact
from silversmith.tasks.common.registry.names import shown_name
from silversmith.tasks.common.reports.conclusions import BaselineComparison, Conclusion
from silversmith.tasks.common.reports.report import Report, Table, percent
from silversmith.tasks.treebank.data.treebanks import Treebank
from silversmith.tasks.treebank.evaluate.statistics import Summary

_FEW_WORDS = 5000
# Annotators get a few words in a hundred wrong. Far beyond that, the disagreements are the model's own
# errors.
_LEAST_AGREEMENT, _MOST_FLAGGED = 0.7, 0.5
_SHARES = {
    "label_accuracy": "Labels %",
    "head_accuracy": "Heads %",
    "parser_head_accuracy": "Neural parser's heads %",
    "flag_rate": "Flagged %",
}


def fold_table(summary: Summary) -> Table:
    """Return a table of the models' accuracy and the share of flagged words in each cross-validation fold."""
    metrics = summary.metrics
    shares = {name: title for name, title in _SHARES.items() if name in metrics}
    rows = [
        [name, f"{metrics[f'{prefix}words']:,}"]
        + [percent(metrics[prefix + share]) if prefix + share in metrics else "–" for share in shares]
        for name, prefix in [*((str(fold), f"fold_{fold}_") for fold in summary.folds), ("all", "")]
    ]
    note = (
        "KL divergence between the normalised flag rates of the labels in "
        f"{metrics['sample_sentences']} random sentences and in the whole: "
        f"{metrics['kl_sample_to_whole']:.3f}, and {metrics['kl_whole_to_sample']:.3f} the other way."
    )
    return Table("Agreement with the annotation", ["Fold", "Words", *shares.values()], rows, note)


def label_table(summary: Summary) -> Table:
    """Return a table of the share of each label's words that are flagged as possible errors.

    The share is given for the whole corpus, and for a random sample of its sentences.
    """
    rows = [
        [label, f"{size:,}", f"{flags:,}", percent(flags / size), percent(rate)]
        for label, size, flags, rate in summary.labels
    ]
    return Table("Flags by label", ["Label", "Words", "Flags", "Flagged %", "In the sample %"], rows)


def problem_tables(treebank: Treebank, max_rows: int) -> list[Table]:
    """Return report tables of the input's malformed sentences and of its warnings, if there are any."""
    kinds = [
        ("Broken sentences, not audited", "broken.jsonl", treebank.broken),
        ("Audited, with warnings", "warnings.jsonl", treebank.warnings),
    ]
    return [
        Table(
            title,
            ["File", "Line", "Sentence", "Cause"],
            [[row["file"], str(row["line"]), row["sent_id"], row["cause"]] for row in rows[:max_rows]],
            f"All {len(rows):,} are listed in {name}." if len(rows) > max_rows else "",
            (0, 2, 3),
        )
        for title, name, rows in kinds
        if rows
    ]


def _conclusion(summary: Summary, out: str, origin: str) -> Conclusion:
    """Return the summary at the top of the report, which compares label accuracy with a majority baseline.

    There is no untrained model to compare with, because the parsers and taggers are trained from scratch.
    """
    words, (commonest, count, *_) = summary.metrics["words"], summary.labels[0]
    baseline = {f"always answering {commonest}": count / words}
    kind = "words of held-out folds" if summary.folds else "words"
    standing = BaselineComparison(
        "agreement with the labels", int(words), kind, summary.metrics["label_accuracy"], baseline
    )
    line = (
        f"Only a review can tell how many of the {summary.metrics['candidates']:,} candidates are errors. "
        f"To review them, open {redact(out).rstrip('/')}/report.html"
    )
    warning = f"{words:,} words are too few to learn from. Audit them with a --model of a larger treebank."
    agreement, flagged = summary.metrics["label_accuracy"], summary.metrics["flag_rate"]
    alarm = (
        f"The model fits this corpus too badly to find its errors: it disagrees with {1 - agreement:.0%} of "
        f"the labels, and flags {flagged:.0%} of the words."
    )
    return Conclusion(
        [standing],
        [origin, line],
        [warning] if summary.folds and words < _FEW_WORDS else [],
        alarm=alarm if agreement < _LEAST_AGREEMENT or flagged > _MOST_FLAGGED else "",
    )


def describe_origin(reference: str, is_trained_here: bool) -> str:
    """Return a sentence for the report that says which model, and which version, scored the words."""
    return f"Scored by {'the cross-validation of ' * is_trained_here}{shown_name(reference)}."


def audit_report(
    summary: Summary, treebank: Treebank, predicted: int | None, out: str, origin: str
) -> Report:
    """Build the audit's report: malformed sentences, accuracy by fold, and the likeliest errors.

    `predicted` is the number of words for which the user gave `--predictions`, or None.
    """
    rows = [
        [
            f"{row['file']}:{row['line']}",
            row["form"],
            row["kind"],
            row["annotated"],
            row["suggested"],
            f"{row['score']:.3f}",
        ]
        for row in summary.worst
    ]
    title = f"The worst of {summary.metrics['candidates']:,} candidates"
    note = f"The predictions cover {predicted:,} of {treebank.words.count:,} words." if predicted else ""
    worst = Table(title, ["Place", "Word", "Kind", "Annotated", "Suggested", "Score"], rows, note, range(5))
    return Report(
        "Treebank audit",
        [*problem_tables(treebank, 10), fold_table(summary), worst],
        details=[label_table(summary)],
        metrics=summary.metrics,
        conclusion=_conclusion(summary, out, origin),
    )
