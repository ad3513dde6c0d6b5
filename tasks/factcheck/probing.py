"""Look for giveaways: a classifier that sees only the claims should do little better than chance."""

from collections import Counter
from itertools import islice
from typing import Any

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline

from silversmith.tasks.holdout import rows_of
from silversmith.tasks.jobs import Desk, Job
from silversmith.tasks.shards import Output, Shard
from silversmith.tasks.stages import Runner, Stage

_MOST_CLAIMS = 50_000


def _claim_only_score(shards: list[Shard]) -> float | None:
    sides = [
        [(row["claim"], row["label"]) for row in islice(rows_of(shards, side), _MOST_CLAIMS)]
        for side in ("train", "validation")
    ]
    if not all(sides):
        return None
    (claims, labels), (unseen, truth) = (zip(*side, strict=True) for side in sides)
    features = TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+|[^\w\s]", sublinear_tf=True)
    classifier = make_pipeline(features, LogisticRegression(solver="liblinear", random_state=0))
    return float(balanced_accuracy_score(truth, classifier.fit(claims, labels).predict(unseen)))


def _probe(desk: Desk, shards: list[Shard]) -> dict[str, Any]:
    counts: Counter[tuple[str, str]] = Counter()
    for shard in shards:
        desk.rows_in += shard.rows
        counts.update(
            (row["label"], row["transformation"])
            for row in shard.table(["label", "transformation"]).to_pylist()
        )
    examples = {row["transformation"]: row for row in shards[0].table().slice(0, 1000).to_pylist()}
    return {
        "claim_only": _claim_only_score(shards),
        "counts": [[name, label, count] for (label, name), count in sorted(counts.items())],
        "examples": sorted(examples.values(), key=lambda row: (row["label"], row["transformation"])),
    }


def probe(runner: Runner, claims: Output) -> dict[str, Any]:
    """The claim-only score, and a count and an example of each transformation."""
    return runner.run(Stage("probe", 1), [Job(claims.digests, _probe, (claims.shards,))]).values[0]
