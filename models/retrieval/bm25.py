"""BM25 as Lucene has it, over Snowball stems."""

import re
import threading
import unicodedata

import numpy as np
from Stemmer import Stemmer

K1, B = 1.5, 0.75

_WORD = re.compile(r"\w\w+")
_STOP_WORDS = frozenset(
    "an and are as at be but by for if in into is it no not of on or such that the their then there these "
    "they this to was will with".split()
)
_own = threading.local()


def words(text: str) -> list[str]:
    return [
        word for word in _WORD.findall(unicodedata.normalize("NFKC", text).lower()) if word not in _STOP_WORDS
    ]


def stems(text: str) -> list[str]:
    # A stemmer must not be shared between threads.
    if not hasattr(_own, "stemmer"):
        _own.stemmer = Stemmer("english")
    return _own.stemmer.stemWords(words(text))


def idf(frequencies: np.ndarray, documents: int) -> np.ndarray:
    return np.log1p((documents - frequencies + 0.5) / (frequencies + 0.5))


def saturated(counts: np.ndarray, relative_lengths: np.ndarray) -> np.ndarray:
    return counts / (counts + K1 * (1 - B + B * relative_lengths))
