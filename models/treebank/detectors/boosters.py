"""The two XGBoost models for dependency trees: one predicts an arc's label, and one ranks a word's heads."""

import atexit
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

import numpy as np
import pandas as pd

from silversmith.models.treebank.features.arcs import ArcFeaturizer, Features
from silversmith.models.treebank.xgboost_loading import xgboost

if TYPE_CHECKING:
    from xgboost import Booster, DMatrix
# Keep XGBoost's max_delta_step set. Without it, the predicted probabilities of rare labels collapse.
_SHARED_PARAMETERS = {
    "tree_method": "hist",
    "max_bin": 32,
    "max_delta_step": 1,
    "max_cat_to_onehot": 1,
    "nthread": 1,
}
_LABEL_PARAMETERS = {
    "objective": "multi:softprob",
    "eta": 0.35,
    "max_depth": 5,
    "colsample_bynode": 0.3,
    "min_child_weight": 1,
    "lambda": 3,
    "max_cat_threshold": 16,
}
_HEAD_PARAMETERS = {
    "eta": 0.2,
    "max_depth": 7,
    "colsample_bynode": 0.3,
    "min_child_weight": 3,
    "lambda": 10,
    "max_cat_threshold": 16,
    "base_score": 0,
}
_MAX_ARCS_OF_A_TYPE = 1000
_LOADED = WeakSet[Any]()


def load_booster(file: Path) -> "Booster":
    """Load a saved XGBoost model, and arrange for it to be freed when Python exits."""
    _LOADED.add(booster := xgboost().Booster(model_file=file))
    return booster


@atexit.register
def _free_boosters() -> None:
    """Free the loaded XGBoost models at exit, while the xgboost module still exists.

    Otherwise a model that is still referenced, for example by a cache, is freed after the module is gone, and
    its destructor prints a traceback.
    """
    for booster in list(_LOADED):
        booster.__del__()


def train_labels(featurizer: ArcFeaturizer, classes: int, rounds: int, seed: int) -> "Booster":
    """Train the XGBoost classifier that predicts each arc's dependency label.

    Arcs are grouped by their label and the POS tags of their two words. For speed, a large group is
    subsampled to about `_MAX_ARCS_OF_A_TYPE` arcs, which get a higher weight to compensate.
    """
    word, head = featurizer.trees.rows, featurizer.trees.head[:-1]
    arc_types = pd.Series(word).groupby(
        [featurizer.labels[word], featurizer.tags[word], featurizer.tags[head]]
    )
    weight = (arc_types.transform("size").to_numpy() / _MAX_ARCS_OF_A_TYPE).clip(min=1)
    kept = np.random.default_rng(seed).random(len(word)) * weight < 1
    matrix = featurizer.features(word[kept], head[kept]).matrix(
        label=featurizer.labels[word[kept]], weight=weight[kept]
    )
    return xgboost().train(
        _SHARED_PARAMETERS | _LABEL_PARAMETERS | {"num_class": max(classes, 2), "seed": seed}, matrix, rounds
    )


