"""The error features: numbers that indicate that a word's annotation is wrong.

A feature's name is its key in a model's stored weights, and in scores.parquet:

    *_doubt        the log-odds against the annotation: under the XGBoost model of labels or of heads,
                   the neural parser, the feature tagger ("tagger") or the neural tagger ("reader")
    doubt_below, doubt_above, doubt_beside
                   the highest log-odds against the label of a dependent, the head or a neighbour
    *_rarity       the negative log corpus frequency of an arc pattern
    breach         whether the word violates a UD validation rule, and breach_below whether a dependent does
    predicted_*    whether the user's own parser or tagger disagrees with the annotation
"""

import numpy as np
import pandas as pd

from silversmith.models.treebank.columns import ENTITIES
from silversmith.models.treebank.features.ud_rules import TAG_MISMATCH
from silversmith.models.treebank.trees import Trees

_FLOOR, _LABEL_FLOOR = 1e-3, 1e-4


def _log_odds_against(probability: pd.Series, floor: float = _FLOOR) -> np.ndarray:
    """Return log((1 - p) / p). The small constant `floor` is added to p and to 1 - p, to keep this finite."""
    return np.log((1 - probability.to_numpy() + floor) / (probability.to_numpy() + floor))


def _max_over_dependents(trees: Trees, values: np.ndarray, least: float) -> np.ndarray:
    """Return, for each word, the maximum of `values` over its dependents. The argument `least` is a floor."""
    highest = np.full(trees.none + 1, least)
    np.maximum.at(highest, trees.head[:-1], values)
    return highest[:-1]


def _prediction_features(words: pd.DataFrame, parts: tuple[str, ...]) -> dict[str, np.ndarray]:
    """Return features that mark where the user's own parser or tagger disagrees with the annotation.

    `parts` names what is compared: "head", "label" or both. A word with no prediction counts as agreeing.
    """
    if "predicted_label" not in words:
        return {}
    known = words["predicted_label"].notna()
    return {
        f"predicted_{part}": (known & (words[f"predicted_{part}"] != words[part])).to_numpy()
        for part in parts
    }


def tree_features(words: pd.DataFrame, trees: Trees, violations: np.ndarray) -> dict[str, np.ndarray]:
    """Return the features that indicate a wrong head or label.

    The result maps each feature's name to an array with a value for each word. `violations` has the name of
    the UD validation rule that each word violates, or "".
    """
    # The log-odds against a word's label are a weighted mean of two values. The bare relation (obl) counts
    # most, and the full label (obl:tmod) little, because treebanks annotate subtypes less consistently.
    label = 0.8 * _log_odds_against(words["relation_probability"]) + 0.2 * _log_odds_against(
        words["label_probability"]
    )
    # Ignore the UD rule that a POS tag must suit the relation, as DET suits det. Many treebanks choose the
    # tag by the word's form and not by its function, so that rule is often violated on purpose.
    violates = (violations != "") & (violations != TAG_MISMATCH)
    features = {
        "label_doubt": label,
        "head_doubt": _log_odds_against(words["head_probability"]),
        # An annotation error usually involves several arcs, so also use the log-odds against the labels of
        # the word's dependents ("below") and of its head ("above").
        "doubt_below": _max_over_dependents(trees, label, np.log(_FLOOR)),
        "doubt_above": np.append(label, np.log(_FLOOR))[trees.head[:-1]],
        "place_rarity": words["place_rarity"].to_numpy(),
        "use_rarity": words["use_rarity"].to_numpy(),
        "length": np.log1p((words["head"] - words["token_id"]).abs() * (words["head"] > 0)).to_numpy(),
        "punctuation": trees.punctuation,
        "breach": violates,
        "breach_below": _max_over_dependents(trees, violates, 0),
    }
    if "parser_head" in words:
        features["parser_doubt"] = _log_odds_against(
            words["parser_head_probability"] * words["parser_relation_probability"]
        )
    return features | _prediction_features(words, ("head", "label"))


def annotated_and_rival(words: pd.DataFrame, kind: str) -> tuple[np.ndarray, np.ndarray]:
    """Return two probabilities for each word: that of its annotation, and that of the best alternative.

    The argument `kind` is "label" or "head", and says which part of the annotation is meant.
    """
    annotated, first, second = (words[f"{kind}_{name}"].to_numpy() for name in ("probability", "p1", "p2"))
    return annotated, np.where(annotated < first, first, second)


def _rival_share(words: pd.DataFrame) -> np.ndarray:
    """Return log(P(best other label) / P(all other labels)) for each word.

    "Other" means other than the annotated label. A high value suggests a real error. A model that has found
    an error favours one other label, while a confused model spreads the probability over many.
    """
    annotated, rival = annotated_and_rival(words, "label")
    return np.log((rival + 1e-6) / (1 - annotated + 1e-6))


def _span_length(words: pd.DataFrame) -> np.ndarray:
    """Return the log of the length, in words, of each word's named entity, or 0 outside entities.

    This feature lowers the error score of long entities, such as titles. Long entities are hard to learn, so
    the taggers often disagree even with a correct annotation.
    """
    span = np.cumsum(~words["label"].str.startswith("I-").to_numpy())
    return np.log(np.bincount(span)[span])


def _neighbour_log_odds(words: pd.DataFrame) -> np.ndarray:
    """Return how strongly the models disagree with the label of the previous or the next word.

    The value is the higher of the two log-odds against those labels. When the models disagree with a word's
    neighbours too, the fault is more often the models' than the annotator's.
    """
    doubts = pd.Series(_log_odds_against(words["label_probability"], _LABEL_FLOOR))
    sentences = doubts.groupby(np.cumsum(words["token_id"].to_numpy() == 1))
    return np.fmax(sentences.shift(1), sentences.shift(-1)).fillna(np.log(_LABEL_FLOOR)).to_numpy()


def label_features(words: pd.DataFrame, column: str) -> dict[str, np.ndarray]:
    """Return the features that indicate a wrong tag, morphological feature, entity or semantic role.

    The result maps each feature's name to an array with a value for each word.
    """
    models = [name for name in ("tagger", "reader") if f"{name}_probability" in words]
    features = {
        f"{name}_doubt": _log_odds_against(words[f"{name}_probability"], _LABEL_FLOOR) for name in models
    }
    features["rival_share"] = _rival_share(words)
    if column == ENTITIES:
        features["span_length"] = _span_length(words)
    else:
        features["doubt_beside"] = _neighbour_log_odds(words)
    return features | _prediction_features(words, ("label",))
