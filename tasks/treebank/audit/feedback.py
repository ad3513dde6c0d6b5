"""Use a reviewer's earlier decisions to raise or lower the error scores of similar words."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from silversmith.tasks.treebank.review.decisions import Decision

_MIN_DECISIONS = 10
# Re-ranking learns an offset to the log-odds of an error for each group of similar suggestions, such as all
# changes from obj to obl. This L2 penalty pulls the offsets towards 0.
_L2_PENALTY = 4.0
# A reviewer's decision on one suggested correction is used to re-rank similar suggestions. Two suggestions
# are similar if they agree on every field in one of these lists. Matching on "label" alone would be too
# broad: reviewing a label's top-ranked words says little about that label's lower-ranked words.
_GROUPS = (["label", "suggested_label"], ["form", "label"], ["form", "label", "suggested_label"])


def locate_decisions(found: pd.DataFrame, decisions: Sequence[Decision]) -> dict[Decision, int]:
    """Map each of a reviewer's decisions to the row of `found` that is about the same word.

    `found` lists the possible errors of the current audit. A decision is left out if the word's form or
    annotation has changed since the review.
    """
    about = defaultdict(list)
    for decision in decisions:
        about[decision.file, decision.sent_id, decision.predicate, decision.token_id].append(decision)
    near = found[found["sent_id"].isin([decision.sent_id for decision in decisions])]
    places: dict[Decision, int] = {}
    for word in near.itertuples():
        for decision in about.get((word.file, word.sent_id, word.predicate, word.token_id), ()):
            # If several sentences share an id, the line number tells which one is meant.
            if decision.is_about(word.form, word.head, word.label) and (
                decision not in places or decision.line == word.line
            ):
                places[decision] = word.Index
    return places


def _examples(found: pd.DataFrame, decisions: Sequence[Decision]) -> pd.DataFrame:
    """Turn a reviewer's decisions into training data for re-ranking, with a row for each reviewed word.

    A row has the word form, the annotated and suggested labels, the error score, and whether the reviewer
    confirmed an error. The values come from `found`, the current audit's list of suspect words. If a
    corrected word is no longer in that list, the values saved with the decision are used.
    """
    places, rows = locate_decisions(found, decisions), []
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


def rerank(found: pd.DataFrame, decisions: Sequence[Decision]) -> pd.Series:
    """Return the error scores in `found`, adjusted by what a reviewer decided about similar words.

    A logistic regression on the decisions learns an offset for each group of similar suggestions, such as all
    changes from obj to obl. The offsets of a word's groups are added to its log-odds. With fewer than
    `_MIN_DECISIONS` usable decisions, the scores are unchanged.
    """
    if len(examples := _examples(found, decisions)) < _MIN_DECISIONS:
        return found["score"]
    # Re-ranking learns a log-odds offset for each group of similar corrections, such as all changes from obj
    # to obl. Give each group an index into the vector of offsets. Index 0 stays zero, and is for groups that
    # were never reviewed. Index 1 is an intercept, which is fitted but not added to the new scores.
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
        value = np.logaddexp(0, np.where(is_error, -odds, odds)).sum() + _L2_PENALTY * shifts @ shifts / 2
        return value, errors + _L2_PENALTY * shifts

    from scipy.optimize import minimize

    shifts = minimize(loss, np.zeros(count), jac=True, method="L-BFGS-B").x
    return pd.Series(expit(_log_odds(found["score"]) + shifts[np.stack(applied)].sum(0)), found.index)
