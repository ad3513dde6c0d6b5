"""Look for giveaways: a classifier that sees only the claims should do little better than chance."""

from collections import Counter
from dataclasses import dataclass
from itertools import islice

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline

from silversmith.infra.engine import Row, Shards, step
from silversmith.tasks.common.training.holdout import on_side

_MOST_CLAIMS = 50_000


@dataclass(frozen=True)
class Probed:
    """`counts` has each transformation with its label and its number of claims, and `examples` one claim."""

    claim_only: float | None
    counts: list[tuple[str, str, int]]
    examples: list[Row]


def _claim_only_score(claims: Shards) -> float | None:
    sides = [
        [(row["claim"], row["label"]) for row in islice(on_side(claims, side), _MOST_CLAIMS)]
        for side in ("train", "validation")
    ]
    if not all(sides):
        return None
    (seen, labels), (unseen, truth) = (zip(*side, strict=True) for side in sides)
    features = TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+|[^\w\s]", sublinear_tf=True)
    classifier = make_pipeline(features, LogisticRegression(solver="liblinear", random_state=0))
    return float(balanced_accuracy_score(truth, classifier.fit(seen, labels).predict(unseen)))


@step()
def probe(claims: Shards) -> Probed:
    """Score a classifier that sees only the claims, and count the claims of each transformation."""
    counts = Counter(
        (row["label"], row["transformation"]) for row in claims.rows(["label", "transformation"])
    )
    examples = {row["transformation"]: row for row in claims.parts[0].table().slice(0, 1000).to_pylist()}
    return Probed(
        _claim_only_score(claims),
        [(name, label, count) for (label, name), count in sorted(counts.items())],
        sorted(examples.values(), key=lambda row: (row["label"], row["transformation"])),
    )
