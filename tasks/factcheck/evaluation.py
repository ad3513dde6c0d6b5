"""Measure a checker on labelled claims, beside the bigram baseline."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass

from silversmith.infra.engine import Row
from silversmith.models.factcheck.checker import Checker, Verdict, relaxed
from silversmith.models.factcheck.evidence import bigram_overlap
from silversmith.models.spans import overlaps
from silversmith.tasks.factcheck.metrics import best_threshold, measure, ranked_right
from silversmith.tasks.factcheck.pairs import Labelled

_CHUNK = 128
_EXAMPLES_OF_A_KIND = 3


@dataclass(frozen=True)
class Evaluation:
    """The checker's figures and the baseline's by name, each with its `threshold`."""

    claims: int
    inconsistent: int
    model: dict[str, float]
    baseline: dict[str, float]
    examples: list[Row]

    def thresholds(self) -> dict[str, float]:
        """As a model's card has them."""
        return {"threshold": self.model["threshold"], "baseline_threshold": self.baseline["threshold"]}


def check_rows(
    checker: Checker, rows: Sequence[Row], progress: Callable[[float], None] | None = None
) -> list[Verdict]:
    verdicts: list[Verdict] = []
    for start in range(0, len(rows), _CHUNK):
        verdicts += checker.check_many((row["text"], row["claim"]) for row in rows[start : start + _CHUNK])
        if progress:
            progress(len(verdicts) / len(rows))
    return verdicts


def result_rows(checker: Checker, pairs: Sequence[Row]) -> list[Row]:
    verdicts = check_rows(checker, pairs)
    return [
        {"id": p["id"], "claim": p["claim"], **asdict(one)} for p, one in zip(pairs, verdicts, strict=True)
    ]


def _pointer_metrics(rows: Sequence[Row], verdicts: Sequence[Verdict]) -> dict[str, float]:
    """How often each span overlaps the true one. An error that is not flagged at all counts as a miss."""
    metrics = {}
    for name in ("error_span", "evidence_span"):
        pairs = [
            (row[name], getattr(verdict, name))
            for row, verdict in zip(rows, verdicts, strict=True)
            if row.get(name)
        ]
        if any(found for _, found in pairs):
            metrics[f"{name}_overlap"] = sum(
                bool(found and overlaps(true, found)) for true, found in pairs
            ) / len(pairs)
    return metrics


def _examples(checker: Checker, rows: Sequence[Row], verdicts: Sequence[Verdict]) -> list[Row]:
    """A few each of errors caught, errors missed, false alarms and true claims passed."""
    chosen: list[Row] = []
    for truth, passed in ((False, False), (False, True), (True, False), (True, True)):
        like = [
            (row, verdict)
            for row, verdict in zip(rows, verdicts, strict=True)
            if row["label"] == truth and (verdict.score >= checker.threshold) == passed
        ]
        for row, verdict in like[:: max(len(like) // _EXAMPLES_OF_A_KIND, 1)][:_EXAMPLES_OF_A_KIND]:
            truly = "CORRECT" if truth else "INCORRECT"
            chosen.append({"text": row["text"], "claim": row["claim"], "truth": truly, **asdict(verdict)})
    return chosen


def evaluate(
    checker: Checker, labelled: Labelled, tune: bool = False, progress: Callable[[float], None] | None = None
) -> Evaluation:
    """With `tune`, the checker's two thresholds are first set to the best for these claims."""
    rows, truth = labelled.rows, [row["label"] for row in labelled.rows]
    if tune:
        checker.threshold = float("inf")  # Every claim then gets an error span, to keep or drop below.
    verdicts = check_rows(checker, rows, progress)
    scores = [verdict.score for verdict in verdicts]
    baseline = [bigram_overlap(row["text"], row["claim"]) for row in rows]
    if tune:
        checker.threshold = best_threshold(truth, scores)
        checker.baseline_threshold = best_threshold(truth, baseline)
        verdicts = [relaxed(verdict, checker.threshold) for verdict in verdicts]

    def figures(values: list[float], threshold: float) -> dict[str, float]:
        ranked = ranked_right(values[::2], values[1::2]) if labelled.paired else {}
        return measure(truth, values, threshold) | {"threshold": threshold} | ranked

    return Evaluation(
        len(rows),
        truth.count(False),
        figures(scores, checker.threshold) | _pointer_metrics(rows, verdicts),
        figures(baseline, checker.baseline_threshold),
        _examples(checker, rows, verdicts),
    )
