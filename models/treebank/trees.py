"""Many trees as flat arrays, so that features are computed for all words at once."""

import unicodedata
from functools import cached_property

import numpy as np
import pandas as pd


def _is_punctuation(words: pd.DataFrame) -> np.ndarray:
    codes, forms = pd.factorize(words["form"])
    marks = np.array([all(unicodedata.category(letter)[0] == "P" for letter in form) for form in forms])
    return np.where(words["upos"] == "_", marks[codes], words["upos"] == "PUNCT")


class Trees:
    """Words are known by their row. Row `none`, one past the last, stands for no word and for the root."""

    def __init__(self, words: pd.DataFrame) -> None:
        self.none = len(words)
        self.rows = np.arange(self.none)
        ids, heads = words["token_id"].to_numpy(), words["head"].to_numpy()
        self.sentence = np.cumsum(ids == 1) - 1
        self.first = self.rows - ids + 1
        self.last = self.first + np.bincount(self.sentence)[self.sentence] - 1
        self.head = np.append(np.where(heads == 0, self.none, self.first + heads - 1), self.none)
        self.punctuation = _is_punctuation(words)
        self._arcs = np.sort(self.head[:-1] * (self.none + 1) + self.rows)

    @cached_property
    def depth(self) -> np.ndarray:
        depth, above = np.append(np.ones(self.none, int), 0), self.head
        while (above != self.none).any():
            depth, above = depth + depth[above], above[above]
        return depth

    @cached_property
    def edges(self) -> tuple[np.ndarray, np.ndarray]:
        """The first and last word of each subtree, punctuation aside."""
        left, right = np.arange(self.none + 1), np.arange(self.none + 1)
        order = np.argsort(-self.depth[:-1], kind="stable")
        order = order[~self.punctuation[order]]
        for level in np.split(order, np.flatnonzero(np.diff(self.depth[order])) + 1):
            np.minimum.at(left, self.head[level], left[level])
            np.maximum.at(right, self.head[level], right[level])
        return left[:-1], right[:-1]

    def rows_of(self, ids: pd.Series, word: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The row of each id, in the sentence of its word. The id 0 is the root."""
        return np.where(ids == 0, self.none, self.first[word] + ids.to_numpy() - 1)

    def beside(self, word: np.ndarray, row: np.ndarray) -> np.ndarray:
        """Each row, if it is in the word's sentence."""
        return np.where((self.first[word] <= row) & (row <= self.last[word]), row, self.none)

    def child(self, parent: np.ndarray, position: np.ndarray, side: int, skip: int = 0) -> np.ndarray:
        """The parent's nearest child strictly to the left (-1) or right (1) of a position."""
        key = parent * (self.none + 1) + position
        at = (
            np.searchsorted(self._arcs, key, "right") + skip
            if side > 0
            else np.searchsorted(self._arcs, key) - 1 - skip
        )
        above, child = np.divmod(self._arcs[np.clip(at, 0, self.none - 1)], self.none + 1)
        return np.where(
            (at >= 0) & (at < self.none) & (above == parent) & (parent != self.none), child, self.none
        )

    def attachments(self) -> tuple[np.ndarray, np.ndarray]:
        """Each word with each head that it could take without crossing an arc, sorted by word.

        Those heads lie on the path between the words on the two sides of its subtree. So the set
        does not depend on the annotated head, and holds no descendant.
        """
        words = self.rows[self.head[:-1] != self.none]
        content = np.concatenate([[-1], self.rows[~self.punctuation], [self.none]])
        left, right = (edge[words] for edge in self.edges)
        before = self.beside(words, content[np.searchsorted(content, left) - 1])
        after = self.beside(words, content[np.searchsorted(content, right, "right")])
        found = [np.empty((2, 0), int)]
        while len(words):
            climbs = self.depth[before] >= self.depth[after]
            found.append(np.stack([words, np.where(climbs, before, after)]))
            going = before != after
            before = np.where(climbs, self.head[before], before)
            after = np.where(climbs, after, self.head[after])
            words, before, after = words[going], before[going], after[going]
        word, head = np.concatenate(found, axis=1)
        # Punctuation that has dependents can bring a descendant onto the path.
        keep = (head != self.none) & ~self.dominates(word, head)
        order = np.lexsort((head[keep], word[keep]))
        return word[keep][order], head[keep][order]

    def dominates(self, word: np.ndarray, other: np.ndarray) -> np.ndarray:
        while (deeper := self.depth[other] > self.depth[word]).any():
            other = np.where(deeper, self.head[other], other)
        return other == word
