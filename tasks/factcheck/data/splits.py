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
# Surface features that could give away a synthetic claim's label. For example, if our edits put "not" mostly
# in false claims, a model could learn that shortcut. To prevent this, true and false claims are balanced
# separately for each combination of these features.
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
    """Describe a claim's length and surface features in a string such as "2 negated comma".

    The number is the length in units of 8 words. Among the claims with the same string, equally many true and
    false ones are later kept.
    """
    length = min(len(claim.split()), _LONGEST) // _LENGTH_STEP
    return " ".join([str(length), *(name for name, clue in _SURFACE_CUES.items() if clue.search(claim))])


def assign_split(claim: Row, split: Split, seed: int) -> Row:
    """Put a claim in the training or the validation split. All the claims of an article go to the same one.

    The returned row also has two columns for balancing true and false claims later. The column "stratum"
    names a group of claims that look alike, for example in length. The column "draw" is a reproducible random
    number that decides which claims of a group are kept.
    """
    side = split.side(claim["article"])
    stratum, identity = [side, _surface_stratum(claim["claim"])], [claim["article"], claim["claim"]]
    if claim["origin"] != "article":
        stratum.append(claim["origin"])
        # A claim that was made false by editing its source has the same text as its true counterpart. Include
        # the label in the hash, so that the two get different random numbers.
        identity.append(claim["label"])
    return claim | {"split": side, "stratum": " ".join(stratum), "draw": draw(seed, *identity)}


@step.per_shard(CLAIMS, "split")
def split_claims(articles: list[Row], split: Split, seed: int) -> Iterator[Row]:
    """Yield a row for each claim of each article, marked as either training or validation data.

    All the claims of an article go to the same split.
    """
    for article in articles:
        yield from (
            assign_split(article | claim | {"origin": "article"}, split, seed) for claim in article["claims"]
        )


def balanced(claims: pd.DataFrame) -> pd.Series:
    """Return a mask that keeps equally many true and false claims in each group of similar claims.

    The column "key" names the group. The claims in a group have a similar length and the same surface
    features, such as a negation. After balancing, those features no longer predict the label.
    """
    correct = (claims["label"] == "CORRECT").groupby(claims["key"])
    wanted = correct.transform("sum").clip(upper=correct.transform("size") - correct.transform("sum"))
    return claims.groupby(["key", "label"])["draw"].rank(method="first") <= wanted


def _is_validation(claim: Row) -> bool:
    return claim["split"] == "validation"


def thin_validation_claims(claims: Shards) -> Shards:
    """Shrink a large set of claims, so that a single process can read it to sample validation claims.

    The sampler ranks claims by a hash. The 200,000 validation claims that it ranks first are all kept, so
    shrinking does not change a sample of up to that size.
    """
    return thin(claims, _MAX_VALIDATION_CLAIMS, "claim", _is_validation)


def deduplicate(articles: Shards) -> Shards:
    """Remove duplicate articles, keeping the first copy. Case, spacing and punctuation are ignored."""
    return select.named("deduplicate")(articles, ("article",), first_of_each, "duplicate article")


def balance(claims: Shards) -> Shards:
    """Drop claims until each group of similar-looking claims has equally many true and false ones."""
    return select.named("balance")(claims, ("stratum", "label", "draw"), balanced, "surplus of its class")
