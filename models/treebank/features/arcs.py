"""The XGBoost features of a dependency arc. They never reveal the word's own label or annotated head."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from silversmith.models.treebank.features.lexicon import Lexicon
from silversmith.models.treebank.trees import Trees
from silversmith.models.treebank.xgboost_loading import xgboost

if TYPE_CHECKING:
    from xgboost import DMatrix
_COUNTED_LABELS = 16


@dataclass(frozen=True)
class Features:
    """The XGBoost inputs for some dependency arcs, as lists of categorical and of numeric arrays."""

    categories: list[np.ndarray]
    numbers: list[np.ndarray]

    def array(self) -> np.ndarray:
        """Return the features as one matrix, with the categorical columns first."""
        # Add 2 to every category code. Our codes use -2 for "no word" and -1 for a rare value, but XGBoost's
        # categories must start at 0.
        return np.column_stack(
            [(codes + 2).astype(np.float32) for codes in self.categories]
            + [values.astype(np.float32) for values in self.numbers]
        )

    def matrix(self, **targets: Any) -> "DMatrix":
        """Return the features as an XGBoost DMatrix, passing on keywords such as `label=` and `weight=`."""
        array = self.array()
        types = ["c"] * len(self.categories) + ["q"] * (array.shape[1] - len(self.categories))
        return xgboost().DMatrix(array, feature_types=types, enable_categorical=True, nthread=1, **targets)


def _padded(values: np.ndarray, none: float) -> np.ndarray:
    """Append a placeholder row, filled with the argument `none`, to an array that has a row for each word.

    A missing word, such as the root's head, has the row index just past the last word. The extra row makes
    that number a valid index.
    """
    return np.concatenate([values, np.full((1, *values.shape[1:]), none, values.dtype)])


class ArcFeaturizer:
    """Computes XGBoost features for any (word, head) pair in some sentences.

    If `rich` is false, only the features of Choi et al. (2020) are used. These are FastText vectors for three
    words (the word, the head and the grandparent) and for two labels (the head's and the grandparent's).
    """

    def __init__(self, words: pd.DataFrame, lexicon: Lexicon, rich: bool) -> None:
        self.trees, self.rich = Trees(words), rich
        self.labels = _padded(lexicon.label_codes(words), -2)
        self.codes = {name: _padded(codes, -2) for name, codes in lexicon.codes(words).items()}
        # Each word's part of speech is its UPOS tag. If the treebank has none, use the XPOS tag. If it has
        # neither, use the word's last letter.
        self.tags = next(
            (self.codes[n] for n in ("upos", "last_tag", "letter") if n in self.codes), self.labels * 0
        )
        self.vectors = _padded(lexicon.word_vectors(words), 0)
        self.label_vectors = np.pad(lexicon.vectors["labels"], [(0, 2), (0, 0)])
        # `self.own` is a one-hot encoding of each word's dependency label, over the most frequent labels
        # only. `self.children` counts each word's dependents by those same labels.
        self.own = (self.labels[:, None] == np.arange(_COUNTED_LABELS)).astype(np.int16)
        self.children = np.zeros_like(self.own)
        np.add.at(self.children, self.trees.head, self.own)
        self.children[-1] = 0

    def features(self, word: np.ndarray, head: np.ndarray) -> Features:
        """Return the features of the arcs that attach `word[i]` to `head[i]`.

        Both arrays hold row indices in the table of words.
        """
        if self.rich:
            return Features(self._categories(word, head), self._numbers(word, head))
        grandparent = self.trees.head[head]
        words = [self.vectors[rows] for rows in (word, head, grandparent)]
        return Features([], words + [self.label_vectors[self.labels[rows]] for rows in (head, grandparent)])

    def _of(self, rows: np.ndarray, names: str) -> list[np.ndarray]:
        """Return an array of category codes for each word attribute in `names`, such as "form lemma upos".

        `rows` has the row indices of the words to look up. An attribute that is constant across the treebank
        is skipped.
        """
        return [self.codes[name][rows] for name in names.split() if name in self.codes]

    def _marker(self, parent: np.ndarray, word: np.ndarray) -> np.ndarray:
        """Return the leftmost dependent of each `parent[i]`, which is often a preposition or a conjunction.

        Punctuation is skipped. So is `word[i]`, because the features are being computed for that word's own
        arc.
        """
        trees, start = self.trees, self.trees.first[word] - 1
        marker = trees.child(parent, start, 1)
        for _ in range(3):
            passed = (marker == word) | np.append(trees.punctuation, False)[marker]
            marker = np.where(passed, trees.child(parent, marker, 1), marker)
        return np.where(marker == word, trees.none, marker)

    def _categories(self, word: np.ndarray, head: np.ndarray) -> list[np.ndarray]:
        """Return the categorical features of the arcs that attach `word[i]` to `head[i]`.

        They are the two words' spelling, tags and morphology, and the labels and tags of nearby words.
        """
        trees = self.trees
        left, right = (edge[word] for edge in trees.edges)
        marker, head_marker = self._marker(word, word), self._marker(head, word)
        relatives = [head, trees.head[head], marker, head_marker]
        relatives += [trees.child(parent, word, side) for parent in (word, head) for side in (-1, 1)]
        around = [trees.beside(word, row) for row in (word - 1, word + 1, left - 1, right + 1)]
        return [
            *self._of(word, "form lemma ending letter suffix shape upos xpos first_tag last_tag feats"),
            *self._of(head, "lemma ending suffix shape upos first_tag last_tag feats"),
            *self._of(marker, "form"),
            *self._of(head_marker, "form"),
            *self._of(around[2], "form"),
            *(self.labels[rows] for rows in relatives),
            *(self.tags[rows] for rows in around),
        ]

    def _numbers(self, word: np.ndarray, head: np.ndarray) -> list[np.ndarray]:
        """Return the numeric features of the arcs that attach `word[i]` to `head[i]`.

        The features are distances, whether word and head share a tag, morphology or suffix, both words'
        FastText vectors, and both words' counts of dependents by label.
        """
        trees = self.trees
        left, right = (edge[word] for edge in trees.edges)
        rooted = head == trees.none
        near, far = np.where(head < word, head, right), np.where(head < word, left, head)
        marks = np.concatenate([[0], np.cumsum(trees.punctuation)])
        return [
            np.where(rooted, 0, head - word).clip(-30, 30),
            np.where(rooted, 0, np.sign(head - word) * (far - near)).clip(-30, 30),
            np.where(rooted, 0, marks[far] - marks[near]),
            (word - left).clip(max=15),
            (right - word).clip(max=15),
            (left - trees.first[word]).clip(max=5),
            (trees.last[word] - right).clip(max=5),
            self.tags[word] == self.tags[head],
            *(
                codes[word] == codes[head]
                for name, codes in self.codes.items()
                if name in ("feats", "suffix")
            ),
            (self.vectors[word] * self.vectors[head]).sum(1),
            self.vectors[word],
            self.vectors[head],
            self.children[word],
            self.children[head] - self.own[word] * ((trees.head[word] == head) & ~rooted)[:, None],
        ]
