"""Drop duplicate articles, hold some back for validation, and balance the classes."""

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
_MOST_HELD_BACK = 200_000
# What the edits would otherwise leave more of in one class than in the other.
_CLUES = {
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


def _surface(claim: str) -> str:
    length = min(len(claim.split()), _LONGEST) // _LENGTH_STEP
    return " ".join([str(length), *(name for name, clue in _CLUES.items() if clue.search(claim))])


def placed(claim: Row, split: Split, seed: int) -> Row:
    """The claim with its side of the split, and with what the balancer needs."""
    side, is_copied = split.side(claim["article"]), claim["origin"] == "article"
    return claim | {
        "split": side,
        "stratum": f"{side} {_surface(claim['claim'])}" + f" {claim['origin']}" * (not is_copied),
        "draw": draw(seed, claim["article"], claim["claim"], *[claim["label"]] * (not is_copied)),
    }


@step.per_shard(CLAIMS, "split")
def split_claims(articles: list[Row], split: Split, seed: int) -> Iterator[Row]:
    """Give each claim a row, with its article's side of the split."""
    for article in articles:
        yield from (
            placed(article | claim | {"origin": "article"}, split, seed) for claim in article["claims"]
        )


def balanced(claims: pd.DataFrame) -> pd.Series:
    """As many of one class as of the other in each stratum, so that neither "not" nor length is a clue."""
    correct = (claims["label"] == "CORRECT").groupby(claims["key"])
    wanted = correct.transform("sum").clip(upper=correct.transform("size") - correct.transform("sum"))
    return claims.groupby(["key", "label"])["draw"].rank(method="first") <= wanted


def _is_held_back(claim: Row) -> bool:
    return claim["split"] == "validation"


def with_held_back(claims: Shards) -> Shards:
    """Few enough claims for one process to read, among which are those to validate and weigh on."""
    return thin(claims, _MOST_HELD_BACK, "claim", _is_held_back)


def deduplicate(articles: Shards) -> Shards:
    return select.named("deduplicate")(articles, ("article",), first_of_each, "duplicate article")


def balance(claims: Shards) -> Shards:
    return select.named("balance")(claims, ("stratum", "label", "draw"), balanced, "surplus of its class")
