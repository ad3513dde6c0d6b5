"""The term dictionary of an index segment: a sorted array of the stems' 64-bit hashes.

It is memory-mapped and binary-searched, so opening an index does not have to load its vocabulary.
"""

from collections.abc import Iterable
from functools import lru_cache
from hashlib import blake2b

import numpy as np


@lru_cache(2**16)
def _key(stem: str) -> bytes:
    return blake2b(stem.encode(), digest_size=8).digest()


def term_keys(stems: Iterable[str]) -> np.ndarray:
    """Return a 64-bit hash of each stem."""
    return np.frombuffer(b"".join(map(_key, stems)), "<u8")


def positions_in(sorted_keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Return the position of each wanted key in a sorted array, or -1 where the array lacks the key."""
    if not len(sorted_keys):
        return np.full(len(wanted), -1)
    positions = sorted_keys.searchsorted(wanted)
    return np.where(sorted_keys.take(positions, mode="clip") == wanted, positions, -1)
