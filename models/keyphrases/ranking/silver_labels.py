"""Learn from a corpus what its keyphrases are like, by labels that its own documents give."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from silversmith.models.keyphrases.ranking.features import Columns, Description, matrix

LABELS = ("likeness", "repetition", "abbreviation", "recurrence", "opening", "rarity")

_PENALTY = 15.0


def silver_labels(phrases: Description, likeness: np.ndarray) -> np.ndarray:
    """A column for each of `LABELS`. `likeness` is a transformer's, of each phrase to its document."""
    wording, use = phrases.wording, phrases.use
    recurs = use["occurrences"] > 0
    labels = {
        "likeness": likeness,
        "repetition": use["word repeats"],
        "abbreviation": use["abbreviated"],
        "recurrence": recurs * (1 - wording["one word"]),
        "opening": recurs * use["in opening"],
        "rarity": recurs * -wording["commonness"],
    }
    return matrix({name: labels[name] for name in LABELS})


def _inputs(phrases: Description) -> np.ndarray:
    """The columns of the phrase's use come first, then those of its wording, then its vectors."""
    return np.hstack(
        [matrix(phrases.use, phrases.wording), phrases.vectors.reshape(len(phrases.vectors), -1)]
    )


@dataclass(frozen=True)
class Expectations:
    """A linear guess at each silver label. It tells of a phrase that occurs once what such phrases do."""

    weights: np.ndarray
    bias: np.ndarray

    def of(self, phrases: Description) -> Columns:
        expected = _inputs(phrases) @ self.weights + self.bias
        return {f"expected {name}": column for name, column in zip(LABELS, expected.T, strict=True)}


def fit_expectations(documents: Sequence[Description], labels: Sequence[np.ndarray]) -> Expectations:
    """Ridge regressions. Only the likeness sees the phrase's use, which would give the other labels away."""
    from sklearn.linear_model import Ridge

    inputs, targets = np.concatenate(list(map(_inputs, documents))), np.concatenate(labels)
    uses, columns = len(documents[0].use), len(documents[0].use) + len(documents[0].wording)
    scale = np.ones(inputs.shape[1], np.float32)
    scale[:columns] = inputs[:, :columns].std(0).clip(0.05)
    inputs /= scale
    likeness = Ridge(_PENALTY).fit(inputs, targets[:, 0])
    others = Ridge(_PENALTY).fit(inputs[:, uses:], targets[:, 1:])
    weights = np.vstack([likeness.coef_, np.pad(others.coef_, [(0, 0), (uses, 0)])]) / scale
    bias = np.append(likeness.intercept_, others.intercept_)
    return Expectations(np.ascontiguousarray(weights.T, np.float32), bias.astype(np.float32))
