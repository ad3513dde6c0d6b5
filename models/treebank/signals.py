"""The signs that a word is wrongly annotated, each as a number. The weights make a score of them."""

import numpy as np
import pandas as pd

from silversmith.models.treebank.breaches import MISFIT
from silversmith.models.treebank.trees import Trees

_FLOOR = 1e-3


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


def of_labels(words: pd.DataFrame) -> dict[str, np.ndarray]:
    both = pd.Series(_doubt(words["label_probability"], 1e-4))
    is_first = (words["token_id"] == 1).to_numpy()
    # The words of an entity count as one. In any other column, each word stands alone.
    span = np.cumsum(is_first | ~words["label"].str.startswith("I-").to_numpy())
    of_spans = both.groupby(span).mean()
    opens = pd.Series(is_first).groupby(span).any()
    beside = np.fmax(of_spans.shift(1).mask(opens), of_spans.shift(-1).mask(opens.shift(-1, fill_value=True)))
    signals = {
        "tagger_doubt": _doubt(words["tagger_probability"], 1e-4),
        # Where the neighbours are in doubt too, it is more often the models that are lost.
        "doubt_beside": beside.fillna(np.log(1e-4)).loc[span].to_numpy(),
    }
    if "reader_probability" in words:
        signals["reader_doubt"] = _doubt(words["reader_probability"], 1e-4)
    return signals | _of_predictions(words, ("label",))
