"""Many dependency trees as flat arrays, so that features can be computed for all words at once."""

import unicodedata
from functools import cached_property

import numpy as np
import pandas as pd

from silversmith.models.treebank.sentences import map_distinct


def _is_punctuation(words: pd.DataFrame) -> np.ndarray:
    """Return a mask of the words that are punctuation.

    These are the words with the UPOS tag PUNCT, and the untagged words that have only punctuation characters.
    """
    marks = map_distinct(words["form"], lambda form: all(unicodedata.category(c)[0] == "P" for c in form))
    return np.where(words["upos"] == "_", marks.astype(bool), words["upos"] == "PUNCT")


class Trees:
    """The dependency trees of a table of words, in which each word is identified by its row index.

    `head[i]` is the row of word i's head. `first[i]` and `last[i]` are the first and last rows of word i's
    sentence. `none` is a sentinel index, one past the last row, which means "no such word". Root words have
    `none` as their head.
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
        # Encode each (head, dependent) pair as one integer, and sort them, so that the method `child` can
        # find a head's dependents by binary search.
        self._arcs = np.sort(self.head[:-1] * (self.none + 1) + self.rows)

    @cached_property
    def depth(self) -> np.ndarray:
        """The depth of each word in its tree, where the root word has 1.

        The array ends with an extra 0, for the placeholder row `self.none`, which means "no such word".
        """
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
        """Convert word ids, which count from 1 in each sentence, to row indices in the table of all words.

        `ids[i]` is looked up in the sentence that contains the row `word[i]`. By default there is one id for
        each word of the table. The id 0, for the root, gives the placeholder row `self.none`.
        """
        return np.where(ids == 0, self.none, self.first[word] + ids.to_numpy() - 1)

    def beside(self, word: np.ndarray, row: np.ndarray) -> np.ndarray:
        """Keep look-ups of neighbouring words from crossing a sentence boundary.

        Both arguments are arrays of row indices in the table of all words. Return `row[i]` if it is in the
        same sentence as `word[i]`, and otherwise `self.none`, which means "no such word". For example,
        `beside(word, word + 1)` is the next word, or `self.none` at the end of a sentence.
        """
        return np.where((self.first[word] <= row) & (row <= self.last[word]), row, self.none)

    def child(self, parent: np.ndarray, position: np.ndarray, side: int, skip: int = 0) -> np.ndarray:
        """For each i, find the dependent of `parent[i]` that is nearest to `position[i]` on one side.

        `side` is -1 to look strictly to the left, and 1 to look strictly to the right. `skip=1` gives the
        second nearest. All three arrays, including the result, hold the row indices of words. Where there is
        no such dependent, the result is the placeholder row `self.none`.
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
        """List the heads that each word could attach to without crossing another arc.

        The result is two parallel arrays of row indices, (word, head), sorted by word.

        Let L and R be the words just left and right of a word's subtree. The candidate heads are the words on
        the tree path from L to R. The candidates thus do not depend on the annotated head, and include no
        descendant.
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
        # Drop any head that is the word's own descendant. The search can reach one if a punctuation mark has
        # dependents.
        keep = (head != self.none) & ~self.dominates(word, head)
        order = np.lexsort((head[keep], word[keep]))
        return word[keep][order], head[keep][order]

    def dominates(self, word: np.ndarray, other: np.ndarray) -> np.ndarray:
        """Return, for each i, whether `other[i]` is `word[i]` itself or one of its descendants.

        Both arrays hold the row indices of words.
        """
        while (deeper := self.depth[other] > self.depth[word]).any():
            other = np.where(deeper, self.head[other], other)
        return other == word
