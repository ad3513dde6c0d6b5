"""Read what the review page adds to each label, which tells how typical the labelled claims are."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from silversmith.infra.engine import Row
from silversmith.tasks.common.readers.columns import Field, Unusable


def _as_scores(value: Any) -> tuple[float, ...]:
    try:
        parsed = json.loads(value) if isinstance(value, str) else value
        scores = tuple(map(float, parsed if isinstance(parsed, list) else [parsed]))
    except (ValueError, TypeError):
        scores = ()
    if not (scores and all(0 <= score <= 1 for score in scores)):
        raise Unusable("is not as the review page wrote it: export again, or remove the column")
    return scores


FIELDS = tuple(Field(name, (), _as_scores, required=False) for name in ("checker_score", "score_quantiles"))


def priors(rows: Sequence[Row]) -> list[Row]:
    """Return `{"prior": share}` for each labelled row from a review page, and {} for any other.

    The share is that of consistent claims among all the claims of the row's page, labelled or not.
    """
    pages, found = defaultdict[tuple[float, ...], list[int]](list), [Row() for _ in rows]
    for at, row in enumerate(rows):
        if row.get("checker_score") and row.get("score_quantiles"):
            pages[row["score_quantiles"]].append(at)
    for quantiles, members in pages.items():
        # SciPy is imported late, so that a bad file is refused quickly.
        from silversmith.tasks.factcheck.review.sampling import consistent_share

        scores, labels = zip(
            *((rows[at]["checker_score"][0], rows[at]["label"]) for at in members), strict=True
        )
        prior = round(consistent_share(scores, labels, quantiles), 6)
        for at in members:
            found[at]["prior"] = prior
    return found
