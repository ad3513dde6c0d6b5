"""Describe suggested corrections by patterns, so that a reviewer can decide similar ones together.

For example, "NOUN: obj of VERB → obl" covers the nouns whose relation to a verb should be obl and not obj.
"""

import numpy as np
import pandas as pd

from silversmith.models.treebank.columns import ENTITIES, TREE
from silversmith.models.treebank.features.lexicon import normalize_form
from silversmith.models.treebank.sentences import NONE, map_distinct
from silversmith.models.treebank.trees import Trees

_COMMON_WORD = 20


class PatternFinder:
    """Describes each suggested correction by a pattern, such as "NOUN: obj of VERB → obl".

    Corrections that share a pattern can be reviewed together. `scored` has a row for every word of the
    corpus, in order. Row i has the form `words[word[i]]` and the POS tag `tags[tag[i]]`. `link[i]` is the row
    index of the word's head (for trees) or predicate (for semantic roles). For other annotation, `link`
    points at no word.
    """

    def __init__(self, scored: pd.DataFrame, column: str) -> None:
        self.scored, self.column, self.trees = scored, column, Trees(scored)
        lowered = map_distinct(scored["form"], normalize_form)
        endings = map_distinct(scored["form"], lambda form: f"…{form[-1:]}")
        tags = scored["upos"].where(
            scored["upos"] != NONE, scored["xpos"].str.replace(r".*\+", "", regex=True)
        )
        self.forms = scored["form"].to_numpy(object)
        self.word, self.words = pd.factorize(np.append(lowered, ""))
        self.tag, self.tags = pd.factorize(
            np.append(tags.where(tags != NONE, endings).to_numpy(object), "root")
        )
        self.link = self.trees.rows_of(scored["head" if column == TREE else "predicate"])

    def _suggested_links(self, candidates: pd.DataFrame) -> np.ndarray:
        """Return the row index of the suggested head for each possible error in `candidates`.

        For semantic roles, return the row index of the predicate instead.
        """
        ids = candidates["suggested_head" if self.column == TREE else "predicate"]
        return self.trees.rows_of(ids, candidates.index.to_numpy())

    def patterns(self, candidates: pd.DataFrame) -> list[str]:
        """Describe each suggested correction in `candidates` by a string that similar corrections share.

        "NOUN: obj of VERB → obl" means that a noun's relation to a verb should be obl and not obj. A frequent
        word or a named entity is quoted in place of its POS tag.
        """
        rows, frequent = candidates.index.to_numpy(), np.bincount(self.word) >= _COMMON_WORD
        words = np.where(
            frequent[self.word[rows]], "“" + self.words[self.word[rows]] + "”", self.tags[self.tag[rows]]
        )
        if self.column == ENTITIES:
            words = "“" + candidates["form"].map(normalize_form).to_numpy(object) + "”"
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
