"""nDCG and recall, as trec_eval computes them. Its Python binding has no build for ARM Linux."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

METRICS = ("ndcg_at_10", "recall_at_100", "recall_at_1000")


def _dcg(gains: Iterable[float]) -> float:
    return sum(gain / math.log2(rank + 1) for rank, gain in enumerate(gains, 1))


def query_metrics(scores: Mapping[str, float], grades: Mapping[str, float]) -> dict[str, float]:
    """Return one query's nDCG@10, recall@100 and recall@1000, from documents' scores and relevance grades.

    As in trec_eval, scores are compared in single precision, ties go to the greater id, and a grade is its
    own gain. A query with no relevant document scores zero.
    """
    relevant = {document: grade for document, grade in grades.items() if grade > 0}
    rounded = np.array([*scores.values()], np.float32).tolist()
    gains = [
        relevant.get(document, 0) for _, document in sorted(zip(rounded, scores, strict=True), reverse=True)
    ]
    ndcg = _dcg(gains[:10]) / (_dcg(sorted(relevant.values(), reverse=True)[:10]) or 1)
    recalls = (sum(map(bool, gains[:depth])) / (len(relevant) or 1) for depth in (100, 1000))
    return dict(zip(METRICS, (ndcg, *recalls), strict=True))
