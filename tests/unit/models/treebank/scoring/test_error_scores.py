"""Error scores, and the flags of Choi et al. (2020)."""

import pandas as pd

from silversmith.models.treebank.scoring.error_scores import ScoringRules, score_words
from silversmith.models.treebank.scoring.weights import TREES


def test_the_papers_two_rules():
    labels = {
        "label_probability": [0.40, 0.490, 0.498, 0.9],
        "label_p1": [0.6, 0.5, 0.5, 0.9],
        "label_p2": [0.4, 0.49, 0.498, 0.1],
    }
    rest = {
        "head_probability": 1.0,
        "head_p1": 1.0,
        "head_p2": 0.0,
        "form": "w",
        "upos": "X",
        "token_id": 1,
        "head": 0,
        "label": "root",
        "rival_head": 0,
        "rival_head_label": None,
        "rival_label": "obj",
    }
    scored = score_words(pd.DataFrame(labels | rest), ScoringRules("margin", 0.015, 0.005, {}))
    assert list(scored["rule"].fillna("")) == ["disagreement", "", "close_call", ""]
    assert scored["score"].is_monotonic_decreasing


def scored_pair(**probabilities):
    """A dependent and its head, of which the models are sure unless told otherwise."""
    sure = {f"{kind}_{name}": 0.99 for kind in ("label", "head") for name in ("probability", "p1")}
    words = {
        "form": "w",
        "upos": "X",
        "token_id": [1, 2],
        "head": [2, 0],
        "label": "dep",
        "relation_probability": 0.99,
    }
    rest = {"label_p2": 0.0, "head_p2": 0.0, "place_rarity": 0.0, "use_rarity": 0.0}
    rivals = {"rival_head": [0, 1], "rival_head_label": "obj", "rival_label": "obl"}
    return score_words(
        pd.DataFrame(sure | words | rest | rivals | probabilities),
        ScoringRules("combined", 0.015, 0.005, TREES),
    )


def test_an_unlikely_dependent_makes_its_head_suspect():
    assert scored_pair(relation_probability=[0.01, 0.99])["score"][1] > scored_pair()["score"][1]


def test_where_both_rules_fire_the_less_probable_kind_is_suggested():
    scored = scored_pair(label_probability=[0.1, 0.3], head_probability=[0.3, 0.1])
    assert list(scored["kind"]) == ["label", "head"]
