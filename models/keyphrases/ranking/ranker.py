"""From a document's phrases and their signals to its keyphrases."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import expit

from silversmith.models.text.spans import Span

Weights = dict[str, float]

_BELOW_ANY_SUM = -1e9
# A flag that is rare in the corpus must not outweigh all else where it is common.
_LEAST_SPREAD_OF_A_FLAG = 0.25


@dataclass(frozen=True)
class Keyphrase:
    text: str
    score: float
    topic: str
    spans: list[Span]
    abbreviation: str | None = None


@dataclass(frozen=True)
class ExtractedPhrases:
    """A text's keyphrases. One that is `not_english` has none."""

    keyphrases: list[Keyphrase]
    not_english: bool


@dataclass(frozen=True)
class CandidatePhrase:
    """`mentions` are where it is a candidate, and `occurrences` also where it is only a part of one."""

    name: str
    mentions: list[Span]
    occurrences: list[Span]
    abbreviation: str | None = None


@dataclass(frozen=True)
class Analysis:
    """A document's distinct phrases. `gains` is l_CLS - l_i for each of them and each of its `topics`.

    With `spans_nest`, a phrase's further places may lie inside those of another, as in format 1.
    """

    topics: list[str]
    phrases: list[CandidatePhrase]
    gains: np.ndarray
    signals: dict[str, np.ndarray]
    spans_nest: bool = False
    not_english: bool = False

    def _places(self, phrases: Sequence[CandidatePhrase]) -> list[list[Span]]:
        """Every place where each phrase occurs, except inside another of them."""
        places = [list(phrase.mentions) for phrase in phrases]
        taken = {at for spans in places for span in spans for at in range(*span)}
        further = [(number, span) for number, phrase in enumerate(phrases) for span in phrase.occurrences]
        for number, span in sorted(further, key=lambda one: one[1][0] - one[1][1]):
            if taken.isdisjoint(range(*span)):
                places[number].append(span)
                taken.update(() if self.spans_nest else range(*span))
        return list(map(sorted, places))

    def keyphrases(self, numbers: Sequence[int], scores: np.ndarray, topics: np.ndarray) -> list[Keyphrase]:
        phrases = [self.phrases[number] for number in numbers]
        return [
            Keyphrase(
                " ".join(one.name.split()), float(scores[n]), self.topics[topics[n]], spans, one.abbreviation
            )
            for n, one, spans in zip(numbers, phrases, self._places(phrases), strict=True)
        ]


def weighted(signals: Mapping[str, np.ndarray], weights: Weights) -> np.ndarray:
    return np.sum([weight * signals[name] for name, weight in weights.items()], axis=0)


def spread(values: np.ndarray) -> float:
    """What a signal is divided by before it is weighted."""
    is_flag = np.isin(values, (0, 1)).all()
    return float(max(values.std(), _LEAST_SPREAD_OF_A_FLAG * is_flag) or 1)


def _threshold(sums: np.ndarray, keep: float | None) -> float:
    if keep is None:
        return 0.0
    return float(np.quantile(sums, 1 - keep)) if keep < 1 else _BELOW_ANY_SUM


@dataclass(frozen=True)
class Ranker:
    """A phrase's sum is `offset` plus its weighted signals. It is selected if that exceeds `threshold`.

    The sum also ranks the phrases, unless there are weights for their `order`. Then those rank the selected
    phrases, and after them the rest. The best `at_least` are always selected.
    """

    relevance: str
    weights: Weights
    offset: float = 0.0
    threshold: float = 0.0
    at_least: int = 0
    order: Weights = field(default_factory=dict)
    order_offset: float = 0.0

    def signed(self, gains: np.ndarray) -> np.ndarray:
        return gains if self.relevance == "document-minus-phrase" else -gains

    def signals(self, analysis: Analysis) -> dict[str, np.ndarray]:
        return {**analysis.signals, "relevance": self.signed(analysis.gains).max(1)}

    def sums(self, analysis: Analysis) -> np.ndarray:
        if not analysis.phrases:
            return np.zeros(0)
        return self.offset + weighted(self.signals(analysis), self.weights)

    def calibrated(self, analyses: Sequence[Analysis], keep: float | None) -> "Ranker":
        """Weights for standardised signals, and a threshold that keeps this share of the phrases.

        With no share, a sum above the mean is selected. One set of weights is then left as it is, and
        selects any positive sum, as in the paper.
        """
        each = [self.signals(analysis) for analysis in analyses if analysis.phrases]
        if not each or (keep is None and not self.order):
            return self
        values = {name: np.concatenate([one[name] for one in each]) for name in self.weights | self.order}
        weights, order = (
            {name: weight / spread(values[name]) for name, weight in some.items()}
            for some in (self.weights, self.order)
        )
        sums, ranks = weighted(values, weights), weighted(values, order)
        scale = float(ranks.std()) or 1
        return replace(
            self,
            weights=weights,
            offset=-float(sums.mean()),
            threshold=_threshold(sums - sums.mean(), keep),
            at_least=self.at_least or 1,
            order={name: weight / scale for name, weight in order.items()},
            order_offset=-float(ranks.mean()) / scale,
        )

    def select(self, analysis: Analysis, top_k: int | None = None) -> list[Keyphrase]:
        if not analysis.phrases:
            return []
        sums = self.sums(analysis)
        is_selected, scores = sums > self.threshold, expit(sums)
        if self.order:
            importance = self.order_offset + weighted(self.signals(analysis), self.order)
            is_selected[np.argsort(-importance, kind="stable")[: self.at_least]] = True
            scores = (is_selected + expit(importance)) / 2
        count = top_k or max(int(is_selected.sum()), self.at_least)
        best = np.argsort(-(scores if self.order else sums), kind="stable")[:count].tolist()
        return analysis.keyphrases(best, scores, self.signed(analysis.gains).argmax(1))
