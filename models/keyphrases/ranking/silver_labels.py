"""Silver labels, which a corpus gives its own phrases, and the regressions that learn to predict them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from silversmith.models.keyphrases.ranking.features import Columns, PhraseFeatures, matrix

LABELS = ("likeness", "repetition", "abbreviation", "recurrence", "opening", "rarity")

_RIDGE_ALPHA = 15.0


def silver_labels(phrases: PhraseFeatures, likeness: np.ndarray) -> np.ndarray:
    """Return the phrases' labels, with a column for each of `LABELS`.

    `likeness` is a sentence encoder's cosine between each phrase and its document. The other labels record
    how the document uses the phrase, such as whether it repeats or abbreviates the phrase.
    """
    wording, usage = phrases.wording, phrases.usage
    recurs = usage["occurrences"] > 0
    labels = {
        "likeness": likeness,
        "repetition": usage["word repeats"],
        "abbreviation": usage["abbreviated"],
        "recurrence": recurs * (1 - wording["one word"]),
        "opening": recurs * usage["in opening"],
        "rarity": recurs * -wording["commonness"],
    }
    return matrix({name: labels[name] for name in LABELS})


def _inputs(phrases: PhraseFeatures) -> np.ndarray:
    """Return the regressions' input matrix: usage features, then wording features, then flattened vectors."""
    return np.hstack(
        [matrix(phrases.usage, phrases.wording), phrases.vectors.reshape(len(phrases.vectors), -1)]
    )


@dataclass(frozen=True)
class SilverRegressor:
    """A linear model of each silver label.

    Its predictions give a phrase that occurs only once the credit that similar phrases earn elsewhere.
    """

    weights: np.ndarray
    bias: np.ndarray

    def predict(self, phrases: PhraseFeatures) -> Columns:
        """Return each label's predictions as a feature with a name such as "expected likeness"."""
        expected = _inputs(phrases) @ self.weights + self.bias
        return {f"expected {name}": column for name, column in zip(LABELS, expected.T, strict=True)}


def fit_silver_regressor(
    documents: Sequence[PhraseFeatures], labels: Sequence[np.ndarray]
) -> SilverRegressor:
    """Fit a ridge regression for each label.

    Only the regression for likeness sees the usage features, because the other labels are computed from them.
    """
    from sklearn.linear_model import Ridge

    inputs, targets = np.concatenate(list(map(_inputs, documents))), np.concatenate(labels)
    usage_columns, named_columns = (
        len(documents[0].usage),
        len(documents[0].usage) + len(documents[0].wording),
    )
    # Standardise the named features. The vectors have unit length already.
    scale = np.ones(inputs.shape[1], np.float32)
    scale[:named_columns] = inputs[:, :named_columns].std(0).clip(0.05)
    inputs /= scale
    likeness = Ridge(_RIDGE_ALPHA).fit(inputs, targets[:, 0])
    others = Ridge(_RIDGE_ALPHA).fit(inputs[:, usage_columns:], targets[:, 1:])
    weights = np.vstack([likeness.coef_, np.pad(others.coef_, [(0, 0), (usage_columns, 0)])]) / scale
    bias = np.append(likeness.intercept_, others.intercept_)
    return SilverRegressor(np.ascontiguousarray(weights.T, np.float32), bias.astype(np.float32))
