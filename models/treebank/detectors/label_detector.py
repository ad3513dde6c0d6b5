"""Fit a tagger on some sentences, and give the probabilities of other sentences' tags, entities or roles."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from safetensors.torch import save_model

from silversmith.models.nn.pretrained import load_weights
from silversmith.models.treebank.columns import without_prefix
from silversmith.models.treebank.detectors.feature_tagger import BUCKETS, ClueTagger, fit_tagger
from silversmith.models.treebank.detectors.neural_parser import SentenceReader
from silversmith.models.treebank.detectors.tree_detector import two_best
from silversmith.models.treebank.features.lexicon import load_labels, save_labels
from silversmith.models.treebank.features.tokens import clues

_READER_SHARE = 0.7


def _codes(names: list[str], words: pd.DataFrame) -> np.ndarray:
    """All the labels that are not named share the last code."""
    return pd.Index(names).get_indexer(words["label"]) % (len(names) + 1)


@dataclass(frozen=True)
class LabelDetector:
    column: str
    names: list[str]
    tagger: ClueTagger
    reader: SentenceReader | None = None

    @classmethod
    def fit(cls, words: pd.DataFrame, column: str, names: list[str], seed: int) -> "LabelDetector":
        tagger = fit_tagger(clues(words, column, BUCKETS), _codes(names, words), len(names) + 1, seed)
        return cls(column, names, tagger)

    def label_codes(self, words: pd.DataFrame) -> np.ndarray:
        return _codes(self.names, words)

    def _allowed(self, words: pd.DataFrame) -> np.ndarray:
        """Each word's rivals. That of an entity's tag is of another type."""
        codes, labels = pd.factorize(words["label"])
        own, named = ([without_prefix(one, self.column) for one in some] for some in (labels, self.names))
        return (np.array(own, object)[:, None] != np.array(named, object))[codes]

    def probabilities(self, words: pd.DataFrame, states: np.ndarray | None = None) -> pd.DataFrame:
        """The words, each with the probability of its label by each opinion and by both, and its rivals."""
        own = np.arange(len(words)), self.label_codes(words)
        chances = self.tagger.chances(clues(words, self.column, BUCKETS))
        found = {"tagger_probability": chances[own]}
        if self.reader and states is not None:
            read = self.reader.label_chances(words, states)
            found["reader_probability"], found["reader_p1"] = read[own], read.max(1)
            chances = _READER_SHARE * read + (1 - _READER_SHARE) * chances
        annotated, names, allowed = chances[own], np.array(self.names, object), self._allowed(words)
        best = names[chances[:, :-1].argmax(1)]
        chances[own] = 0
        first, second = two_best(annotated, *np.sort(chances, axis=1)[:, :-3:-1].T)
        rival = names[np.where(allowed, chances[:, :-1], -1).argmax(1)]
        return words.assign(
            **found,
            label_probability=annotated,
            label_p1=first,
            label_p2=second,
            label_agrees=annotated >= first,
            best_label=best,
            rival_label=np.where(allowed.any(1), rival, np.array(None)),
        )

    def save(self, folder: Path) -> dict[str, Any]:
        save_labels(self.names, folder)
        save_model(self.tagger, str(folder / "tagger.safetensors"))
        return {}

    @classmethod
    def load(cls, folder: Path, card: dict[str, Any]) -> "LabelDetector":
        names = load_labels(folder)
        load_weights(tagger := ClueTagger(len(names) + 1), folder / "tagger.safetensors")
        return cls(card["rules"]["column"], names, tagger.eval())
