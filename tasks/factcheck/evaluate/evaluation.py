"""Measure a checker on labelled claims, beside its baselines."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from sklearn.metrics import brier_score_loss

from silversmith.infra.engine import Row
from silversmith.models.factcheck.checker import Checker
from silversmith.models.factcheck.inputs import Pair
from silversmith.models.factcheck.scoring.weights import Weighting
from silversmith.models.factcheck.verdicts import CORRECT, INCORRECT, Assessment, Verdict, verdict_of
from silversmith.models.text.spans import overlaps
from silversmith.tasks.factcheck.data.pairs import Labelled
from silversmith.tasks.factcheck.evaluate import baselines
from silversmith.tasks.factcheck.evaluate.metrics import best_threshold, measure, point_measures, ranked_right
from silversmith.tasks.factcheck.train.logistic_regression import calibrated, calibrated_on_labels

Progress = Callable[[float], None] | None
Calibration = Callable[..., Weighting] | None
Figures = dict[str, float]

_EXAMPLES_OF_A_KIND = 3
_LENGTHS = {"1": 1, "2–4": 4, "5–8": 8, "9 or more": float("inf")}


@dataclass(frozen=True)
class Evaluation:
    """The figures of the checker and of each baseline, each with its `threshold`. `baseline` is by bigrams.

    `groups` has the like for each value of a column, and `lengths` the consistent claims and the share of
    them that passed, by their number of sentences. `start_card` would register the untrained start.
    """

    claims: int
    inconsistent: int
    model: Figures
    baseline: Figures
    new_words: Figures
    start: Figures | None
    groups: dict[str, dict[str, Any]]
    lengths: dict[str, Figures]
    examples: list[Row]
    start_card: dict[str, Any]

    @property
    def lost_to_start(self) -> bool:
        return bool(self.start and self.start["auc"] > self.model["auc"])

    def figures(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("examples", "start_card")}


def assess_rows(
    checker: Checker, rows: Sequence[Row], progress: Progress = None
) -> list[tuple[Pair, list[Assessment]]]:
    assessed = []
    for one in checker.assess(map(Pair.unchecked, rows)):
        assessed.append(one)
        if progress and len(assessed) % 64 == 1:
            progress(len(assessed) / len(rows))
    return assessed


def verdicts_on(
    checker: Checker, rows: Sequence[Row], tune: bool, calibrate: Calibration, progress: Progress = None
) -> list[Verdict]:
    """The checker is changed: `calibrate` refits its scores to the rows' labels, and `tune` its threshold."""
    assessed, truth = assess_rows(checker, rows, progress), [row["label"] for row in rows]

    def verdicts() -> list[Verdict]:
        return [verdict_of(pair, found, checker.scoring, checker.threshold) for pair, found in assessed]

    if calibrate:
        claims = [[one.signals for one in found if one.signals] for _, found in assessed]
        checker.scoring = calibrate(checker.scoring, claims, truth)
    if tune:
        checker.threshold = best_threshold(truth, [verdict.score for verdict in verdicts()])
    return verdicts()


def _span_figures(rows: Sequence[Row], verdicts: Sequence[Verdict]) -> Figures:
    """How often each span overlaps a true one. An error that is not flagged at all counts as a miss."""
    figures = {}
    for name in ("error_span", "evidence_span"):
        truths = (row.get(f"{name}s") or list(filter(None, [row.get(name)])) for row in rows)
        pairs = [
            (true, getattr(verdict, name)) for true, verdict in zip(truths, verdicts, strict=True) if true
        ]
        if any(found for _, found in pairs):
            hits = [bool(found) and any(overlaps(span, found) for span in true) for true, found in pairs]
            figures[f"{name}_overlap"] = float(np.mean(hits))
    return figures


