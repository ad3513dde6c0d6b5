"""Predict each word's POS tag, morphological feature, entity tag or semantic role, to find wrong ones."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from safetensors.torch import save_model

from silversmith.models.nn.pretrained import load_weights
from silversmith.models.treebank.columns import without_prefix
from silversmith.models.treebank.detectors.feature_tagger import BUCKETS, FeatureTagger, fit_tagger
from silversmith.models.treebank.detectors.neural_ensemble import NeuralEnsemble
from silversmith.models.treebank.detectors.tree_detector import two_best
from silversmith.models.treebank.features.lexicon import load_labels, save_labels
from silversmith.models.treebank.features.tokens import token_features

_NEURAL_SHARE = 0.7


def _codes(names: list[str], words: pd.DataFrame) -> np.ndarray:
    """Return the class index of each word's label. All labels outside `names` share one last class."""
    return pd.Index(names).get_indexer(words["label"]) % (len(names) + 1)


@dataclass(frozen=True)
class LabelDetector:
    """Predicts one label for each word, such as a POS tag or an entity tag.

    `tagger` is a small network over hashed features. If there is also a BiLSTM tagger (`neural`), the result
    is a weighted mean of the two taggers' probabilities. `names` lists the labels that the detector can
    suggest.
    """

    column: str
    names: list[str]
    tagger: FeatureTagger
    neural: NeuralEnsemble | None = None

    @classmethod
    def fit(cls, words: pd.DataFrame, column: str, names: list[str], seed: int) -> "LabelDetector":
        """Train a detector that has only the tagger over hashed features. The caller may add a BiLSTM."""
        tagger = fit_tagger(
            token_features(words, column, BUCKETS), _codes(names, words), len(names) + 1, seed
        )
        return cls(column, names, tagger)

    def label_codes(self, words: pd.DataFrame) -> np.ndarray:
        """Return the class index of each word's annotated label."""
        return _codes(self.names, words)

    def _allowed_rivals(self, words: pd.DataFrame) -> np.ndarray:
        """Return a (words, labels) mask of the labels that may be suggested in place of the annotated one.

        For entities, a suggested tag must differ in its type, and not only in its B- or I- prefix.
        """
        codes, labels = pd.factorize(words["label"])
        annotated = np.array([without_prefix(label, self.column) for label in labels], object)
        known = np.array([without_prefix(name, self.column) for name in self.names], object)
        return (annotated[:, None] != known)[codes]

    def probabilities(self, words: pd.DataFrame, states: np.ndarray | None = None) -> pd.DataFrame:
        """Predict each word's label, and return `words` with the results as new columns.

        The prediction mixes two taggers: one over hashed features, and an optional BiLSTM. The BiLSTM needs
        `states`, the words' vectors from the pretrained encoder. The main new columns are:

            label_probability   the mixture's probability for the annotated label
            tagger_probability  the same from the tagger over hashed features alone
            reader_probability  the same from the BiLSTM alone
            label_p1, label_p2  the mixture's two highest probabilities
            rival_label         the mixture's best label other than the annotated one
        """
        annotated_cells = np.arange(len(words)), self.label_codes(words)
        probabilities = self.tagger.probabilities(token_features(words, self.column, BUCKETS))
        columns = {"tagger_probability": probabilities[annotated_cells]}
        if self.neural and states is not None:
            neural_probabilities = self.neural.label_probabilities(words, states)
            columns["reader_probability"] = neural_probabilities[annotated_cells]
            columns["reader_p1"] = neural_probabilities.max(1)
            probabilities = _NEURAL_SHARE * neural_probabilities + (1 - _NEURAL_SHARE) * probabilities
        annotated, names, allowed = (
            probabilities[annotated_cells],
            np.array(self.names, object),
            self._allowed_rivals(words),
        )
        best = names[probabilities[:, :-1].argmax(1)]
        probabilities[annotated_cells] = 0
        first, second = two_best(annotated, *np.sort(probabilities, axis=1)[:, :-3:-1].T)
        rival = names[np.where(allowed, probabilities[:, :-1], -1).argmax(1)]
        return words.assign(
            **columns,
            label_probability=annotated,
            label_p1=first,
            label_p2=second,
            label_agrees=annotated >= first,
            best_label=best,
            rival_label=np.where(allowed.any(1), rival, np.array(None)),
        )

    def save(self, folder: Path) -> dict[str, Any]:
        """Write the list of labels and the weights of the tagger over hashed features to `folder`.

        The result is extra metadata to save with the model. This detector has none.
        """
        save_labels(self.names, folder)
        save_model(self.tagger, str(folder / "tagger.safetensors"))
        return {}

    @classmethod
    def load(cls, folder: Path, card: dict[str, Any]) -> "LabelDetector":
        names = load_labels(folder)
        load_weights(tagger := FeatureTagger(len(names) + 1), folder / "tagger.safetensors")
        return cls(card["rules"]["column"], names, tagger.eval())
