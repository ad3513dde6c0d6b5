"""Compute silver labels for candidate keyphrases, and fit regressions that predict those labels.

A silver label is an automatic sign that a phrase is important, so no annotator is needed. For example, the
document may repeat the phrase or define an abbreviation for it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from silversmith.models.keyphrases.ranking.features import Columns, PhraseFeatures, matrix

LABELS = ("likeness", "repetition", "abbreviation", "recurrence", "opening", "rarity")

_RIDGE_ALPHA = 15.0


def silver_labels(phrases: PhraseFeatures, likeness: np.ndarray) -> np.ndarray:
    """Return automatic training labels for a document's phrases, with a column for each name in `LABELS`.

    The first column is `likeness`: the cosine similarity between the sentence embeddings of the phrase and
    the document. The other columns record how the document uses the phrase, such as whether the phrase is
    repeated or abbreviated.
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
    """Return the regression's input matrix, with a row for each candidate keyphrase.

    The columns are, in order: usage features (such as count and position in the text), wording features (such
    as length), and the phrase's embeddings.
    """
    return np.hstack(
        [matrix(phrases.usage, phrases.wording), phrases.vectors.reshape(len(phrases.vectors), -1)]
    )


@dataclass(frozen=True)
class SilverRegressor:
    """A linear model that predicts signs of a phrase's importance, such as being repeated or abbreviated.

    The predictions help to rank keyphrases that occur only once, and so show few signs directly. A rare
    phrase still scores high if it resembles phrases that other documents repeat or abbreviate.
    """

    weights: np.ndarray
    bias: np.ndarray

    def predict(self, phrases: PhraseFeatures) -> Columns:
        """Predict each phrase's silver labels, such as how often the document repeats the phrase's words.

        Each prediction becomes a feature of the ranker, under a key such as "expected repetition".
        """
        expected = _inputs(phrases) @ self.weights + self.bias
        return {f"expected {name}": column for name, column in zip(LABELS, expected.T, strict=True)}


def fit_silver_regressor(
    documents: Sequence[PhraseFeatures], labels: Sequence[np.ndarray]
) -> SilverRegressor:
    """Fit a ridge regression from the phrases' features to each silver (automatically derived) label.

    Most labels are computed from how the text uses a phrase, such as the phrase's count. The features in
    `PhraseFeatures.usage` would leak those labels. So the usage features are inputs only for the label
    "likeness", which is the phrase's similarity to the document.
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
