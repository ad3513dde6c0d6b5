"""An audit's summary as tables."""

from dataclasses import replace

from silversmith.infra.urls import redact
from silversmith.tasks.common.registry.names import shown_name
from silversmith.tasks.common.reports.conclusions import Conclusion, Standing
from silversmith.tasks.common.reports.report import Report, Table, percent
from silversmith.tasks.treebank.data.treebanks import Treebank
from silversmith.tasks.treebank.evaluate.statistics import Summary

_FEW_WORDS = 5000
_SHARES = {
    "label_accuracy": "Labels %",
    "head_accuracy": "Heads %",
    "parser_head_accuracy": "Parser's heads %",
    "flag_rate": "Flagged %",
}


def fold_table(summary: Summary) -> Table:
    metrics = summary.metrics
    shares = {name: title for name, title in _SHARES.items() if name in metrics}
    rows = [
        [name, f"{metrics[f'{prefix}words']:,}"]
        + [percent(metrics[prefix + share]) if prefix + share in metrics else "–" for share in shares]
        for name, prefix in [*((str(fold), f"fold_{fold}_") for fold in summary.folds), ("all", "")]
    ]
    note = (
        f"KL divergence between the normalised flag rates of the labels in {metrics['sample_sentences']} "
        "random "
        f"sentences and in the whole: {metrics['kl_sample_to_whole']:.3f}, "
        f"and {metrics['kl_whole_to_sample']:.3f} "
        "the other way."
    )
    return Table("Agreement with the annotation", ["Fold", "Words", *shares.values()], rows, note)


def label_table(summary: Summary) -> Table:
    rows = [
        [label, f"{size:,}", f"{flags:,}", percent(flags / size), percent(rate)]
        for label, size, flags, rate in summary.labels
    ]
    return Table("Flags by label", ["Label", "Words", "Flags", "Flagged %", "In the sample %"], rows)


def trouble_tables(treebank: Treebank, most: int) -> list[Table]:
    kinds = [
        ("Broken sentences, not audited", "broken.jsonl", treebank.broken),
        ("Audited, but worth a look", "warnings.jsonl", treebank.warnings),
    ]
    return [
        Table(
            title,
            ["File", "Line", "Sentence", "Cause"],
            [[row["file"], str(row["line"]), row["sent_id"], row["cause"]] for row in rows[:most]],
            f"All {len(rows):,} are listed in {name}." if len(rows) > most else "",
            (0, 2, 3),
        )
        for title, name, rows in kinds
        if rows
    ]


def _conclusion(summary: Summary, out: str) -> Conclusion:
    """Boosters have no untrained start but the commonest label."""
    words, (commonest, count, *_) = summary.metrics["words"], summary.labels[0]
    baseline = {f"always answering {commonest}": count / words}
    kind = "words of held-back folds" if summary.folds else "words"
    standing = Standing(
        "agreement with the labels", int(words), kind, summary.metrics["label_accuracy"], baseline
    )
    line = (
        f"Only a review can tell how many of the {summary.metrics['candidates']:,} candidates are errors. "
        f"To review them, open {redact(out).rstrip('/')}/report.html"
    )
    warning = f"{words:,} words are too few to learn from. Audit them with a --model of a larger treebank."
    return Conclusion([standing], [line], [warning] if summary.folds and words < _FEW_WORDS else [])


def origin(reference: str, is_trained_here: bool) -> str:
    """A sentence that names an audit's model: a registered version, or an exported folder."""
    return f"Scored by {'the cross-validation of ' * is_trained_here}{shown_name(reference)}."


def with_origin(report: Report, origin: str) -> Report:
    return replace(report, conclusion=replace(report.conclusion, lines=[origin, *report.conclusion.lines]))


def audit_report(summary: Summary, treebank: Treebank, predicted: int | None, out: str) -> Report:
    """`predicted` is the number of words that the user's predictions cover."""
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
        [*trouble_tables(treebank, 10), fold_table(summary), worst],
        details=[label_table(summary)],
        metrics=summary.metrics,
        conclusion=_conclusion(summary, out),
    )
