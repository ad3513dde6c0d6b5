"""Fit the two boosters on some trees, and give the probabilities of other trees' arcs."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from silversmith.models.treebank.detectors import boosters
from silversmith.models.treebank.features.arcs import Context
from silversmith.models.treebank.features.frequencies import Habits
from silversmith.models.treebank.features.lexicon import Lexicon

if TYPE_CHECKING:
    from xgboost import Booster

    from silversmith.models.treebank.detectors.neural_parser import Parse, SentenceReader


@dataclass(frozen=True)
class Method:
    rich_features: bool
    heads: bool
    label_rounds: int
    head_rounds: int
    seed: int


def two_best(annotated: np.ndarray, best: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """p1 and p2, from the annotated choice's probability and those of its two best rivals."""
    ordered = np.sort([annotated, best, second], axis=0)
    return ordered[2], ordered[1]


@dataclass(frozen=True)
class Detector:
    lexicon: Lexicon
    rich_features: bool
    labels: "Booster"
    heads: "Booster | None"
    habits: Habits
    reader: "SentenceReader | None" = None

    @classmethod
    def fit(cls, words: pd.DataFrame, lexicon: Lexicon, method: Method) -> "Detector":
        context = Context(words, lexicon, method.rich_features)
        labels = boosters.train_labels(context, len(lexicon.labels), method.label_rounds, method.seed)
        heads = boosters.train_heads(context, method.head_rounds, method.seed) if method.heads else None
        return cls(lexicon, method.rich_features, labels, heads, Habits.count(words, context))

    @property
    def names(self) -> list[str]:
        return self.lexicon.labels

    def label_codes(self, words: pd.DataFrame) -> np.ndarray:
        return self.lexicon.label_codes(words)

    def probabilities(self, words: pd.DataFrame, states: np.ndarray | None = None) -> pd.DataFrame:
        """The words, each with the probability of its label and of its head, and their best rivals."""
        context = Context(words, self.lexicon, self.rich_features)
        chances = self._label_chances(context, context.trees.rows, context.trees.head[:-1])
        found = self._of_labels(context, chances) | self._of_heads(context, words["head"].to_numpy())
        if self.reader and states is not None:
            found |= self._of_parse(context, chances, self.reader.parse(words, states))
        return words.assign(**found, **self.habits.rarities(words, context))

    def _label_chances(self, context: Context, word: np.ndarray, head: np.ndarray) -> np.ndarray:
        return boosters.label_probabilities(self.labels, context, word, head)[:, : len(self.lexicon.labels)]

    def _best_label(self, chances: np.ndarray, allowed: np.ndarray) -> np.ndarray:
        """Null where no label is allowed."""
        names = np.array(self.lexicon.labels, object)[np.where(allowed, chances, -1).argmax(1)]
        return np.where(allowed.any(1), names, np.array(None))

    def _fitting(self, is_root: np.ndarray) -> np.ndarray:
        """Where a treebank keeps labels for its roots, no other word may have one, and no root another."""
        for_roots = np.isin(self.names, self.lexicon.root_labels)
        return (for_roots == is_root[:, None]) | ~for_roots.any()

    def _of_labels(self, context: Context, chances: np.ndarray) -> dict[str, np.ndarray]:
        own = context.labels[:-1, None] == np.arange(len(self.names))
        relations = pd.factorize(pd.Series([name.partition(":")[0] for name in self.names]))[0]
        kin = np.append(relations, -1)[context.labels[:-1], None] == relations
        allowed = self._fitting(context.trees.head[:-1] == context.trees.none) & ~own
        annotated, rivals = (chances * own).sum(1), np.sort(np.pad(chances * ~own, [(0, 0), (1, 0)]), axis=1)
        first, second = two_best(annotated, rivals[:, -1], rivals[:, -2])
        return {
            "label_probability": annotated,
            "relation_probability": (chances * kin).sum(1).clip(max=1),
            "label_p1": first,
            "label_p2": second,
            "label_agrees": annotated >= first,
            "rival_label": self._best_label(chances, allowed),
            "rival_label_probability": (chances * allowed).max(1),
        }

    def _of_parse(self, context: Context, chances: np.ndarray, parse: "Parse") -> dict[str, np.ndarray]:
        """The parser's own probabilities. On the best other label, the two opinions vote."""
        alone, both = (
            self._of_labels(context, some) for some in (parse.labels, (chances + parse.labels) / 2)
        )
        return {
            **{name: both[name] for name in ("label_agrees", "rival_label", "rival_label_probability")},
            "parser_label_probability": alone["label_probability"],
            "parser_relation_probability": alone["relation_probability"],
            "parser_head_probability": parse.own,
            "parser_head_agrees": parse.own >= parse.rival,
            "parser_head": parse.rival_head,
            "parser_label": self._best_label(parse.rival_labels, self._fitting(parse.rival_head == 0)),
            "parser_rival_probability": parse.rival,
            "parser_rival_label_probability": parse.rival_labels.max(1),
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
        first, second = two_best(annotated, best, second)
        return {
            "head_probability": annotated,
            "head_p1": first,
            "head_p2": second,
            "rival_head": rival,
            "rival_head_label": label,
        }

    def save(self, folder: Path) -> dict[str, Any]:
        """Gives what `load` needs from the card."""
        self.lexicon.save(folder)
        self.habits.save(folder)
        self.labels.save_model(folder / "labels.ubj")
        if self.heads is not None:
            self.heads.save_model(folder / "heads.ubj")
        return {"rich_features": self.rich_features, "heads": self.heads is not None}

    @classmethod
    def load(cls, folder: Path, card: dict[str, Any]) -> "Detector":
        labels = boosters.load_booster(folder / "labels.ubj")
        heads = boosters.load_booster(folder / "heads.ubj") if card["heads"] else None
        return cls(Lexicon.load(folder), card["rich_features"], labels, heads, Habits.load(folder))
