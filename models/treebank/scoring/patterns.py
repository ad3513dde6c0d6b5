"""What a finding has in common with others that can be settled together with it."""

import numpy as np
import pandas as pd

from silversmith.models.treebank.columns import ENTITIES, TREE
from silversmith.models.treebank.features.lexicon import plain
from silversmith.models.treebank.sentences import NONE
from silversmith.models.treebank.trees import Trees

_COMMON_WORD = 20


class LinkedWords:
    """`judged` has every word in order, numbered from 0.

    A word's link is its head in a tree, or its predicate. In any other column it has none.
    """

    def __init__(self, judged: pd.DataFrame, column: str) -> None:
        self.judged, self.column, self.trees = judged, column, Trees(judged)
        codes, forms = pd.factorize(judged["form"])
        lowered = np.array([plain(form) for form in forms], object)[codes]
        endings = np.array([f"…{form[-1:]}" for form in forms], object)[codes]
        tags = judged["upos"].where(
            judged["upos"] != NONE, judged["xpos"].str.replace(r".*\+", "", regex=True)
        )
        self.forms = judged["form"].to_numpy(object)
        self.word, self.words = pd.factorize(np.append(lowered, ""))
        self.tag, self.tags = pd.factorize(
            np.append(tags.where(tags != NONE, endings).to_numpy(object), "root")
        )
        self.link = self.trees.rows_of(judged["head" if column == TREE else "predicate"])

    def _suggested_links(self, candidates: pd.DataFrame) -> np.ndarray:
        ids = candidates["suggested_head" if self.column == TREE else "predicate"]
        return self.trees.rows_of(ids, candidates.index.to_numpy())

    def patterns(self, candidates: pd.DataFrame) -> list[str]:
        """Candidates share a pattern if the same change is suggested for like words under like heads."""
        rows, frequent = candidates.index.to_numpy(), np.bincount(self.word) >= _COMMON_WORD
        words = np.where(
            frequent[self.word[rows]], "“" + self.words[self.word[rows]] + "”", self.tags[self.tag[rows]]
        )
        if self.column == ENTITIES:
            words = "“" + candidates["form"].map(plain).to_numpy(object) + "”"
        labels, others = candidates["label"], candidates["suggested_label"]
        if self.column != TREE:
            return [
                f"{word}: {label} → {other}" for word, label, other in zip(words, labels, others, strict=True)
            ]
        old, new = (
            self.tags[self.tag[heads]] for heads in (self.link[rows], self._suggested_links(candidates))
        )
        return [
            f"{word}: {label} of {head} → {other}"
            + (f" of {'another ' * (head == target)}{target}" if kind == "head" else "")
            for word, kind, label, head, other, target in zip(
                words, candidates["kind"], labels, old, others, new, strict=True
            )
        ]
