"""An audit's summary as tables."""

from typing import Any

from silversmith.tasks.common.reporting.reports import Report, Table, percent
from silversmith.tasks.treebank.statistics import Summary


def fold_table(summary: Summary) -> Table:
    metrics = summary.metrics
    rows = [
        [name, f"{metrics[f'{prefix}words']:,}"]
        + [
            percent(metrics[prefix + n]) if prefix + n in metrics else "–"
            for n in ("label_accuracy", "head_accuracy", "flag_rate")
        ]
        for name, prefix in [*((str(fold), f"fold_{fold}_") for fold in summary.folds), ("all", "")]
    ]
    note = (
        f"KL divergence between the normalised flag rates of the labels in {metrics['sample_sentences']} "
        "random "
        f"sentences and in the whole: {metrics['kl_sample_to_whole']:.3f}, "
        f"and {metrics['kl_whole_to_sample']:.3f} "
        "the other way."
    )
    return Table(
        "Agreement with the annotation", ["Fold", "Words", "Labels %", "Heads %", "Flagged %"], rows, note
    )


def label_table(summary: Summary) -> Table:
    rows = [
        [label, f"{size:,}", f"{flags:,}", percent(flags / size), percent(rate)]
        for label, size, flags, rate in summary.labels
    ]
    return Table("Flags by label", ["Label", "Words", "Flags", "Flagged %", "In the sample %"], rows)


def broken_table(broken: list[dict[str, Any]], most: int) -> list[Table]:
    rows = [[row["file"], str(row["line"]), row["sent_id"], row["cause"]] for row in broken[:most]]
    note = f"All {len(broken):,} are listed in broken.jsonl."
    return [
        Table("Broken sentences, not audited", ["File", "Line", "Sentence", "Cause"], rows, note, (0, 2, 3))
    ] * bool(broken)


def audit_report(summary: Summary, broken: list[dict[str, Any]]) -> Report:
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
    worst = Table(title, ["Place", "Word", "Kind", "Annotated", "Suggested", "Score"], rows, words=range(5))
    return Report(
        "Treebank audit",
        [*broken_table(broken, 10), fold_table(summary), worst],
        details=[label_table(summary)],
        metrics=summary.metrics,
    )
