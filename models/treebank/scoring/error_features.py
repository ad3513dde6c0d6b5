"""The signs that a word is wrongly annotated, each as a number. The weights make a score of them."""

import numpy as np
import pandas as pd

from silversmith.models.treebank.columns import ENTITIES
from silversmith.models.treebank.features.ud_rules import MISFIT
from silversmith.models.treebank.trees import Trees

_FLOOR, _LABEL_FLOOR = 1e-3, 1e-4


def _doubt(probability: pd.Series, floor: float = _FLOOR) -> np.ndarray:
    """The log-odds against."""
    return np.log((1 - probability.to_numpy() + floor) / (probability.to_numpy() + floor))


def _among_dependents(trees: Trees, values: np.ndarray, least: float) -> np.ndarray:
    highest = np.full(trees.none + 1, least)
    np.maximum.at(highest, trees.head[:-1], values)
    return highest[:-1]


def _of_predictions(words: pd.DataFrame, parts: tuple[str, ...]) -> dict[str, np.ndarray]:
    """0 for a word that the predictions leave out."""
    if "predicted_label" not in words:
        return {}
    known = words["predicted_label"].notna()
    return {
        f"predicted_{part}": (known & (words[f"predicted_{part}"] != words[part])).to_numpy()
        for part in parts
    }


def of_boosters(words: pd.DataFrame, trees: Trees) -> dict[str, np.ndarray]:
    # Treebanks use subtypes, as in obl:tmod, less consistently than relations.
    label = 0.8 * _doubt(words["relation_probability"]) + 0.2 * _doubt(words["label_probability"])
    return {
        "label_doubt": label,
        "head_doubt": _doubt(words["head_probability"]),
        # A wrong analysis seldom stops at one arc.
        "doubt_below": _among_dependents(trees, label, np.log(_FLOOR)),
        "doubt_above": np.append(label, np.log(_FLOOR))[trees.head[:-1]],
        "place_rarity": words["place_rarity"].to_numpy(),
        "use_rarity": words["use_rarity"].to_numpy(),
        "length": np.log1p((words["head"] - words["token_id"]).abs() * (words["head"] > 0)).to_numpy(),
        "punctuation": trees.punctuation,
    }


def of_tree(words: pd.DataFrame, trees: Trees, breach: np.ndarray) -> dict[str, np.ndarray]:
    # Many treebanks tag a word by its form, whatever its relation.
    breaks = (breach != "") & (breach != MISFIT)
    signals = of_boosters(words, trees) | {
        "breach": breaks,
        "breach_below": _among_dependents(trees, breaks, 0),
    }
    if "parser_head" in words:
        signals["parser_doubt"] = _doubt(
            words["parser_head_probability"] * words["parser_relation_probability"]
        )
    return signals | _of_predictions(words, ("head", "label"))


def own_and_rival(words: pd.DataFrame, kind: str) -> tuple[np.ndarray, np.ndarray]:
    """The probability of each word's label or head, and that of the likeliest other."""
    own, first, second = (words[f"{kind}_{name}"].to_numpy() for name in ("probability", "p1", "p2"))
    return own, np.where(own < first, first, second)


def _rival_share(words: pd.DataFrame) -> np.ndarray:
    """How much of the doubt goes to one other label. Models that are lost spread it over many."""
    own, rival = own_and_rival(words, "label")
    return np.log((rival + 1e-6) / (1 - own + 1e-6))


def _span_length(words: pd.DataFrame) -> np.ndarray:
    """A long entity, such as a title, is hard to learn, and so is often doubted though it is right."""
    span = np.cumsum(~words["label"].str.startswith("I-").to_numpy())
    return np.log(np.bincount(span)[span])


def _doubt_beside(words: pd.DataFrame) -> np.ndarray:
    """Where the neighbours are in doubt too, it is more often the models that are lost."""
    doubts = pd.Series(_doubt(words["label_probability"], _LABEL_FLOOR))
    sentences = doubts.groupby(np.cumsum(words["token_id"].to_numpy() == 1))
    return np.fmax(sentences.shift(1), sentences.shift(-1)).fillna(np.log(_LABEL_FLOOR)).to_numpy()


def of_labels(words: pd.DataFrame, column: str) -> dict[str, np.ndarray]:
    opinions = [name for name in ("tagger", "reader") if f"{name}_probability" in words]
    signals = {f"{name}_doubt": _doubt(words[f"{name}_probability"], _LABEL_FLOOR) for name in opinions}
    signals["rival_share"] = _rival_share(words)
    if column == ENTITIES:
        signals["span_length"] = _span_length(words)
    else:
        signals["doubt_beside"] = _doubt_beside(words)
    return signals | _of_predictions(words, ("label",))
