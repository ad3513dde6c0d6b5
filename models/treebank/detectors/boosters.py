"""XGBoost's two models: of a word's label given its head, and of its head among those it could have."""

import atexit
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

import numpy as np
import pandas as pd

from silversmith.models.treebank.features.arcs import Context, Features

if TYPE_CHECKING:
    from xgboost import Booster, DMatrix
# Without max_delta_step, the probabilities of rare labels collapse.
_SHARED = {"tree_method": "hist", "max_bin": 32, "max_delta_step": 1, "max_cat_to_onehot": 1, "nthread": 1}
_LABELS = {
    "objective": "multi:softprob",
    "eta": 0.35,
    "max_depth": 5,
    "colsample_bynode": 0.3,
    "min_child_weight": 1,
    "lambda": 3,
    "max_cat_threshold": 16,
}
_HEADS = {
    "eta": 0.2,
    "max_depth": 7,
    "colsample_bynode": 0.3,
    "min_child_weight": 3,
    "lambda": 10,
    "max_cat_threshold": 16,
    "base_score": 0,
}
_ARCS_OF_A_KIND = 1000
_LOADED = WeakSet[Any]()


def load_booster(file: Path) -> "Booster":
    import xgboost

    _LOADED.add(booster := xgboost.Booster(model_file=file))
    return booster


@atexit.register
def _free_boosters() -> None:
    """One that outlives XGBoost's own module, as in a cached model, prints a traceback when Python ends."""
    for booster in list(_LOADED):
        booster.__del__()


def train_labels(context: Context, classes: int, rounds: int, seed: int) -> "Booster":
    """The commonest kinds of arc teach little, so they are thinned out and the rest of them weighted up."""
    word, head = context.trees.rows, context.trees.head[:-1]
    kinds = pd.Series(word).groupby([context.labels[word], context.tags[word], context.tags[head]])
    weight = (kinds.transform("size").to_numpy() / _ARCS_OF_A_KIND).clip(min=1)
    kept = np.random.default_rng(seed).random(len(word)) * weight < 1
    matrix = context.features(word[kept], head[kept]).matrix(
        label=context.labels[word[kept]], weight=weight[kept]
    )
    import xgboost

    return xgboost.train(_SHARED | _LABELS | {"num_class": max(classes, 2), "seed": seed}, matrix, rounds)


def label_probabilities(
    booster: "Booster", context: Context, word: np.ndarray, head: np.ndarray
) -> np.ndarray:
    return booster.predict(context.features(word, head).matrix()).astype(float)


@dataclass(frozen=True)
class Choices:
    """Arcs sorted by word. `crossing` marks an annotated one that crosses another."""

    word: np.ndarray
    head: np.ndarray
    annotated: np.ndarray
    crossing: np.ndarray

    @classmethod
    def of(cls, context: Context) -> "Choices":
        trees = context.trees
        word, head = trees.attachments()
        crossers = np.setdiff1d(trees.rows, word[head == trees.head[word]])
        crossers = crossers[trees.head[crossers] != trees.none]
        crossing = np.repeat([False, True], [len(word), len(crossers)])
        word, head = np.append(word, crossers), np.append(head, trees.head[crossers])
        choices = cls(word, head, head == trees.head[word], crossing).only(np.lexsort((head, word)))
        return choices.only(np.bincount(choices.word, minlength=1)[choices.word] > 1)

    def only(self, rows: np.ndarray) -> "Choices":
        return Choices(*(values[rows] for values in vars(self).values()))

    def softmax(self, margins: np.ndarray) -> np.ndarray:
        weights = np.exp(margins.astype(float).clip(-50, 50))
        return weights / np.bincount(self.word, weights)[self.word]

    def features(self, context: Context) -> Features:
        """An arc's own features, and its place among its rivals."""
        arcs = context.features(self.word, self.head)
        frame = pd.DataFrame(
            {"word": self.word, "side": self.head > self.word, "tag": context.tags[self.head]}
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


def train_heads(context: Context, rounds: int, seed: int) -> "Booster | None":
    """None if no word has a choice. The share of arcs that cross is kept with the model, as their prior."""
    choices, punctuation = Choices.of(context), context.trees.punctuation
    share = (choices.crossing & ~punctuation[choices.word]).sum() / max((~punctuation).sum(), 1)
    # A crossing arc is a choice only where it is the answer, which the model must not learn.
    choices = choices.only(
        ~np.isin(choices.word, choices.word[choices.crossing]) & ~punctuation[choices.word]
    )
    if not len(choices.word):
        return None

    def cross_entropy(margins: np.ndarray, _: "DMatrix") -> tuple[np.ndarray, np.ndarray]:
        chances = choices.softmax(margins)
        return chances - choices.annotated, (2 * chances * (1 - chances)).clip(min=1e-6)

    import xgboost

    booster = xgboost.train(
        _SHARED | _HEADS | {"seed": seed}, choices.features(context).matrix(), rounds, obj=cross_entropy
    )
    booster.set_attr(crossing_share=str(share))
    return booster


def head_probabilities(booster: "Booster | None", context: Context) -> tuple[Choices, np.ndarray]:
    choices = Choices.of(context)
    choices = choices.only(~context.trees.punctuation[choices.word])
    if booster is None or not len(choices.word):
        return choices, np.empty(0)
    margins = booster.predict(choices.features(context).matrix(), output_margin=True)
    prior = np.clip(10 * float(booster.attr("crossing_share") or 0), 0.01, 1)
    return choices, choices.softmax(margins + np.log(prior) * choices.crossing)
