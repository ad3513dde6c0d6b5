"""Validation rules of Universal Dependencies (UD). They apply to any scheme that uses UD's relation names."""

import numpy as np
import pandas as pd

from silversmith.models.treebank.sentences import map_distinct, without_subtype
from silversmith.models.treebank.trees import Trees

SECOND_ROOT, HEAD_LAST, TAG_MISMATCH = "second root", "head comes last", "tag does not fit"

_FUNCTION_WORDS = ("case", "mark", "aux", "cop", "cc", "fixed", "goeswith", "punct")
_UNDER_FUNCTION_WORDS = ("fixed", "goeswith", "reparandum", "conj", "cc", "punct", "advmod")
_HEAD_FIRST = ("conj", "fixed", "flat", "goeswith", "appos")
_TAGS = {
    "det": ("DET", "PRON"),
    "nummod": ("NUM", "NOUN", "SYM"),
    "advmod": ("ADV", "ADJ", "CCONJ", "DET", "PART", "SYM"),
    "aux": ("AUX",),
    "cop": ("AUX", "PRON", "DET", "SYM"),
    "punct": ("PUNCT",),
}


def violated_rules(words: pd.DataFrame, trees: Trees) -> np.ndarray:
    """Return the name of the first UD validation rule that each word violates, or "" if it violates none."""
    relations, head = pd.Series(map_distinct(words["label"], without_subtype)), trees.head[:-1]
    is_root = (head == trees.none) & (relations == "root").to_numpy()

    def among_siblings(chosen: pd.Series) -> np.ndarray:
        return chosen.to_numpy() & (np.bincount(head, chosen, trees.none + 1)[head] > 1)

    def of_head(values: np.ndarray) -> np.ndarray:
        return np.append(values, False)[head]

    def has_child(chosen: pd.Series) -> np.ndarray:
        return np.bincount(head, chosen, trees.none + 1)[:-1] > 0

    is_outer = words["label"].str.endswith(":outer").to_numpy()
    is_leaf = relations.isin(_FUNCTION_WORDS).to_numpy()
    tags, misfit = words["upos"].to_numpy(object), np.zeros(len(words), bool)
    for relation, allowed in _TAGS.items():
        misfit |= (relations == relation).to_numpy() & ~pd.Series(tags).isin([*allowed, "_"]).to_numpy()
    rules = {
        SECOND_ROOT: is_root & pd.Series(np.where(is_root, trees.sentence, -1)).duplicated().to_numpy(),
        "two subjects": among_siblings(relations.isin(("nsubj", "csubj")) & ~is_outer),
        "two objects": among_siblings(relations == "obj"),
        "child of a function word": of_head(is_leaf) & ~relations.isin(_UNDER_FUNCTION_WORDS).to_numpy(),
        HEAD_LAST: relations.isin(_HEAD_FIRST).to_numpy() & (head > trees.rows) & (head != trees.none),
        TAG_MISMATCH: misfit & ~has_child(relations.isin(("fixed", "goeswith"))),
    }
    return np.select(list(rules.values()), list(rules), "")
