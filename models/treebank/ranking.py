"""From probabilities to one score for each word, a suggestion, and the paper's flags."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from silversmith.models.treebank.trees import Trees


@dataclass(frozen=True)
class Rules:
    ranking: str
    disagreement: float
    close_call: float


# Each score is a logistic regression on these signals, fitted on French GSD's corrections and rounded.
_WEIGHTS = pd.DataFrame(
    {
        "label_doubt": (0.3, 0.36, 0.15),
        "head_doubt": (0.12, 0.03, 0.15),
        "doubt_below": (0.12, 0.16, 0.14),
        "doubt_above": (0.07, 0.07, 0.1),
        "place_rarity": (0.28, 0.23, 0.26),
        "use_rarity": (0.18, 0.26, 0.19),
        "length": (0.33, 0.13, 0.44),
        "punctuation": (-2, -2, -2),
        "bias": (-1.2, -1.2, -2),
    },
    index=["score", "label_score", "head_score"],
)
_FLOOR = 1e-3


def _doubt(probability: pd.Series) -> np.ndarray:
    return np.log((1 - probability.to_numpy() + _FLOOR) / (probability.to_numpy() + _FLOOR))


def _combined(words: pd.DataFrame) -> list[np.ndarray]:
    trees, none = Trees(words), np.log(_FLOOR)
    # Treebanks use subtypes, as in obl:tmod, less consistently than relations.
    label = 0.8 * _doubt(words["relation_probability"]) + 0.2 * _doubt(words["label_probability"])
    # A wrong analysis seldom stops at one arc.
    below = np.full(trees.none + 1, none)
    np.maximum.at(below, trees.head[:-1], label)
    signals = words[["place_rarity", "use_rarity"]].assign(
        label_doubt=label,
        head_doubt=_doubt(words["head_probability"]),
        doubt_below=below[:-1],
        doubt_above=np.append(label, none)[trees.head[:-1]],
        length=np.log1p((words["head"] - words["token_id"]).abs() * (words["head"] > 0)),
        punctuation=trees.punctuation.astype(float),
        bias=1.0,
    )
    return [expit((signals * weights).sum(axis=1).to_numpy()) for _, weights in _WEIGHTS.iterrows()]


def _rule(words: pd.DataFrame, kind: str, rules: Rules) -> np.ndarray:
    own, first, second = (words[f"{kind}_{name}"] for name in ("probability", "p1", "p2"))
    fired = [first - own > rules.disagreement, first - second < rules.close_call]
    return np.select(fired, ["disagreement", "close_call"], "")


def judge(words: pd.DataFrame, rules: Rules) -> pd.DataFrame:
    """Whole sentences with their probabilities, and now their scores too. A higher score is more suspect."""
    if rules.ranking == "margin":
        margins = []
        for kind in ("label", "head"):
            own, first, second = (words[f"{kind}_{name}"].to_numpy() for name in ("probability", "p1", "p2"))
            margins.append((1 + np.where(own < first, first, second) - own) / 2)
        label_score, head_score = margins
        score = np.maximum(label_score, head_score)
    else:
        score, label_score, head_score = _combined(words)

    movable = words["rival_head_label"].notna()
    of_label, of_head = (_rule(words, kind, rules) for kind in ("label", "head"))
    # The kind whose rule fired, or else the less probable one.
    by_chance = words["head_probability"] < words["label_probability"]
    doubted = np.where((of_head != "") == (of_label != ""), by_chance, of_head != "")
    moves = movable & (doubted | words["rival_label"].isna())
    rule = np.where(moves, of_head, of_label)
    return words.assign(
        score=score,
        label_score=label_score,
        head_score=head_score,
        kind=np.where(moves, "head", "label"),
        suggested_head=words["rival_head"].where(moves, words["head"]),
        suggested_label=words["rival_head_label"].where(moves, words["rival_label"]),
        flagged=rule != "",
        rule=pd.Series(rule, words.index).where(rule != ""),
    )


def findings(judged: pd.DataFrame) -> pd.DataFrame:
    """The words for which there is something to suggest, worst first."""
    found = judged[judged["suggested_label"].notna()].sort_values("score", ascending=False, kind="stable")
    of_head = found["kind"] == "head"
    return found.assign(
        annotated=found["head"].astype(str).where(of_head, found["label"]),
        suggested=found["suggested_head"].astype(str).where(of_head, found["suggested_label"]),
    )


FINDING = (
    "line sent_id token_id form kind annotated suggested score flagged rule head label suggested_head "
    "suggested_label"
).split()


def records(frame: pd.DataFrame, columns: list[str]) -> list[dict]:
    """Plain Python values, with None for what is missing."""
    chosen = frame[columns].astype(object)
    return chosen.where(chosen.notna(), None).to_dict("records")
