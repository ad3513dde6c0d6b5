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

    The argument `likeness` becomes the first label. It is the cosine between the sentence embeddings of each
    phrase and of its document. The other labels record how the document uses the phrase, such as whether it
    repeats or abbreviates it.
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
    """Return the regression's input matrix, with a row for each phrase.

    A row starts with features of how the text uses the phrase, such as its count and position. Next come
    features of the phrase itself, such as its length. Its embeddings come last.
    """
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
        """Predict signs of each phrase's importance, such as how often a document would repeat its words.

        The result has a ranking feature for each name in `LABELS`, under a key such as "expected repetition".
        """
        expected = _inputs(phrases) @ self.weights + self.bias
        return {f"expected {name}": column for name, column in zip(LABELS, expected.T, strict=True)}


def fit_silver_regressor(
    documents: Sequence[PhraseFeatures], labels: Sequence[np.ndarray]
) -> SilverRegressor:
    """Fit a ridge regression from the phrases' features to each silver (automatically derived) label.

    Most labels are computed from how the text uses a phrase, such as how often it repeats it. The features in
    `PhraseFeatures.usage` record the same things, so they would give the answer away. They are used only to
    predict the label "likeness", which is the phrase's similarity to its document.
    """
    from sklearn.linear_model import Ridge

    inputs, targets = np.concatenate(list(map(_inputs, documents))), np.concatenate(labels)
    usage_columns, named_columns = (
        len(documents[0].usage),
        len(documents[0].usage) + len(documents[0].wording),
    )
    # Divide each scalar feature, such as a phrase's length, by its standard deviation. The remaining columns
    # hold embeddings, which already have unit length.
    scale = np.ones(inputs.shape[1], np.float32)
    scale[:named_columns] = inputs[:, :named_columns].std(0).clip(0.05)
    inputs /= scale
    likeness = Ridge(_RIDGE_ALPHA).fit(inputs, targets[:, 0])
    others = Ridge(_RIDGE_ALPHA).fit(inputs[:, usage_columns:], targets[:, 1:])
    weights = np.vstack([likeness.coef_, np.pad(others.coef_, [(0, 0), (usage_columns, 0)])]) / scale
    bias = np.append(likeness.intercept_, others.intercept_)
    return SilverRegressor(np.ascontiguousarray(weights.T, np.float32), bias.astype(np.float32))
