"""BM25 as Lucene has it."""

import numpy as np

K1, B = 1.5, 0.75


def idf(frequencies: np.ndarray, documents: int) -> np.ndarray:
    return np.log1p((documents - frequencies + 0.5) / (frequencies + 0.5))


def norms(lengths: np.ndarray, usual_length: float) -> np.ndarray:
    """For each document, the count at which a term has half of its full weight."""
    return (K1 * (1 - B + B * lengths / usual_length)).astype(np.float32)
