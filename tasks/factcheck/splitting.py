"""Drop duplicate articles, hold some back for validation, and balance the classes."""

import re
from collections import Counter
from collections.abc import Iterator

import pandas as pd
import pyarrow as pa

from silversmith.tasks.factcheck.mentions import NEGATION
from silversmith.tasks.factcheck.synthesis import CLAIM
from silversmith.tasks.holdout import Split
from silversmith.tasks.seeds import draw
from silversmith.tasks.selection import Selection, first_of_each
from silversmith.tasks.shards import Row
from silversmith.tasks.stages import RowStage

_LENGTH_STEP, _LONGEST = 8, 32
# What the edits would otherwise leave more of in one class than in the other.
_CLUES = {
    "negated": NEGATION,
    "not": re.compile(r"\b(?:is|are|was|were|has|have|had|will|would|could|should) ?(?:not|n['’]t)\b", re.I),
    "she": re.compile(r"\b(?:she|her)\b", re.I),
    "comma": re.compile(", "),
}


def _surface(claim: str) -> str:
    length = min(len(claim.split()), _LONGEST) // _LENGTH_STEP
    return " ".join([str(length), *(name for name, clue in _CLUES.items() if clue.search(claim))])


def split_claims(articles: list[Row], split: Split, dropped: Counter[str]) -> Iterator[Row]:
    for article in articles:
        side = split.side(article["article"])
        for claim in article["claims"]:
            yield {
                **article,
                **claim,
                "split": side,
                "stratum": f"{side} {_surface(claim['claim'])}",
                "draw": draw(split.seed, article["article"], claim["claim"]),
            }


def balanced(claims: pd.DataFrame) -> pd.Series:
    """As many of one class as of the other in each stratum, so that neither "not" nor length is a clue."""
    correct = (claims["label"] == "CORRECT").groupby(claims["stratum"])
    wanted = correct.transform("sum").clip(upper=correct.transform("size") - correct.transform("sum"))
    return claims.groupby(["stratum", "label"])["draw"].rank(method="first") <= wanted


CLAIMS = pa.schema(
    [
        ("id", pa.string()),
        ("text", pa.string()),
        *CLAIM,
        ("split", pa.string()),
        ("stratum", pa.string()),
        ("draw", pa.float64()),
    ]
)
DEDUPLICATE = Selection("deduplicate", 1, ("article",), first_of_each, "duplicate article")
SPLIT = RowStage("split", 1, split_claims, CLAIMS)
BALANCE = Selection("balance", 1, ("stratum", "label", "draw"), balanced, "surplus of its class")
