"""From a document's phrases and their signals to its keyphrases."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from silversmith.models.phrases import occurrences, phrase_key
from silversmith.models.spans import Span

# Chosen on SciERC's and SemEval's training sets and Inspec's dev set.
WEIGHTS = {"relevance": 0.2, "similarity": 1.0, "idf": 0.5, "frequency": 0.25}


@dataclass(frozen=True)
class Keyphrase:
    text: str
    score: float
    topic: str
    spans: list[Span]


@dataclass(frozen=True)
class Analysis:
    """A document's distinct phrases. `gains` is l_CLS - l_i for each of them and each of its `topics`."""

    text: str
    topics: list[str]
    spans: list[list[Span]]
    gains: np.ndarray
    similarity: np.ndarray
    idf: np.ndarray

    def keyphrases(self, numbers: Sequence[int], scores: np.ndarray, topics: np.ndarray) -> list[Keyphrase]:
        """Some of the phrases, each with every place where it occurs, except inside another of them."""
        names = {number: " ".join(self.text[slice(*self.spans[number][0])].split()) for number in numbers}
        places = {phrase_key(names[number]): list(self.spans[number]) for number in numbers}
        # The WHO is not every "who".
        acronyms = {phrase_key(name) for name in names.values() if name.isupper() and " " not in name}
        taken = bytearray(len(self.text))
        for start, end in (span for spans in places.values() for span in spans):
            taken[start:end] = b"\1" * (end - start)
        for key, (start, end) in occurrences(self.text, places):
            if not any(taken[start:end]) and (key not in acronyms or self.text[start:end][:2].isupper()):
                places[key].append((start, end))
        return [
            Keyphrase(name, float(scores[n]), self.topics[topics[n]], sorted(places[phrase_key(name)]))
            for n, name in names.items()
        ]


@dataclass(frozen=True)
class Ranker:
    """A phrase's sum is `offset` plus its weighted signals. It is selected if that exceeds `threshold`."""

    relevance: str
    weights: dict[str, float]
    offset: float = 0.0
    threshold: float = 0.0
    at_least: int = 0

    def _gains(self, analysis: Analysis) -> np.ndarray:
        return analysis.gains if self.relevance == "document-minus-phrase" else -analysis.gains

    def signals(self, analysis: Analysis) -> dict[str, np.ndarray]:
        return {
            "relevance": self._gains(analysis).max(1),
            "similarity": analysis.similarity,
            "idf": np.log1p(analysis.idf),
            "frequency": np.log([len(spans) for spans in analysis.spans]),
        }

    def sums(self, analysis: Analysis) -> np.ndarray:
        signals = self.signals(analysis)
        return self.offset + np.sum([weight * signals[name] for name, weight in self.weights.items()], axis=0)

    def calibrated(self, analyses: Sequence[Analysis], keep: float | None) -> "Ranker":
        """Weights for standardised signals, and a threshold that keeps this share of the phrases.

        With no share, the signals stay as they are and any positive sum is selected, as in the paper.
        """
        if keep is None:
            return self
        each = [self.signals(analysis) for analysis in analyses]
        values = {name: np.concatenate([signals[name] for signals in each]) for name in self.weights}
        weights = {name: float(weight / (values[name].std() or 1)) for name, weight in self.weights.items()}
        sums = np.sum([weights[name] * values[name] for name in weights], axis=0)
        threshold = np.quantile(sums, 1 - keep) - sums.mean() if keep < 1 else -1e9
        return replace(
            self, weights=weights, offset=-float(sums.mean()), threshold=float(threshold), at_least=1
        )

    def select(self, analysis: Analysis, top_k: int | None = None) -> list[Keyphrase]:
        sums = self.sums(analysis)
        count = top_k or max(int((sums > self.threshold).sum()), self.at_least)
        best = np.argsort(-sums, kind="stable")[:count].tolist()
        return analysis.keyphrases(best, expit(sums), self._gains(analysis).argmax(1))
