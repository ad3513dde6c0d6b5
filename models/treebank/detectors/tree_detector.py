"""The detector for dependency trees: XGBoost models of labels and heads, and an optional neural parser."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from silversmith.models.treebank.detectors import boosters
from silversmith.models.treebank.features.arcs import ArcFeaturizer
from silversmith.models.treebank.features.frequencies import ArcFrequencies
from silversmith.models.treebank.features.lexicon import Lexicon
from silversmith.models.treebank.sentences import without_subtype

if TYPE_CHECKING:
    from xgboost import Booster

    from silversmith.models.treebank.detectors.neural_ensemble import NeuralEnsemble, Parse


def two_best(annotated: np.ndarray, best: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the highest and the second highest of three probabilities, for each word.

    `annotated` is the probability of the word's annotated label or head. `best` and `second` are the
    probabilities of the two likeliest alternatives.
    """
    ordered = np.sort([annotated, best, second], axis=0)
    return ordered[2], ordered[1]


@dataclass(frozen=True)
class TreeDetector:
    """Predicts each word's dependency label and head. `labels` and `heads` are the two XGBoost models.

    The predictions are added to a DataFrame of words. In the names of its new columns, "rival" means the
    likeliest label or head other than the annotated one.
    """

    lexicon: Lexicon
    rich_features: bool
    labels: "Booster"
    heads: "Booster | None"
    frequencies: ArcFrequencies
    neural: "NeuralEnsemble | None" = None

    @classmethod
    def fit(
        cls,
        words: pd.DataFrame,
        lexicon: Lexicon,
        *,
        rich_features: bool,
        label_rounds: int,
        head_rounds: int,
        seed: int,
    ) -> "TreeDetector":
        """Train two XGBoost models, for dependency labels and for heads, and count each kind of arc.

        If `head_rounds` is 0, the head model is skipped.
        """
        featurizer = ArcFeaturizer(words, lexicon, rich_features)
        labels = boosters.train_labels(featurizer, len(lexicon.labels), label_rounds, seed)
        heads = boosters.train_heads(featurizer, head_rounds, seed) if head_rounds else None
        return cls(lexicon, rich_features, labels, heads, ArcFrequencies.count(words, featurizer))

    @property
    def names(self) -> list[str]:
        """The dependency labels, in the order of their class indices."""
        return self.lexicon.labels

    def label_codes(self, words: pd.DataFrame) -> np.ndarray:
        """Return the class index of each word's annotated label, or -1 for an unknown label."""
        return self.lexicon.label_codes(words)

    def probabilities(self, words: pd.DataFrame, states: np.ndarray | None = None) -> pd.DataFrame:
        """Add columns with the probability of each word's label and head, and the best alternatives.

        `states` has each word's vector from the pretrained encoder. Without it, the neural parser is not run.
        """
        featurizer = ArcFeaturizer(words, self.lexicon, self.rich_features)
        probabilities = self._label_probabilities(
            featurizer, featurizer.trees.rows, featurizer.trees.head[:-1]
        )
        columns = self._label_columns(featurizer, probabilities) | self._head_columns(
            featurizer, words["head"].to_numpy()
        )
        if self.neural and states is not None:
            columns |= self._parser_columns(featurizer, probabilities, self.neural.parse(words, states))
        return words.assign(**columns, **self.frequencies.rarities(words, featurizer))

    def _label_probabilities(
        self, featurizer: ArcFeaturizer, word: np.ndarray, head: np.ndarray
    ) -> np.ndarray:
        return self.labels.predict(featurizer.features(word, head).matrix()).astype(float)[
            :, : len(self.names)
        ]

    def _best_label(self, probabilities: np.ndarray, allowed: np.ndarray) -> np.ndarray:
        """Return each word's likeliest label among those that the (words, labels) mask `allowed` permits.

        A word with no permitted label gets None.
        """
        names = np.array(self.lexicon.labels, object)[np.where(allowed, probabilities, -1).argmax(1)]
        return np.where(allowed.any(1), names, np.array(None))

    def _allowed_labels(self, is_root: np.ndarray) -> np.ndarray:
        """Return a (words, labels) mask of the dependency labels that may be suggested for each word.

        A root word may only get a label that the treebank reserves for roots, such as "root", and other words
        may not get such a label. If the treebank reserves none, every label is allowed.
        """
        for_roots = np.isin(self.names, self.lexicon.root_labels)
        return (for_roots == is_root[:, None]) | ~for_roots.any()

    def _label_columns(self, featurizer: ArcFeaturizer, probabilities: np.ndarray) -> dict[str, np.ndarray]:
        """Reduce each word's distribution over labels to the few values from which error scores are computed.

        They include the annotated label's probability, the two highest probabilities, and the best other
        label.
        """
        is_annotated = featurizer.labels[:-1, None] == np.arange(len(self.names))
        relations = pd.factorize(pd.Series([without_subtype(name) for name in self.names]))[0]
        same_relation = np.append(relations, -1)[featurizer.labels[:-1], None] == relations
        allowed = self._allowed_labels(featurizer.trees.head[:-1] == featurizer.trees.none) & ~is_annotated
        annotated, rivals = (
            (probabilities * is_annotated).sum(1),
            np.sort(np.pad(probabilities * ~is_annotated, [(0, 0), (1, 0)]), axis=1),
        )
        first, second = two_best(annotated, rivals[:, -1], rivals[:, -2])
        return {
            "label_probability": annotated,
            "relation_probability": (probabilities * same_relation).sum(1).clip(max=1),
            "label_p1": first,
            "label_p2": second,
            "label_agrees": annotated >= first,
            "rival_label": self._best_label(probabilities, allowed),
            "rival_label_probability": (probabilities * allowed).max(1),
        }

    def _parser_columns(
        self, featurizer: ArcFeaturizer, probabilities: np.ndarray, parse: "Parse"
    ) -> dict[str, np.ndarray]:
        """Return the neural parser's probabilities and its best alternative head for each word.

        The result also revises each word's best alternative label. It does so by averaging two distributions
        over labels: the parser's, in `parse`, and XGBoost's, in `probabilities`.
        """
        parser_only = self._label_columns(featurizer, parse.labels)
        averaged = self._label_columns(featurizer, (probabilities + parse.labels) / 2)
        return {
            **{name: averaged[name] for name in ("label_agrees", "rival_label", "rival_label_probability")},
            "parser_label_probability": parser_only["label_probability"],
            "parser_relation_probability": parser_only["relation_probability"],
            "parser_head_probability": parse.annotated,
            "parser_head_agrees": parse.annotated >= parse.rival,
            "parser_head": parse.rival_head,
            "parser_label": self._best_label(parse.rival_labels, self._allowed_labels(parse.rival_head == 0)),
            "parser_rival_probability": parse.rival,
            "parser_rival_label_probability": parse.rival_labels.max(1),
        }

    def _head_columns(self, featurizer: ArcFeaturizer, heads: np.ndarray) -> dict[str, np.ndarray]:
        """Return XGBoost's probability for each word's annotated head, and its best other head.

        If a word has no other possible head, its annotated head gets the probability 1.
        """
        count = featurizer.trees.none
        annotated, best, second = np.ones(count), np.zeros(count), np.zeros(count)
        rival, label = heads.copy(), np.full(count, None, object)
        candidates, probabilities = boosters.head_probabilities(self.heads, featurizer)
        if len(probabilities):
            annotated[candidates.word[candidates.annotated]] = probabilities[candidates.annotated]
            arcs = pd.DataFrame(
                {"word": candidates.word, "head": candidates.head, "probability": probabilities}
            )[~candidates.annotated]
            arcs = arcs.sort_values("probability", ascending=False, kind="stable")
            top, next_best = (arcs.groupby("word").nth(place) for place in (0, 1))
            word, head = top["word"].to_numpy(), top["head"].to_numpy()
            best[word], second[next_best["word"]] = top["probability"], next_best["probability"]
            rival[word] = head - featurizer.trees.first[word] + 1
            allowed = ~np.isin(self.lexicon.labels, self.lexicon.root_labels)
            label[word] = self._best_label(
                self._label_probabilities(featurizer, word, head), np.tile(allowed, (len(word), 1))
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
        """Write the vocabulary, arc counts and XGBoost models, and return the settings that `load` needs."""
        self.lexicon.save(folder)
        self.frequencies.save(folder)
        self.labels.save_model(folder / "labels.ubj")
        if self.heads is not None:
            self.heads.save_model(folder / "heads.ubj")
        return {"rich_features": self.rich_features, "heads": self.heads is not None}

    @classmethod
    def load(cls, folder: Path, card: dict[str, Any]) -> "TreeDetector":
        labels = boosters.load_booster(folder / "labels.ubj")
        heads = boosters.load_booster(folder / "heads.ubj") if card["heads"] else None
        return cls(Lexicon.load(folder), card["rich_features"], labels, heads, ArcFrequencies.load(folder))
