"""Fit the two models on some sentences, and give the probabilities of other sentences' annotations."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xgboost

from silversmith.models.treebank import boosters
from silversmith.models.treebank.features import Context
from silversmith.models.treebank.habits import Habits
from silversmith.models.treebank.lexicon import Lexicon


@dataclass(frozen=True)
class Method:
    rich_features: bool
    heads: bool
    label_rounds: int
    head_rounds: int
    seed: int


def _two_best(annotated: np.ndarray, best: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """p1 and p2, from the annotated choice's probability and those of its two best rivals."""
    ordered = np.sort([annotated, best, second], axis=0)
    return ordered[2], ordered[1]


@dataclass(frozen=True)
class Detector:
    lexicon: Lexicon
    rich_features: bool
    labels: xgboost.Booster
    heads: xgboost.Booster | None
    habits: Habits

    @classmethod
    def fit(cls, words: pd.DataFrame, lexicon: Lexicon, method: Method) -> "Detector":
        context = Context(words, lexicon, method.rich_features)
        labels = boosters.train_labels(context, len(lexicon.labels), method.label_rounds, method.seed)
        heads = boosters.train_heads(context, method.head_rounds, method.seed) if method.heads else None
        return cls(lexicon, method.rich_features, labels, heads, Habits.count(words, context))

    def probabilities(self, words: pd.DataFrame) -> pd.DataFrame:
        """The words, each with the probability of its label and of its head, and their best rivals."""
        context = Context(words, self.lexicon, self.rich_features)
        heads = self._of_heads(context, words["head"].to_numpy())
        return words.assign(**self._of_labels(context), **heads, **self.habits.rarities(words, context))

    def _label_chances(self, context: Context, word: np.ndarray, head: np.ndarray) -> np.ndarray:
        return boosters.label_probabilities(self.labels, context, word, head)[:, : len(self.lexicon.labels)]

    def _best_label(self, chances: np.ndarray, allowed: np.ndarray) -> np.ndarray:
        """Null where no label is allowed."""
        names = np.array(self.lexicon.labels, object)[np.where(allowed, chances, -1).argmax(1)]
        return np.where(allowed.any(1), names, np.array(None))

    def _of_labels(self, context: Context) -> dict[str, np.ndarray]:
        trees, names = context.trees, self.lexicon.labels
        chances = self._label_chances(context, trees.rows, trees.head[:-1])
        own = context.labels[:-1, None] == np.arange(len(names))
        relations = pd.factorize(pd.Series([name.partition(":")[0] for name in names]))[0]
        kin = np.append(relations, -1)[context.labels[:-1], None] == relations
        for_roots = np.isin(names, self.lexicon.root_labels)
        # Where a treebank keeps labels for its roots, no other word may have one, and no root another.
        fitting = (for_roots == (trees.head[:-1] == trees.none)[:, None]) | ~for_roots.any()
        annotated, rivals = (chances * own).sum(1), np.sort(np.pad(chances * ~own, [(0, 0), (1, 0)]), axis=1)
        first, second = _two_best(annotated, rivals[:, -1], rivals[:, -2])
        return {
            "label_probability": annotated,
            "relation_probability": (chances * kin).sum(1).clip(max=1),
            "label_p1": first,
            "label_p2": second,
            "rival_label": self._best_label(chances, fitting & ~own),
        }

    def _of_heads(self, context: Context, heads: np.ndarray) -> dict[str, np.ndarray]:
        """A word with no other possible head is its own rival."""
        count = context.trees.none
        annotated, best, second = np.ones(count), np.zeros(count), np.zeros(count)
        rival, label = heads.copy(), np.full(count, None, object)
        choices, chances = boosters.head_probabilities(self.heads, context)
        if len(chances):
            annotated[choices.word[choices.annotated]] = chances[choices.annotated]
            arcs = pd.DataFrame({"word": choices.word, "head": choices.head, "chance": chances})[
                ~choices.annotated
            ]
            arcs = arcs.sort_values("chance", ascending=False, kind="stable")
            top, next_best = (arcs.groupby("word").nth(place) for place in (0, 1))
            word, head = top["word"].to_numpy(), top["head"].to_numpy()
            best[word], second[next_best["word"]] = top["chance"], next_best["chance"]
            rival[word] = head - context.trees.first[word] + 1
            allowed = ~np.isin(self.lexicon.labels, self.lexicon.root_labels)
            label[word] = self._best_label(
                self._label_chances(context, word, head), np.tile(allowed, (len(word), 1))
            )
        first, second = _two_best(annotated, best, second)
        return {
            "head_probability": annotated,
            "head_p1": first,
            "head_p2": second,
            "rival_head": rival,
            "rival_head_label": label,
        }
