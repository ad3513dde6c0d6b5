"""Many dependency trees as flat arrays, so that features can be computed for all words at once."""

import unicodedata
from functools import cached_property

import numpy as np
import pandas as pd

from silversmith.models.treebank.sentences import map_distinct


def _is_punctuation(words: pd.DataFrame) -> np.ndarray:
    """Mark the punctuation, by UPOS tag or else, for a word with no tag, by Unicode category."""
    marks = map_distinct(words["form"], lambda form: all(unicodedata.category(c)[0] == "P" for c in form))
    return np.where(words["upos"] == "_", marks.astype(bool), words["upos"] == "PUNCT")


class Trees:
    """The dependency trees of a `word_frame`, in which each word is identified by its row number.

    The extra row `none`, one past the last word, stands both for the root and for "no such word". For each
    word, `head` is the row of its head, and `first` and `last` are the first and last rows of its sentence.
    """

    def __init__(self, words: pd.DataFrame) -> None:
        self.none = len(words)
        self.rows = np.arange(self.none)
        ids, heads = words["token_id"].to_numpy(), words["head"].to_numpy()
        self.sentence = np.cumsum(ids == 1) - 1
        self.first = self.rows - ids + 1
        self.last = self.first + np.bincount(self.sentence)[self.sentence] - 1
        self.head = np.append(np.where(heads == 0, self.none, self.first + heads - 1), self.none)
        self.punctuation = _is_punctuation(words)
        # Each arc as one number, sorted by head and then by dependent, so that `child` can bisect.
        self._arcs = np.sort(self.head[:-1] * (self.none + 1) + self.rows)

    @cached_property
    def depth(self) -> np.ndarray:
        """The depth of each word in its tree. The root word has depth 1, and the row `none` has 0."""
        depth, above = np.append(np.ones(self.none, int), 0), self.head
        while (above != self.none).any():
            depth, above = depth + depth[above], above[above]
        return depth

    @cached_property
    def edges(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows of the leftmost and of the rightmost word in each word's subtree, ignoring punctuation."""
        left, right = np.arange(self.none + 1), np.arange(self.none + 1)
        order = np.argsort(-self.depth[:-1], kind="stable")
        order = order[~self.punctuation[order]]
        for level in np.split(order, np.flatnonzero(np.diff(self.depth[order])) + 1):
            np.minimum.at(left, self.head[level], left[level])
            np.maximum.at(right, self.head[level], right[level])
        return left[:-1], right[:-1]

    def rows_of(self, ids: pd.Series, word: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Convert word ids to rows. Each id is in the sentence of the matching `word`. 0 is the root."""
        return np.where(ids == 0, self.none, self.first[word] + ids.to_numpy() - 1)

    def beside(self, word: np.ndarray, row: np.ndarray) -> np.ndarray:
        """Return each `row` that is in the same sentence as the matching `word`, and otherwise `none`."""
        return np.where((self.first[word] <= row) & (row <= self.last[word]), row, self.none)

    def child(self, parent: np.ndarray, position: np.ndarray, side: int, skip: int = 0) -> np.ndarray:
        """Return each parent's nearest child strictly to the left (side -1) or right (side 1) of a position.

        `skip` passes over that many nearer children. The result is `none` where there is no such child.
        """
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

    def projective_heads(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the (word, head) pairs of all arcs that would cross no other arc, sorted by word.

        A word's candidate heads lie on the tree path between the two words that flank its subtree. The
        candidates therefore do not depend on the annotated head, and include no descendant of the word.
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
        """Return whether each `word` is an ancestor of the matching `other` word, or is that word itself."""
        while (deeper := self.depth[other] > self.depth[word]).any():
            other = np.where(deeper, self.head[other], other)
        return other == word
