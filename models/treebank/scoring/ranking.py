"""From probabilities to one score for each word, a suggestion, and the paper's flags."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from silversmith.models.treebank.columns import TREE, kind_of
from silversmith.models.treebank.features.ud_rules import SECOND_ROOT, breaches
from silversmith.models.treebank.scoring import error_features
from silversmith.models.treebank.scoring.suggestions import Suggestions
from silversmith.models.treebank.scoring.weights import FORMAT_1, Weights

SIGNAL = "signal_"


@dataclass(frozen=True)
class Rules:
    """A model of format 1 has no `weights`, and knows nothing of UD's rules."""

    ranking: str
    disagreement: float
    close_call: float
    weights: Weights | None = None
    column: str = TREE


def combined(values: dict[str, np.ndarray], weights: Weights) -> np.ndarray:
    """A row for each score. The signals of predictions count only where there are some."""
    names = [name for name in weights if name != "bias" and (name in values or "predicted" not in name)]
    sums = sum(np.outer(weights[name], values[name]) for name in names)
    return expit(sums + np.array(weights["bias"])[:, None])


def _margin(words: pd.DataFrame, kind: str) -> np.ndarray:
    own, rival = error_features.own_and_rival(words, kind)
    return (1 + rival - own) / 2


def _rule(words: pd.DataFrame, kind: str, rules: Rules) -> np.ndarray:
    own, first, second = (words[f"{kind}_{name}"] for name in ("probability", "p1", "p2"))
    fired = [first - own > rules.disagreement, first - second < rules.close_call]
    return np.select(fired, ["disagreement", "close_call"], "")


def _with(
    words: pd.DataFrame, rule: np.ndarray, values: dict[str, np.ndarray], **fields: object
) -> pd.DataFrame:
    kept = {SIGNAL + name: one.astype(np.float32) for name, one in values.items()}
    return words.assign(
        **fields, flagged=rule != "", rule=pd.Series(rule, words.index).where(rule != ""), **kept
    )


def _judge_labels(words: pd.DataFrame, rules: Rules) -> pd.DataFrame:
    values = error_features.of_labels(words, rules.column) if rules.ranking == "combined" else {}
    score = combined(values, rules.weights or {})[0] if values else _margin(words, "label")
    if "predicted_label" in words:
        # The user's tagger is heard where our own models agree with the annotation.
        is_heard = words["predicted_label"].notna() & (words["predicted_label"] != words["label"])
        is_heard &= words["label_agrees"]
        words = words.assign(
            **{
                name: words[name].mask(is_heard, words["predicted_label"])
                for name in ("rival_label", "best_label")
            }
        )
    fields = {"score": score, "kind": kind_of(rules.column), "suggested_label": words["rival_label"]}
    return _with(words, _rule(words, "label", rules), values, **fields)


def _judge_trees(words: pd.DataFrame, rules: Rules) -> pd.DataFrame:
    of_label, of_head = (_rule(words, kind, rules) for kind in ("label", "head"))
    # The boosters suggest the kind of change whose rule fired, or else the less probable one.
    by_chance = words["head_probability"] < words["label_probability"]
    doubted = np.where((of_head != "") == (of_label != ""), by_chance, of_head != "")
    moves = words["rival_head_label"].notna() & (doubted | words["rival_label"].isna())
    offers = Suggestions(words)
    offers.offer(moves, offers.trees.rows_of(words["rival_head"]), words["rival_head_label"])
    if "parser_head" in words:
        offers.from_parser()
    if "predicted_head" in words:
        offers.from_predictions()

    breach, values = np.full(len(words), ""), {}
    if rules.ranking == "margin":
        label_score, head_score = _margin(words, "label"), _margin(words, "head")
        score = np.maximum(label_score, head_score)
    elif rules.weights is None:
        score, label_score, head_score = combined(error_features.of_boosters(words, offers.trees), FORMAT_1)
    else:
        values = error_features.of_tree(words, offers.trees, breach := breaches(words, offers.trees))
        # UD allows one root, so a second is an error whatever the models think.
        score, label_score, head_score = np.maximum(combined(values, rules.weights), breach == SECOND_ROOT)
    swaps = offers.from_rules(breach)
    return _with(
        words,
        np.where(moves, of_head, of_label),
        values,
        score=score,
        label_score=label_score,
        head_score=head_score,
        kind=np.where(offers.head != offers.own_head, "head", "label"),
        suggested_head=offers.ids_of(offers.head),
        suggested_label=offers.label,
        also=offers.second_changes(swaps),
        breach=pd.Series(breach, words.index).where(breach != ""),
    )


def judge(words: pd.DataFrame, rules: Rules) -> pd.DataFrame:
    """Whole sentences with their probabilities, and now their scores too. A higher score is more suspect."""
    if rules.column == TREE:
        return _judge_trees(words, rules)
    return _judge_labels(words, rules)
