"""Score how likely each word is to be misannotated, suggest a fix, and flag the possible errors."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from silversmith.models.treebank.columns import TREE, kind_of
from silversmith.models.treebank.features.ud_rules import SECOND_ROOT, violated_rules
from silversmith.models.treebank.scoring.error_features import (
    annotated_and_rival,
    label_features,
    tree_features,
)
from silversmith.models.treebank.scoring.suggestions import Suggestions
from silversmith.models.treebank.scoring.weights import Weights

# The output file scores.parquet has a column for each feature from which a word's error score is computed.
# Those columns' names begin with this prefix, as in "signal_label_doubt".
FEATURE_PREFIX = "signal_"


@dataclass(frozen=True)
class ScoringRules:
    """The settings, saved with a model, that turn predicted probabilities into error scores and flags.

    `ranking` chooses the error score. "combined" is a logistic regression with the given `weights`. "margin"
    is how far the best alternative label or head beats the annotated one, as in Choi et al. (2020).

    A word is flagged as a possible error if the top probability exceeds the annotated value's probability by
    more than `disagreement`. A word is also flagged if the top two probabilities differ by less than
    `close_call`.
    """

    ranking: str
    disagreement: float
    close_call: float
    weights: Weights
    column: str = TREE


def logistic_scores(features: dict[str, np.ndarray], weights: Weights) -> np.ndarray:
    """Return each word's error scores, sigmoid(weights · features + bias), as a (scores, words) matrix.

    A word in a dependency tree has three scores: for any error, a wrong label and a wrong head. Other
    annotation has one. Features named "predicted_*" exist only if the user gave `--predictions`. If they are
    absent, their weights are skipped.
    """
    names = [name for name in weights if name != "bias" and (name in features or "predicted" not in name)]
    sums = sum(np.outer(weights[name], features[name]) for name in names)
    return expit(sums + np.array(weights["bias"])[:, None])


def _margin(words: pd.DataFrame, kind: str) -> np.ndarray:
    """Return P(best other value) - P(annotated value) for the label or the head, rescaled to [0, 1]."""
    annotated, rival = annotated_and_rival(words, kind)
    return (1 + rival - annotated) / 2


def _flag_rule(words: pd.DataFrame, kind: str, rules: ScoringRules) -> np.ndarray:
    """Return the name of the test that flags each word as a possible error, or "" if none does.

    The two tests are from Choi et al. (2020). "disagreement" means that another value is likelier than the
    annotated one by some margin. Failing that, "close_call" means that the two likeliest values nearly tie.
    `rules` has both thresholds. The argument `kind` says which value is tested: "label" or "head".
    """
    annotated, first, second = (words[f"{kind}_{name}"] for name in ("probability", "p1", "p2"))
    fired = [first - annotated > rules.disagreement, first - second < rules.close_call]
    return np.select(fired, ["disagreement", "close_call"], "")


def _with_results(
    words: pd.DataFrame, rule: np.ndarray, features: dict[str, np.ndarray], **fields: object
) -> pd.DataFrame:
    """Return a copy of `words` with new columns for the results of error scoring.

    `rule` has, for each word, the name of the test that flagged it as a possible error, or "". Each array in
    `features` and each keyword argument becomes a column too.
    """
    stored = {FEATURE_PREFIX + name: values.astype(np.float32) for name, values in features.items()}
    return words.assign(
        **fields, flagged=rule != "", rule=pd.Series(rule, words.index).where(rule != ""), **stored
    )


def _score_labels(words: pd.DataFrame, rules: ScoringRules) -> pd.DataFrame:
    """Add an error score and a suggested label to each word, for any annotation but dependency trees."""
    features = label_features(words, rules.column) if rules.ranking == "combined" else {}
    score = logistic_scores(features, rules.weights)[0] if features else _margin(words, "label")
    if "predicted_label" in words:
        # Where our own models agree with the annotation but the user's tagger does not, suggest that tagger's
        # label. Where our models disagree with the annotation, keep their suggestion.
        predicted = words["predicted_label"]
        is_suggested = predicted.notna() & (predicted != words["label"]) & words["label_agrees"]
        words = words.assign(
            rival_label=words["rival_label"].mask(is_suggested, predicted),
            best_label=words["best_label"].mask(is_suggested, predicted),
        )
    fields = {"score": score, "kind": kind_of(rules.column), "suggested_label": words["rival_label"]}
    return _with_results(words, _flag_rule(words, "label", rules), features, **fields)


def _score_trees(words: pd.DataFrame, rules: ScoringRules) -> pd.DataFrame:
    """Score dependency arcs, with one score for any error, one for a wrong label and one for a wrong head."""
    label_rule, head_rule = (_flag_rule(words, kind, rules) for kind in ("label", "head"))
    # Decide whether the suggested fix changes the word's head or its label. If only one of the two is flagged
    # as a possible error, change that one. Otherwise change the one that XGBoost finds less probable.
    is_head_less_probable = words["head_probability"] < words["label_probability"]
    doubts_head = np.where((head_rule != "") == (label_rule != ""), is_head_less_probable, head_rule != "")
    changes_head = words["rival_head_label"].notna() & (doubts_head | words["rival_label"].isna())
    suggestions = Suggestions(words)
    trees = suggestions.trees
    suggestions.offer(changes_head, trees.rows_of(words["rival_head"]), words["rival_head_label"])
    if "parser_head" in words:
        suggestions.from_parser()
    if "predicted_head" in words:
        suggestions.from_predictions()

    # Check the validation rules of Universal Dependencies only if they affect the error score. They do so
    # through the feature "breach", for which some saved models have no weight.
    uses_ud_rules = rules.ranking == "combined" and "breach" in rules.weights
    violations = violated_rules(words, trees) if uses_ud_rules else np.full(len(words), "")
    features = tree_features(words, trees, violations) if rules.ranking == "combined" else {}
    if features:
        # Universal Dependencies allows one root, so a second root always gets the highest error score, 1.
        scores = logistic_scores(features, rules.weights)
        score, label_score, head_score = np.maximum(scores, violations == SECOND_ROOT)
    else:
        label_score, head_score = _margin(words, "label"), _margin(words, "head")
        score = np.maximum(label_score, head_score)
    swaps = suggestions.from_rules(violations)
    return _with_results(
        words,
        np.where(changes_head, head_rule, label_rule),
        features,
        score=score,
        label_score=label_score,
        head_score=head_score,
        kind=np.where(suggestions.head != suggestions.annotated_head, "head", "label"),
        suggested_head=suggestions.ids_of(suggestions.head),
        suggested_label=suggestions.label,
        also=suggestions.companion_changes(swaps),
        breach=pd.Series(violations, words.index).where(violations != ""),
    )


def score_words(words: pd.DataFrame, rules: ScoringRules) -> pd.DataFrame:
    """Add columns with each word's error score, its suggested fix, and whether it is flagged as an error.

    A higher score means that the annotation is likelier to be wrong. `words` must hold whole sentences, and
    the columns that a detector's `probabilities` method adds.
    """
    return _score_trees(words, rules) if rules.column == TREE else _score_labels(words, rules)
