"""Measure a checker on labelled claims, beside its baselines."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from statistics import fmean
from typing import Any

import numpy as np
from sklearn.metrics import brier_score_loss

from silversmith.infra.engine import Row
from silversmith.models.factcheck.checker import Checker
from silversmith.models.factcheck.inputs import Pair
from silversmith.models.factcheck.scoring.weights import ScoreWeights
from silversmith.models.factcheck.verdicts import CORRECT, INCORRECT, Assessment, Verdict, make_verdict
from silversmith.models.text.spans import overlaps
from silversmith.tasks.factcheck.data.pairs import Labelled
from silversmith.tasks.factcheck.evaluate import baselines
from silversmith.tasks.factcheck.evaluate.metrics import best_threshold, measure, point_measures, ranked_right
from silversmith.tasks.factcheck.train.logistic_regression import calibrate_on_labels, platt_scale

Progress = Callable[[float], None] | None
Calibration = Callable[..., ScoreWeights] | None
Figures = dict[str, float]
Assessed = list[tuple[Pair, list[Assessment]]]

_EXAMPLES_PER_OUTCOME = 3
# Results are also reported by the length of the claim. This maps the name of each length bucket to its
# maximum number of sentences.
_LENGTHS = {"1": 1, "2–4": 4, "5–8": 8, "9 or more": float("inf")}


@dataclass(frozen=True)
class Evaluation:
    """The figures of a checker and its baselines on one set of labelled claims.

    Attributes:
        claims: The number of claims.
        inconsistent: The number of claims labelled INCORRECT.
        model: The checker's metrics by name, including its `threshold`.
        baseline: The metrics of the bigram-overlap baseline.
        new_words: The metrics of the baseline that counts the words which the source lacks.
        start: The metrics of the pretrained model before training, if its weights were saved.
        groups: The figures for each value of the column that --by names.
        lengths: By number of sentences, the number of consistent claims and the share of them that passed.
        examples: A few right and wrong verdicts, for the report.
        pretrained_card: The model metadata to register if the pretrained model beats the trained checker.
        scores: The checker's score for each claim, in order.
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
    pretrained_card: dict[str, Any]
    scores: list[float] = field(default_factory=list)

    @property
    def is_worse_than_pretrained(self) -> bool:
        """Return whether the pretrained model has a higher ROC-AUC than the trained checker."""
        return bool(self.start and self.start["auc"] > self.model["auc"])

    def figures(self) -> dict[str, Any]:
        """Return the metrics that `evaluate --json` prints, without sample verdicts or per-claim scores."""
        internal = ("examples", "pretrained_card", "scores")
        return {name: value for name, value in vars(self).items() if name not in internal}


def assess_rows(checker: Checker, rows: Sequence[Row], progress: Progress = None) -> Assessed:
    """Run the checker's network on rows that each hold a source and a claim.

    Return each row as a `Pair`, with the network's unscored results for each sentence of the claim.
    `progress` is called now and then with the fraction of the rows done.
    """
    assessed = []
    for pair_and_sentences in checker.assess(map(Pair.unchecked, rows)):
        assessed.append(pair_and_sentences)
        if progress and len(assessed) % 64 == 1:
            progress(len(assessed) / len(rows))
    return assessed


def _as_pretrained(assessed: Assessed) -> Assessed:
    """Turn a tagger's assessments into those of the frozen NLI model under it, which need not run again."""

    def untagged(found: Assessment) -> Assessment:
        return replace(
            found, features=found.features and {**found.features, "network": found.features["entailment"]}
        )

    return [(pair, list(map(untagged, sentences))) for pair, sentences in assessed]


def _fit_and_judge(
    checker: Checker, assessed: Assessed, rows: Sequence[Row], tune: bool, calibrate: Calibration
) -> list[Verdict]:
    """Return the checker's verdicts on assessed claims, optionally after fitting the checker to their labels.

    `calibrate` is an optional function that refits the mapping from log-odds to probabilities. If `tune` is
    true, the threshold is set to maximise balanced accuracy. Both options modify `checker` in place.
    """
    truth = [row["label"] for row in rows]

    def verdicts() -> list[Verdict]:
        return [make_verdict(pair, found, checker.scoring, checker.threshold) for pair, found in assessed]

    if calibrate:
        claims = [[sentence.features for sentence in found if sentence.features] for _, found in assessed]
        checker.scoring = calibrate(checker.scoring, claims, truth)
    if tune and calibrate and any("prior" in row for row in rows):
        # Labels from a review page need not be a random sample, so their own best threshold can be far off.
        # For calibrated scores, the best one is the share of consistent claims.
        checker.threshold = fmean(row["prior" if "prior" in row else "label"] for row in rows)
    elif tune:
        checker.threshold = best_threshold(truth, [verdict.score for verdict in verdicts()])
    return verdicts()


