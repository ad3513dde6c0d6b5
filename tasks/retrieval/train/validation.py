"""Hold papers back from training, and measure how well an encoder finds them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from silversmith.errors import SilversmithError
from silversmith.infra.engine import Device, Row, Shards, step, write_shards
from silversmith.models.retrieval.encoders.vectors import Scoring
from silversmith.models.retrieval.search import bm25
from silversmith.models.retrieval.text.analysers import SCIENTIFIC, analyser_named
from silversmith.tasks.common.dataset.holdout import Split, plan_split, sample
from silversmith.tasks.common.dataset.scan import FEW_ROWS, thin
from silversmith.tasks.common.registry.shared_model import SharedModel
from silversmith.tasks.common.registry.validation import as_table, rows_of
from silversmith.tasks.common.training.trainer import all_cores

NOTHING = Split(-1)

# A sample's draws are salted with its seed, which is never negative. With the same salt, the papers that
# the sample chose would be the very ones held back.
_SPLIT_SALT = -1


def hold_back(triplets: Shards, share: float) -> Split:
    """Papers are held back by their id: as positives, from crops, and from pretraining."""
    return plan_split(triplets, "positive_id", share, _SPLIT_SALT)


def enough(triplets: Shards, validating: int, share: float) -> Shards:
    """Few enough triplets for one process to read, with twice as many held back as are for `validating`."""
    return thin(triplets, max(FEW_ROWS, round(2 * validating / share)), "query")


def _sampled(triplets: Shards, split: Split, most: int) -> list[Row]:
    return sample((row for row in triplets.rows() if split.holds_back(row["positive_id"])), most, "query")


def held_back_triplets(triplets: Shards, split: Split, most: int) -> list[Row]:
    if not (rows := _sampled(triplets, split, most)):
        raise SilversmithError("All the triplets have one positive, so none is held back. Give more papers.")
    return rows


def reciprocal_rank(
    score: Callable[[Sequence[str], Sequence[str]], np.ndarray], triplets: list[Row]
) -> float:
    """The mean reciprocal rank of each query's positive among all the documents. It loses a tie."""
    from sklearn.metrics import label_ranking_average_precision_score  # `index` does not need it.

    texts = {row[f"{role}_id"]: row[role] for role in ("negative", "positive") for row in triplets}
    scores = score([row["query"] for row in triplets], list(texts.values()))
    relevant = [[int(paper == row["positive_id"]) for paper in texts] for row in triplets]
    # With one relevant document for each query, average precision is the reciprocal rank.
    return float(label_ranking_average_precision_score(relevant, scores))


@step("validation set")
def validation_rows(triplets: Shards, split: Split, most: int) -> Shards:
    rows = _sampled(triplets, split, most)
    names = ("query", "positive", "positive_id", "negative", "negative_id")
    texts = ({name: row[name] for name in names} for row in rows)
    return write_shards(as_table(texts, (split.draw(row["positive_id"]) for row in rows)))


@step("compare")
def held_back_mrr(
    triplets: Shards, context: dict[str, Any], model: SharedModel, device: Device
) -> float | None:
    encoder = model.load(device)
    with all_cores():
        return reciprocal_rank(partial(encoder.scores, beta=encoder.scoring.beta), rows_of(triplets))


def _bm25(queries: Sequence[str], documents: Sequence[str]) -> np.ndarray:
    from sklearn.feature_extraction.text import CountVectorizer

    counter = CountVectorizer(analyzer=lambda text: analyser_named(SCIENTIFIC).stems(text).split() or [""])
    counts = counter.fit_transform(documents).tocoo().astype(float)
    lengths, frequencies = np.bincount(counts.row, counts.data), np.bincount(counts.col)
    saturated = counts.data / (counts.data + bm25.norms(lengths, lengths.mean())[counts.row])
    counts.data = bm25.idf(frequencies, len(documents))[counts.col] * saturated
    return (counter.transform(queries) @ counts.T).toarray()


@dataclass(frozen=True)
class BesideBm25:
    """MRRs on so many held-back `triplets`: of the model `together` with BM25, and of `bm25` alone."""

    triplets: int
    together: float
    bm25: float


@step("beside BM25")
def search_mrrs(
    triplets: Shards, most: int, unseen: Split, model: SharedModel, scoring: Scoring, device: Device
) -> BesideBm25:
    """Search the held-back triplets as an index would."""

    def together(queries: Sequence[str], documents: Sequence[str]) -> np.ndarray:
        by_words = _bm25(queries, documents)
        by_model = model.load(device).scores(queries, documents, beta=scoring.beta)
        factors = np.array(list(map(scoring.factors, by_words, by_model)))
        return factors[:, :1] * by_words + factors[:, 1:] * by_model

    rows = held_back_triplets(triplets, unseen, most)
    with all_cores():
        return BesideBm25(len(rows), reciprocal_rank(together, rows), reciprocal_rank(_bm25, rows))
