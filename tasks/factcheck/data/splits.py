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
# Surface features that the transformations make more frequent in one class than in the other.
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
    """Return a claim's length bucket and surface cues as one string, such as "2 negated comma"."""
    length = min(len(claim.split()), _LONGEST) // _LENGTH_STEP
    return " ".join([str(length), *(name for name, clue in _SURFACE_CUES.items() if clue.search(claim))])


def assign_split(claim: Row, split: Split, seed: int) -> Row:
    """Return the claim with its `split`, and with the `stratum` and the random `draw` that balancing uses."""
    side = split.side(claim["article"])
    stratum, identity = [side, _surface_stratum(claim["claim"])], [claim["article"], claim["claim"]]
    if claim["origin"] != "article":
        stratum.append(claim["origin"])
        # After an edit to the source, the true claim and the false claim have the same text.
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
    """Mark the claims to keep, so that each stratum has equally many true and false claims.

    Neither a claim's length nor a word such as "not" then predicts its label.
    """
    correct = (claims["label"] == "CORRECT").groupby(claims["key"])
    wanted = correct.transform("sum").clip(upper=correct.transform("size") - correct.transform("sum"))
    return claims.groupby(["key", "label"])["draw"].rank(method="first") <= wanted


def _is_validation(claim: Row) -> bool:
    return claim["split"] == "validation"


def thin_validation_claims(claims: Shards) -> Shards:
    """Return a subset that one process can read, which still has the validation claims to be sampled."""
    return thin(claims, _MAX_VALIDATION_CLAIMS, "claim", _is_validation)


def deduplicate(articles: Shards) -> Shards:
    """Keep the first of the articles that have the same text, ignoring case, spacing and punctuation."""
    return select.named("deduplicate")(articles, ("article",), first_of_each, "duplicate article")


def balance(claims: Shards) -> Shards:
    """Drop claims of the larger class in each stratum, until the two classes are the same size."""
    return select.named("balance")(claims, ("stratum", "label", "draw"), balanced, "surplus of its class")
