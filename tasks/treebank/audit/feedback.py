"""Learn from an earlier review: drop what it rejected, and move the like of what it decided up or down."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from silversmith.tasks.treebank.review.decisions import Decision

_FEWEST_DECISIONS = 10
# Each group of like candidates gets a shift of the log-odds, which this pulls towards 0.
_PENALTY = 4.0
# A label alone is too wide a group: its first candidates say little about its later ones.
_GROUPS = (["label", "suggested_label"], ["form", "label"], ["form", "label", "suggested_label"])


def located(found: pd.DataFrame, decisions: Sequence[Decision]) -> dict[Decision, int]:
    """The index of each decision's finding. One whose word has changed since has none."""
    about = defaultdict(list)
    for decision in decisions:
        about[decision.file, decision.sent_id, decision.predicate, decision.token_id].append(decision)
    near = found[found["sent_id"].isin([decision.sent_id for decision in decisions])]
    places: dict[Decision, int] = {}
    for word in near.itertuples():
        for decision in about.get((word.file, word.sent_id, word.predicate, word.token_id), ()):
            # Of sentences with one id, the line tells which is meant.
            if decision.is_about(word.form, word.head, word.label) and (
                decision not in places or decision.line == word.line
            ):
                places[decision] = word.Index
    return places


def _examples(found: pd.DataFrame, decisions: Sequence[Decision]) -> pd.DataFrame:
    """A change that has been applied is known only from its row."""
    places, rows = located(found, decisions), []
    for decision in decisions:
        if decision in places:
            word = found.loc[places[decision]]
            rows.append(
                (word["form"], word["label"], word["suggested_label"], word["score"], bool(decision.arc))
            )
        elif decision.arc and decision.score is not None:
            rows.append((decision.form, decision.label, decision.arc[1], decision.score, True))
    return pd.DataFrame(rows, columns=["form", "label", "suggested_label", "score", "is_error"])


def _log_odds(scores: pd.Series) -> np.ndarray:
    return logit(scores.to_numpy(float).clip(1e-9, 1 - 1e-9))


def reranked(found: pd.DataFrame, decisions: Sequence[Decision]) -> pd.Series:
    """New scores: a logistic regression on the decisions, which starts from the present ones."""
    if len(examples := _examples(found, decisions)) < _FEWEST_DECISIONS:
        return found["score"]
    # The first number is that of no group, and the second that of the shift that all decisions share.
    known, applied, count = [np.ones(len(examples), int)], [], 2
    for names in _GROUPS:
        keys = pd.MultiIndex.from_frame(examples[names])
        known.append((groups := keys.unique()).get_indexer(keys) + count)
        numbers = groups.get_indexer(pd.MultiIndex.from_frame(found[names]))
        applied.append(np.where(numbers < 0, 0, numbers + count))
        count += len(groups)
    members, start, is_error = np.stack(known), _log_odds(examples["score"]), examples["is_error"].to_numpy()

    def loss(shifts: np.ndarray) -> tuple[float, np.ndarray]:
        odds = start + shifts[members].sum(0)
        errors = np.bincount(members.ravel(), np.tile(expit(odds) - is_error, len(members)), count)
        value = np.logaddexp(0, np.where(is_error, -odds, odds)).sum() + _PENALTY * shifts @ shifts / 2
        return value, errors + _PENALTY * shifts

    from scipy.optimize import minimize

    shifts = minimize(loss, np.zeros(count), jac=True, method="L-BFGS-B").x
    return pd.Series(expit(_log_odds(found["score"]) + shifts[np.stack(applied)].sum(0)), found.index)
