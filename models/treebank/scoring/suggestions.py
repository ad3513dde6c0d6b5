"""Choose the one change to suggest for each word of a tree. Accepted alone, it leaves a tree."""

import numpy as np
import pandas as pd

from silversmith.models.treebank.features.ud_rules import HEAD_LAST, SECOND_ROOT
from silversmith.models.treebank.trees import Trees


class Suggestions:
    """Each word's suggested head, as a row of `trees`, and label. A later offer replaces an earlier one."""

    def __init__(self, words: pd.DataFrame) -> None:
        self.words, self.trees = words, Trees(words)
        self.own_head, self.own_label = self.trees.head[:-1], words["label"].to_numpy(object)
        self.head, self.label = self.own_head, words["rival_label"].to_numpy(object)

    def ids_of(self, rows: np.ndarray) -> np.ndarray:
        return np.where(rows == self.trees.none, 0, rows - self.trees.first + 1)

    def offer(self, where: pd.Series | np.ndarray, head: np.ndarray, label: pd.Series | np.ndarray) -> None:
        where = np.asarray(where) & pd.notna(np.asarray(label, object)) & (head != self.trees.rows)
        self.head, self.label = np.where(where, head, self.head), np.where(where, label, self.label)

    def from_parser(self) -> None:
        """Whichever is likelier by both opinions: another label under the same head, or another arc."""
        words, boosted = self.words, self.words["head_probability"]
        relabelled = (words["parser_head_probability"] + boosted) * words["rival_label_probability"]
        seconded = words["head_p1"].where(boosted < words["head_p1"], words["head_p2"])
        head = words["parser_rival_probability"] + seconded * (words["rival_head"] == words["parser_head"])
        moves = (head * words["parser_rival_label_probability"] > relabelled) | words["rival_label"].isna()
        self.offer(~moves, self.own_head, words["rival_label"])
        self.offer(moves, self.trees.rows_of(words["parser_head"]), words["parser_label"])

    def from_predictions(self) -> None:
        """The user's parser is heard where our own models find the annotation likelier than not."""
        words = self.words
        is_content = words["label_agrees"] & (
            words.get("parser_head_probability", words["head_probability"]) > 0.5
        )
        head = self.trees.rows_of(words["predicted_head"].fillna(words["head"]).astype(int))
        differs = (head != self.own_head) | (words["predicted_label"] != words["label"])
        self.offer(is_content & differs, head, words["predicted_label"])

    def from_rules(self, breach: np.ndarray) -> np.ndarray:
        """Gives the words that are to swap places with their heads."""
        trees, above = self.trees, np.minimum(self.own_head, self.trees.none - 1)
        roots = np.flatnonzero(self.own_head == trees.none)
        first_root = roots[np.unique(trees.sentence[roots], return_index=True)[1]][trees.sentence]
        is_open = (self.head == trees.none) | trees.dominates(trees.rows, self.head)
        self.offer((breach == SECOND_ROOT) & is_open, first_root, np.full(trees.none, "parataxis", object))
        swaps = breach == HEAD_LAST
        self.offer(swaps, self.own_head[above], self.own_label[above])
        return swaps

    def second_changes(self, swaps: np.ndarray) -> pd.Series:
        """As id:head:label, the change to another word that each suggestion needs, if it needs one.

        A new root gets the old one beneath it. A dependent that becomes a word's head takes its place.
        """
        trees, words = self.trees, self.words
        root = trees.rows
        while (climbs := trees.head[root] != trees.none).any():
            root = np.where(climbs, trees.head[root], root)
        lowers = swaps | ((self.head == trees.none) & (self.own_head != trees.none))
        raises = ~swaps & (self.head != trees.none) & trees.dominates(trees.rows, self.head)
        other = np.select([swaps, lowers, raises], [self.own_head, root, self.head], trees.rows)
        head, label = np.where(lowers, trees.rows, self.own_head), self.own_label
        if "parser_head" in words:
            # The parser often knows what else the change entails.
            known = self.trees.rows_of(words["parser_head"])[other]
            is_outside = ((known == trees.none) == (head == trees.none)) & ~trees.dominates(trees.rows, known)
            fits = (
                ~swaps
                & np.where(lowers, known == trees.rows, is_outside)
                & words["parser_label"].notna().to_numpy()[other]
            )
            head = np.where(fits, known, head)
            label = np.where(fits, words["parser_label"].to_numpy(object)[other], label)
        needed = np.flatnonzero(lowers | raises)
        parts = zip(self.ids_of(other)[needed], self.ids_of(head)[needed], label[needed], strict=True)
        texts = [":".join(map(str, three)) for three in parts]
        return pd.Series(texts, words.index[needed], "str").reindex(words.index)
