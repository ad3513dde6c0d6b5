"""Choose the new head and label to suggest for each word of a dependency tree.

Accepting any single suggestion leaves a valid tree.
"""

import numpy as np
import pandas as pd

from silversmith.models.treebank.features.ud_rules import HEAD_LAST, SECOND_ROOT
from silversmith.models.treebank.trees import Trees


class Suggestions:
    """The correction to suggest for each word: a `head`, as a row index, and a dependency `label`.

    At first, each word keeps its annotated head and gets its likeliest other label. The method `offer` and
    the `from_*` methods then overwrite the suggestions of some words.
    """

    def __init__(self, words: pd.DataFrame) -> None:
        self.words, self.trees = words, Trees(words)
        self.annotated_head, self.annotated_label = self.trees.head[:-1], words["label"].to_numpy(object)
        self.head, self.label = self.annotated_head, words["rival_label"].to_numpy(object)

    def ids_of(self, rows: np.ndarray) -> np.ndarray:
        """Convert row indices in the table of all words to word ids, which count from 1 in each sentence.

        `rows` has one value for each word, such as the row of its head. The head of a root word gets the id
        0.
        """
        return np.where(rows == self.trees.none, 0, rows - self.trees.first + 1)

    def offer(self, where: pd.Series | np.ndarray, head: np.ndarray, label: pd.Series | np.ndarray) -> None:
        """Set the suggested head and label of the words that the mask `where` selects.

        A word keeps its earlier suggestion if the new label is missing, or if the word would become its own
        head.
        """
        where = np.asarray(where) & pd.notna(np.asarray(label, object)) & (head != self.trees.rows)
        self.head, self.label = np.where(where, head, self.head), np.where(where, label, self.label)

    def from_parser(self) -> None:
        """Choose each word's suggested fix: either change only its label, or attach it to another head.

        The other head is the neural parser's best alternative. Each option scores P(head) * P(label), and the
        higher score wins. P(head) is the sum of the parser's and XGBoost's probabilities.
        """
        words, booster_probability = self.words, self.words["head_probability"]
        relabelled = (words["parser_head_probability"] + booster_probability) * words[
            "rival_label_probability"
        ]
        booster_support = words["head_p1"].where(booster_probability < words["head_p1"], words["head_p2"])
        head = words["parser_rival_probability"] + booster_support * (
            words["rival_head"] == words["parser_head"]
        )
        moves = (head * words["parser_rival_label_probability"] > relabelled) | words["rival_label"].isna()
        self.offer(~moves, self.annotated_head, words["rival_label"])
        self.offer(moves, self.trees.rows_of(words["parser_head"]), words["parser_label"])

    def from_predictions(self) -> None:
        """Suggest the head and label that the user's own parser predicts, if they differ from the annotation.

        This applies only where our own models agree with the annotation, and so have no good suggestion.
        """
        words = self.words
        supports_annotation = words["label_agrees"] & (
            words.get("parser_head_probability", words["head_probability"]) > 0.5
        )
        head = self.trees.rows_of(words["predicted_head"].fillna(words["head"]).astype(int))
        differs = (head != self.annotated_head) | (words["predicted_label"] != words["label"])
        self.offer(supports_annotation & differs, head, words["predicted_label"])

    def from_rules(self, violations: np.ndarray) -> np.ndarray:
        """Suggest fixes for two violations of the validation rules of Universal Dependencies.

        - A sentence's second root is attached to the first root.
        - Relations such as conj and flat must be head-initial. Where the dependent comes first, the dependent
          and the head swap places in the tree.

        Return a mask of the dependents that swap.
        """
        trees, above = self.trees, np.minimum(self.annotated_head, self.trees.none - 1)
        roots = np.flatnonzero(self.annotated_head == trees.none)
        first_root = roots[np.unique(trees.sentence[roots], return_index=True)[1]][trees.sentence]
        stays_rooted = (self.head == trees.none) | trees.dominates(trees.rows, self.head)
        self.offer(
            (violations == SECOND_ROOT) & stays_rooted, first_root, np.full(trees.none, "parataxis", object)
        )
        swaps = violations == HEAD_LAST
        self.offer(swaps, self.annotated_head[above], self.annotated_label[above])
        return swaps

    def companion_changes(self, swaps: np.ndarray) -> pd.Series:
        """Return, for each word's suggested fix, any change that a second word needs to keep the tree valid.

        If a word becomes the root, the old root is attached to the new root. If a word is attached to its own
        descendant, the descendant takes the word's old place. The mask `swaps` marks the words that trade
        places with their head.

        A change is written as "id:head:label". Most fixes need none, and get NaN.
        """
        trees, words = self.trees, self.words
        root = trees.rows
        while (climbs := trees.head[root] != trees.none).any():
            root = np.where(climbs, trees.head[root], root)
        lowers = swaps | ((self.head == trees.none) & (self.annotated_head != trees.none))
        raises = ~swaps & (self.head != trees.none) & trees.dominates(trees.rows, self.head)
        other = np.select([swaps, lowers, raises], [self.annotated_head, root, self.head], trees.rows)
        head, label = np.where(lowers, trees.rows, self.annotated_head), self.annotated_label
        if "parser_head" in words:
            # A suggested fix can force a second word (`other`) to move, to keep the tree valid. Prefer the
            # neural parser's head and label for that second word, as long as the tree stays valid.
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
