"""Deduplicate the articles, split the claims into training and validation sets, and balance the classes."""

import re
from collections.abc import Iterator

import pandas as pd
import pyarrow as pa

from silversmith.infra.engine import Row, Shards, step
from silversmith.infra.engine.hashing import draw
from silversmith.models.factcheck.evidence.terms import NEGATION
from silversmith.tasks.common.dataset.holdout import Split
from silversmith.tasks.common.dataset.scan import thin
from silversmith.tasks.common.dataset.selection import first_of_each, select
from silversmith.tasks.factcheck.data.article_claims import CLAIM

_LENGTH_STEP, _LONGEST = 8, 32
_MAX_VALIDATION_CLAIMS = 200_000
# Surface features that could give a synthetic claim's label away, because the transformations make them more
# frequent in one class. The classes are balanced separately for each combination of these features.
_SURFACE_CUES = {
    "negated": NEGATION,
    "not": re.compile(r"\b(?:is|are|was|were|has|have|had|will|would|could|should) ?(?:not|n['’]t)\b", re.I),
    "she": re.compile(r"\b(?:she|her)\b", re.I),
    "comma": re.compile(", "),
}
CLAIMS = pa.schema(
    [
        ("id", pa.string()),
        ("text", pa.string()),
        *CLAIM,
        ("origin", pa.string()),
        ("article", pa.string()),
        ("split", pa.string()),
        ("stratum", pa.string()),
        ("draw", pa.float64()),
    ]
)


def _surface_stratum(claim: str) -> str:
    """Return the group within which a claim's label is balanced, such as "2 negated comma".

    The name is the claim's length in units of 8 words, followed by the surface features that it has.
    """
    length = min(len(claim.split()), _LONGEST) // _LENGTH_STEP
    return " ".join([str(length), *(name for name, clue in _SURFACE_CUES.items() if clue.search(claim))])


def assign_split(claim: Row, split: Split, seed: int) -> Row:
    """Assign a claim to the training or the validation split, according to its article.

    Two more columns are added for balancing the classes later. `stratum` groups the claims that look alike,
    for example in length. `draw` is a reproducible random number that decides which claims are kept.
    """
    side = split.side(claim["article"])
    stratum, identity = [side, _surface_stratum(claim["claim"])], [claim["article"], claim["claim"]]
    if claim["origin"] != "article":
        stratum.append(claim["origin"])
        # If a claim was made false by editing its source, it has the same text as the true claim. Hashing the
        # label too gives the two different random numbers.
        identity.append(claim["label"])
    return claim | {"split": side, "stratum": " ".join(stratum), "draw": draw(seed, *identity)}


@step.per_shard(CLAIMS, "split")
def split_claims(articles: list[Row], split: Split, seed: int) -> Iterator[Row]:
    """Give each claim a row of its own, in the same split as the rest of its article."""
    for article in articles:
        yield from (
            assign_split(article | claim | {"origin": "article"}, split, seed) for claim in article["claims"]
        )


def balanced(claims: pd.DataFrame) -> pd.Series:
    """Return a mask that keeps equally many true and false claims in each group of similar claims.

    The claims of a group, which share a `key`, have a similar length and the same surface features, such as a
    negation. After balancing, those features no longer predict the label.
    """
    correct = (claims["label"] == "CORRECT").groupby(claims["key"])
    wanted = correct.transform("sum").clip(upper=correct.transform("size") - correct.transform("sum"))
    return claims.groupby(["key", "label"])["draw"].rank(method="first") <= wanted


def _is_validation(claim: Row) -> bool:
    return claim["split"] == "validation"


def thin_validation_claims(claims: Shards) -> Shards:
    """Shrink a large set of claims, so that one process can read it and sample validation claims.

    The result includes the 200,000 validation claims that a random sample would pick first.
    """
    return thin(claims, _MAX_VALIDATION_CLAIMS, "claim", _is_validation)


def deduplicate(articles: Shards) -> Shards:
    """Keep the first of the articles that have the same text, ignoring case, spacing and punctuation."""
    return select.named("deduplicate")(articles, ("article",), first_of_each, "duplicate article")


def balance(claims: Shards) -> Shards:
    """Drop claims until each group of similar-looking claims has equally many true and false ones."""
    return select.named("balance")(claims, ("stratum", "label", "draw"), balanced, "surplus of its class")