def _pass_rates(rows: Sequence[Row], verdicts: Sequence[Verdict]) -> dict[str, Figures]:
    passed = defaultdict(list)
    for row, verdict in zip(rows, verdicts, strict=True):
        if row["label"] and (length := sum(not sentence.skipped for sentence in verdict.sentences)):
            passed[next(name for name, most in _LENGTHS.items() if length <= most)].append(
                verdict.label == CORRECT
            )
    return {
        name: {"claims": len(passed[name]), "passed": float(np.mean(passed[name]))}
        for name in _LENGTHS
        if name in passed
    }


def _groups(rows: Sequence[Row], scored: dict[str, tuple[list[float], float]]) -> dict[str, dict[str, Any]]:
    members = defaultdict(list)
    for number, row in enumerate(rows):
        if "group" in row:
            members[row["group"]].append(number)
    groups = {}
    for group, numbers in sorted(members.items()):
        truth = [rows[number]["label"] for number in numbers]
        groups[group] = {"claims": len(truth), "inconsistent": truth.count(False)} | {
            name: point_measures(truth, [scores[number] for number in numbers], cut)
            for name, (scores, cut) in scored.items()
        }
    return groups


def _examples(rows: Sequence[Row], verdicts: Sequence[Verdict]) -> list[Row]:
    """A few each of errors caught, errors missed, false alarms and true claims passed."""
    chosen: list[Row] = []
    for truth, label in ((False, INCORRECT), (False, CORRECT), (True, INCORRECT), (True, CORRECT)):
        like = [
            (row, one)
            for row, one in zip(rows, verdicts, strict=True)
            if (row["label"], one.label) == (truth, label)
        ]
        for row, verdict in like[:: max(len(like) // _EXAMPLES_OF_A_KIND, 1)][:_EXAMPLES_OF_A_KIND]:
            truly = CORRECT if truth else INCORRECT
            given = {name: row.get(name) for name in ("text", "claim", "question")}
            chosen.append({**given, "truth": truly, **asdict(verdict)})
    return chosen


def evaluate(
    checker: Checker,
    labelled: Labelled,
    tune: bool = False,
    calibrate: bool = False,
    progress: Progress = None,
    start: bool = True,
) -> Evaluation:
    """With `tune` or `calibrate`, the checker is first fitted to these claims.

    The baselines that a model stores no threshold for get the best one for these claims.
    """
    rows, truth = labelled.rows, [row["label"] for row in labelled.rows]
    untrained, report = checker.untrained() if start else None, progress or (lambda share: None)
    passes = 2 if untrained else 1
    calibration = calibrated_on_labels if calibrate else None
    verdicts = verdicts_on(checker, rows, tune, calibration, lambda share: report(share / passes))
    pairs = list(map(Pair.unchecked, rows))
    overlap, new_words = list(map(baselines.bigrams, pairs)), list(map(baselines.new_words, pairs))
    if tune:
        checker.baseline_threshold = best_threshold(truth, overlap)
    scored = {
        "model": ([verdict.score for verdict in verdicts], checker.threshold),
        "baseline": (overlap, checker.baseline_threshold),
        "new_words": (new_words, best_threshold(truth, new_words)),
    }
    if untrained:
        its = verdicts_on(untrained, rows, True, calibrated, lambda share: report((1 + share) / passes))
        scored["start"] = [verdict.score for verdict in its], untrained.threshold
        untrained.baseline_threshold = checker.baseline_threshold
    figures = {
        name: measure(truth, scores, cut)
        | {"threshold": cut}
        | (ranked_right(scores[::2], scores[1::2]) if labelled.paired else {})
        for name, (scores, cut) in scored.items()
    }
    brier = {"brier": float(brier_score_loss(truth, scored["model"][0]))}
    return Evaluation(
        len(rows),
        truth.count(False),
        figures["model"] | brier | _span_figures(rows, verdicts),
        figures["baseline"],
        figures["new_words"],
        figures.get("start"),
        _groups(rows, scored),
        _pass_rates(rows, verdicts),
        _examples(rows, verdicts),
        untrained.card_fields() | {"untrained": True} if untrained else {},
    )