@dataclass(frozen=True)
class HeadCandidates:
    """The possible heads of each word, as parallel arrays with an entry for each (word, head) pair.

    The pairs are sorted by word. `annotated` is true for the pair that the treebank has, and `crossing` is
    true if that annotated arc is non-projective.
    """

    word: np.ndarray
    head: np.ndarray
    annotated: np.ndarray
    crossing: np.ndarray

    @classmethod
    def of(cls, featurizer: ArcFeaturizer) -> "HeadCandidates":
        """List each word's possible heads: its annotated head, and all heads that give a projective arc.

        A word with only one possible head is left out, because there is nothing to choose.
        """
        trees = featurizer.trees
        word, head = trees.projective_heads()
        crossers = np.setdiff1d(trees.rows, word[head == trees.head[word]])
        crossers = crossers[trees.head[crossers] != trees.none]
        crossing = np.repeat([False, True], [len(word), len(crossers)])
        word, head = np.append(word, crossers), np.append(head, trees.head[crossers])
        candidates = cls(word, head, head == trees.head[word], crossing).subset(np.lexsort((head, word)))
        return candidates.subset(np.bincount(candidates.word, minlength=1)[candidates.word] > 1)

    def subset(self, rows: np.ndarray) -> "HeadCandidates":
        return HeadCandidates(*(values[rows] for values in vars(self).values()))

    def softmax(self, margins: np.ndarray) -> np.ndarray:
        """Normalise the arcs' raw scores into a probability distribution over each word's candidate heads."""
        weights = np.exp(margins.astype(float).clip(-50, 50))
        return weights / np.bincount(self.word, weights)[self.word]

    def features(self, featurizer: ArcFeaturizer) -> Features:
        """Return the XGBoost features of each (word, possible head) pair.

        Two kinds of feature are added to the featurizer's. One is the head's rank by distance among the
        word's possible heads. The other is the number of possible heads.
        """
        arcs = featurizer.features(self.word, self.head)
        frame = pd.DataFrame(
            {"word": self.word, "side": self.head > self.word, "tag": featurizer.tags[self.head]}
        )
        distance = pd.Series(np.abs(self.head - self.word))
        ranks = [
            distance.groupby([frame[name] for name in by]).rank().to_numpy()
            for by in (["word", "side"], ["word", "side", "tag"])
        ]
        counts = [
            frame.groupby(by)["word"].transform("size").to_numpy() for by in (["word"], ["word", "side"])
        ]
        return Features(arcs.categories, [*arcs.numbers, *ranks, *counts])


def train_heads(featurizer: ArcFeaturizer, rounds: int, seed: int) -> "Booster | None":
    """Train the XGBoost model that picks a word's head, with a softmax loss over the word's possible heads.

    Return None if no word has several possible heads to learn from. The treebank's share of non-projective
    arcs is saved with the model, and sets the prior for such arcs at prediction time.
    """
    candidates, punctuation = HeadCandidates.of(featurizer), featurizer.trees.punctuation
    share = (candidates.crossing & ~punctuation[candidates.word]).sum() / max((~punctuation).sum(), 1)
    # A word's candidate heads are the projective ones plus the annotated one, so a non-projective candidate
    # is always the right answer. Leave such words out of training, or the model would learn that shortcut.
    candidates = candidates.subset(
        ~np.isin(candidates.word, candidates.word[candidates.crossing]) & ~punctuation[candidates.word]
    )
    if not len(candidates.word):
        return None

    def cross_entropy(margins: np.ndarray, _: "DMatrix") -> tuple[np.ndarray, np.ndarray]:
        probabilities = candidates.softmax(margins)
        return probabilities - candidates.annotated, (2 * probabilities * (1 - probabilities)).clip(min=1e-6)

    booster = xgboost().train(
        _SHARED_PARAMETERS | _HEAD_PARAMETERS | {"seed": seed},
        candidates.features(featurizer).matrix(),
        rounds,
        obj=cross_entropy,
    )
    booster.set_attr(crossing_share=str(share))
    return booster


def head_probabilities(
    booster: "Booster | None", featurizer: ArcFeaturizer
) -> tuple[HeadCandidates, np.ndarray]:
    """Return each word's candidate heads in the dependency tree, and XGBoost's probability for each head.

    Punctuation is left out. The array of probabilities is empty if `booster` is None.
    """
    candidates = HeadCandidates.of(featurizer)
    candidates = candidates.subset(~featurizer.trees.punctuation[candidates.word])
    if booster is None or not len(candidates.word):
        return candidates, np.empty(0)
    margins = booster.predict(candidates.features(featurizer).matrix(), output_margin=True)
    prior = np.clip(10 * float(booster.attr("crossing_share") or 0), 0.01, 1)
    return candidates, candidates.softmax(margins + np.log(prior) * candidates.crossing)