def _span_figures(rows: Sequence[Row], verdicts: Sequence[Verdict]) -> Figures:
    """Return how often the predicted error and evidence spans overlap the labelled spans.

    An error that the checker did not flag at all counts as a miss.
    """
    figures = {}
    for name in ("error_span", "evidence_span"):
        truths = (row.get(f"{name}s") or list(filter(None, [row.get(name)])) for row in rows)
        pairs = [
            (true, getattr(verdict, name)) for true, verdict in zip(truths, verdicts, strict=True) if true
        ]
        if any(found for _, found in pairs):
            hits = [bool(found) and any(overlaps(span, found) for span in true) for true, found in pairs]
            figures[f"{name}_overlap"] = float(np.mean(hits))
    return figures | _character_f1(rows, verdicts)


def _character_f1(rows: Sequence[Row], verdicts: Sequence[Verdict]) -> Figures:
    """Return the F1 of the characters marked as wrong, over all the claims, if some have labelled spans."""
    shared = total = 0
    for row, verdict in zip(rows, verdicts, strict=True):
        true = {at for span in row.get("error_spans") or () for at in range(*span)}
        found = {at for error in verdict.errors for at in range(*error.span)}
        # A false claim with no labelled span says nothing about where its error is.
        if true or row["label"]:
            shared, total = shared + len(true & found), total + len(true) + len(found)
    return {"span_f1": 2 * shared / total} if any(row.get("error_spans") for row in rows) else {}


def _pass_rates(rows: Sequence[Row], verdicts: Sequence[Verdict]) -> dict[str, Figures]:
    """Return how often true claims are judged CORRECT, broken down by their number of sentences.

    An item looks like `"2–4": {"claims": 50, "passed": 0.9}`.
    """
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
    """Compute the metrics separately for each value in the claims' "group" column.

    `scored` maps a system's name (the checker or a baseline) to the pair (scores, threshold).
    """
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
    """Pick a few verdicts to show in the report, from each cell of the confusion matrix."""
    chosen: list[Row] = []
    for truth, label in ((False, INCORRECT), (False, CORRECT), (True, INCORRECT), (True, CORRECT)):
        like = [
            (row, verdict)
            for row, verdict in zip(rows, verdicts, strict=True)
            if (row["label"], verdict.label) == (truth, label)
        ]
        for row, verdict in like[:: max(len(like) // _EXAMPLES_PER_OUTCOME, 1)][:_EXAMPLES_PER_OUTCOME]:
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
    """Measure a checker on labelled claims, beside the two lexical baselines and the pretrained model.

    The pretrained model and the baseline that counts new words have no saved threshold. Each is given the
    threshold that works best on these claims.

    Args:
        checker: The checker, which `tune` and `calibrate` change in place.
        labelled: The claims.
        tune: Whether to first choose the thresholds of the checker and the bigram baseline on these claims.
        calibrate: Whether to first calibrate the checker's score on these claims.
        progress: A function that is told the share of the work done.
        start: Whether to measure the pretrained model too, which doubles the time unless it stayed frozen.
    """
    rows, truth = labelled.rows, [row["label"] for row in labelled.rows]
    pretrained, report = checker.zero_shot() if start else None, progress or (lambda share: None)
    passes = 2 if pretrained and checker.pretrained_weights else 1
    calibration = calibrate_on_labels if calibrate else None
    assessed = assess_rows(checker, rows, lambda share: report(share / passes))
    verdicts = _fit_and_judge(checker, assessed, rows, tune, calibration)
    pairs = list(map(Pair.unchecked, rows))
    overlap, new_words = list(map(baselines.bigrams, pairs)), list(map(baselines.new_words, pairs))
    if tune:
        checker.baseline_threshold = best_threshold(truth, overlap)
    scored = {
        "model": ([verdict.score for verdict in verdicts], checker.threshold),
        "baseline": (overlap, checker.baseline_threshold),
        "new_words": (new_words, best_threshold(truth, new_words)),
    }
    if pretrained:
        assessed = (
            _as_pretrained(assessed)
            if passes == 1
            else assess_rows(pretrained, rows, lambda share: report((1 + share) / 2))
        )
        zero_shot = _fit_and_judge(pretrained, assessed, rows, True, platt_scale)
        scored["start"] = [verdict.score for verdict in zero_shot], pretrained.threshold
        pretrained.baseline_threshold = checker.baseline_threshold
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
        pretrained.card_fields() | {"untrained": True} if pretrained else {},
        scored["model"][0],
    )
