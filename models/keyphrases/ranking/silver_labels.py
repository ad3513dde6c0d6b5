"""Compute silver labels for candidate phrases, and fit regressions that predict them.

A silver label is a hint of a phrase's importance that needs no annotator, such as that its document repeats
it or gives it an abbreviation.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from silversmith.models.keyphrases.ranking.features import Columns, PhraseFeatures, matrix

LABELS = ("likeness", "repetition", "abbreviation", "recurrence", "opening", "rarity")

_RIDGE_ALPHA = 15.0


def silver_labels(phrases: PhraseFeatures, likeness: np.ndarray) -> np.ndarray:
    """Return automatic training labels for a document's phrases, with a column for each name in `LABELS`.

    `likeness` is the cosine between each phrase and its document under a sentence encoder. The other labels
    record how the document uses the phrase, such as whether it repeats or abbreviates it.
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
    """Return a row for each phrase: its usage features, wording features and flattened embeddings."""
    return np.hstack(
        [matrix(phrases.usage, phrases.wording), phrases.vectors.reshape(len(phrases.vectors), -1)]
    )


@dataclass(frozen=True)
class SilverRegressor:
    """A linear model that predicts hints of a phrase's importance, such as being repeated or abbreviated.

    A phrase that occurs only once shows few such hints itself. It still gets high predictions if it resembles
    phrases that other documents repeat or abbreviate.
    """

    weights: np.ndarray
    bias: np.ndarray

    def predict(self, phrases: PhraseFeatures) -> Columns:
        """Predict the phrases' silver labels, as ranking features named like "expected repetition"."""
        expected = _inputs(phrases) @ self.weights + self.bias
        return {f"expected {name}": column for name, column in zip(LABELS, expected.T, strict=True)}


def fit_silver_regressor(
    documents: Sequence[PhraseFeatures], labels: Sequence[np.ndarray]
) -> SilverRegressor:
    """Fit a ridge regression from the phrases' features to each silver (automatically derived) label.

    Most labels are computed from the usage features, such as a phrase's count in its text, so those features
    would give the answer away. Only the regression for "likeness", the phrase's similarity to its document,
    may use them.
    """
    from sklearn.linear_model import Ridge

    inputs, targets = np.concatenate(list(map(_inputs, documents))), np.concatenate(labels)
    usage_columns, named_columns = (
        len(documents[0].usage),
        len(documents[0].usage) + len(documents[0].wording),
    )
    # Standardise the scalar features. The embedding columns after them already have unit length.
    scale = np.ones(inputs.shape[1], np.float32)
    scale[:named_columns] = inputs[:, :named_columns].std(0).clip(0.05)
    inputs /= scale
    likeness = Ridge(_RIDGE_ALPHA).fit(inputs, targets[:, 0])
    others = Ridge(_RIDGE_ALPHA).fit(inputs[:, usage_columns:], targets[:, 1:])
    weights = np.vstack([likeness.coef_, np.pad(others.coef_, [(0, 0), (usage_columns, 0)])]) / scale
    bias = np.append(likeness.intercept_, others.intercept_)
    return SilverRegressor(np.ascontiguousarray(weights.T, np.float32), bias.astype(np.float32))
