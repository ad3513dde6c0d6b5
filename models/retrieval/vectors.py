"""Sparse vectors, and how their scores are weighed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

METHODS = ("bm25", "casper", "casper++")


class Vector(NamedTuple):
    """The active dimensions, in order. The tokens' come before the concepts'."""

    dimensions: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True)
class Scoring:
    """CASPER's score is the tokens' plus `beta` times the concepts'. CASPER++ adds BM25's.

    If `fusion` is normalised, each is first divided by its best for the query, and CASPER's share is `mix`.
    """

    beta: float
    fusion: str
    mix: float


def stacked(vectors: Sequence[Vector], width: int) -> csr_array:
    dimensions, weights = zip(*vectors, strict=True)
    starts = np.cumsum([0, *map(len, dimensions)])
    return csr_array((np.concatenate(weights), np.concatenate(dimensions), starts), (len(vectors), width))


def pruned(vector: Vector, share: float, tokens: int) -> Vector:
    """The largest weights, until they make up this share of the total, for tokens and concepts apart."""
    if share >= 1:
        return vector
    kept = np.zeros(len(vector.weights), bool)
    for part in np.split(np.arange(len(kept)), [np.searchsorted(vector.dimensions, tokens)]):
        order = part[np.argsort(-vector.weights[part], kind="stable")]
        weights = vector.weights[order].astype(float)
        kept[order] = weights.cumsum() - weights < share * weights.sum()
    return Vector(vector.dimensions[kept], vector.weights[kept])
