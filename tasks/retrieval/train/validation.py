"""Hold papers out of training, and measure how well an encoder retrieves them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from silversmith.errors import SilversmithError
from silversmith.infra.engine import Device, Row, Shards, step, write_shards
from silversmith.models.retrieval.encoders.vectors import Scoring
from silversmith.models.retrieval.search import bm25
from silversmith.models.retrieval.text import analyser
from silversmith.tasks.common.dataset.holdout import Split, plan_split, sample
from silversmith.tasks.common.dataset.scan import FEW_ROWS, thin
from silversmith.tasks.common.registry.shared_model import SharedModel
from silversmith.tasks.common.registry.validation import as_table, rows_of
from silversmith.tasks.common.training.trainer import all_cores

# A training/validation split that puts every paper in the training set.
NOTHING_HELD_OUT = Split(-1)

# The salt of the hash that chooses the held-out papers. It must differ from the sampling seed, or the split
# would hold out the very papers that the sampling had chosen. A seed is never negative, so -1 is safe.
_SPLIT_SALT = -1


@dataclass(frozen=True)
class HeldOut:
    """The papers that are held out of a training, and the triplets to validate on.

    Attributes:
        split: Tells from a paper's id whether the paper is held out.
        triplets: The validation triplets, whose positives are held out. Read them with `rows_of`.
        sample: A sample of all the triplets, held out or not, that is small enough for one process to read.
    """

    split: Split
    triplets: Shards
    sample: Shards


@step("validation set")
def validation_triplets(triplets: Shards, split: Split, most: int) -> Shards:
    """Choose the validation triplets at random, among those whose positive document is held out.

    The argument `most` limits their number. Raise an error if there are none.
    """
    rows = sample((row for row in triplets.rows() if split.is_held_out(row["positive_id"])), most, "query")
    if not rows:
        raise SilversmithError("All the triplets have one positive, so none is held out. Give more papers.")
    names = ("query", "positive", "positive_id", "negative", "negative_id")
    texts = ({name: row[name] for name in names} for row in rows)
    return write_shards(as_table(texts, (split.draw(row["positive_id"]) for row in rows)))


def hold_out(triplets: Shards, share: float, most: int) -> HeldOut:
    """Hold out the fraction `share` of the papers, and choose up to `most` validation triplets.

    A triplet is (query, positive paper, negative paper). A held-out paper may be the positive only in
    validation triplets. Held-out papers are also excluded from pretraining, and from the training queries
    that are made by cropping random spans.
    """
    split = plan_split(triplets, "positive_id", share, _SPLIT_SALT)
    # Take enough of all the triplets that the held-out ones among them are about twice as many as validation
    # needs.
    some = thin(triplets, max(FEW_ROWS, round(2 * most / share)), "query")
    return HeldOut(split, validation_triplets(some, split, most), some)


def mean_reciprocal_rank(
    score: Callable[[Sequence[str], Sequence[str]], np.ndarray], triplets: list[Row]
) -> float:
    """Return the mean reciprocal rank (MRR) of each query's positive document.

    The positive is ranked among the positives and negatives of all `triplets`, and loses any tie.
    `score(queries, documents)` must return a matrix of scores.
    """
    # Imported here because scikit-learn is slow to import, and `retrieval index` loads this module but never
    # calls this function.
    from sklearn.metrics import label_ranking_average_precision_score

    texts = {row[f"{role}_id"]: row[role] for role in ("negative", "positive") for row in triplets}
    scores = score([row["query"] for row in triplets], list(texts.values()))
    relevant = [[int(paper == row["positive_id"]) for paper in texts] for row in triplets]
    # With one relevant document for each query, average precision is the reciprocal rank.
    return float(label_ranking_average_precision_score(relevant, scores))


@step("compare")
def held_out_mrr(
    triplets: Shards, context: dict[str, Any], model: SharedModel, device: Device
) -> float | None:
    """Return a model's MRR on held-out triplets, to decide whether it should replace the current version."""
    encoder = model.load(device)
    with all_cores():
        return mean_reciprocal_rank(partial(encoder.scores, beta=encoder.scoring.beta), rows_of(triplets))


def _bm25_scores(queries: Sequence[str], documents: Sequence[str]) -> np.ndarray:
    """Return the queries × documents matrix of BM25 scores, with statistics from these documents alone."""
    from sklearn.feature_extraction.text import CountVectorizer

    counter = CountVectorizer(analyzer=lambda text: analyser.stems(text).split() or [""])
    counts = counter.fit_transform(documents).tocoo().astype(float)
    lengths, frequencies = np.bincount(counts.row, counts.data), np.bincount(counts.col)
    saturated = counts.data / (counts.data + bm25.norms(lengths, lengths.mean())[counts.row])
    counts.data = bm25.idf(frequencies, len(documents))[counts.col] * saturated
    return (counter.transform(queries) @ counts.T).toarray()


@dataclass(frozen=True)
class ValidationMrrs:
    """Mean reciprocal ranks on the validation triplets.

    Attributes:
        triplets: The number of validation triplets.
        together: The MRR of the model fused with BM25.
        bm25: The MRR of BM25 alone.
    """

    triplets: int
    together: float
    bm25: float


@step("beside BM25")
def search_mrrs(triplets: Shards, model: SharedModel, scoring: Scoring, device: Device) -> ValidationMrrs:
    """Measure the MRR on the validation triplets of the model fused with BM25, and of BM25 alone."""

    def fused(queries: Sequence[str], documents: Sequence[str]) -> np.ndarray:
        by_bm25 = _bm25_scores(queries, documents)
        by_model = model.load(device).scores(queries, documents, beta=scoring.beta)
        factors = np.array(list(map(scoring.factors, by_bm25, by_model)))
        return factors[:, :1] * by_bm25 + factors[:, 1:] * by_model

    rows = rows_of(triplets)
    with all_cores():
        return ValidationMrrs(
            len(rows), mean_reciprocal_rank(fused, rows), mean_reciprocal_rank(_bm25_scores, rows)
        )
