"""Normalise text, and turn it into the stems by which a claim and a source are compared."""

import re
import threading
from functools import lru_cache
from itertools import pairwise
from unicodedata import normalize

import Stemmer

from silversmith.models.text.function_words import FUNCTION_WORDS
from silversmith.models.text.offsets import TracedText

WORD = re.compile(r"[^\W_]+")
NEGATION = re.compile(r"\b(?:not|no|never|nor|neither|none|nobody|nothing|cannot|without)\b|n['’]t\b", re.I)

_PLAIN = str.maketrans("‘’`“”–—−‑", "'''\"\"----")
_UNUSUAL = re.compile(r"[^\W\d_]?[^\x00-\x7f]+|`")
# Matches a run of white space. In tokenized text ("did n't go ."), a space may come before punctuation or a
# clitic. The group `clings` matches in that case, so that the space can be deleted.
_SPACE = re.compile(r"\s+(?P<clings>(?=(?:[.,;:!?%)]+|n't|'(?:s|re|ve|ll|d|m))(?!\S)))?")
_EDGES = re.compile(r"^ | $")
_STEMMER, _STEMMER_LOCK = Stemmer.Stemmer("english"), threading.Lock()


def _composed(match: re.Match[str]) -> str:
    return normalize("NFC", match[0]).translate(_PLAIN)


def _one_space(match: re.Match[str]) -> str:
    return " " if match["clings"] is None else ""


def normalise(text: str) -> str:
    """Collapse white space, undo tokenization ("did n't"), make quotes and dashes ASCII, and apply NFC."""
    return _SPACE.sub(_one_space, _UNUSUAL.sub(_composed, text)).strip(" ")


def normalise_traced(text: TracedText) -> TracedText:
    """Normalise a text as `normalise` does, keeping each character's original offset."""
    return text.sub(_UNUSUAL, _composed).sub(_SPACE, _one_space).sub(_EDGES)


@lru_cache(maxsize=100_000)
def stem(word: str) -> str:
    """Return a word's Snowball stem, in lower case and without accents."""
    bare = "".join(filter(str.isalnum, normalize("NFKD", word.lower())))
    with _STEMMER_LOCK:
        return _STEMMER.stemWord(bare)


def content_stems(text: str) -> list[str]:
    """Return the stems of a text's words, without the function words."""
    return [stem(word) for word in WORD.findall(text) if word.lower() not in FUNCTION_WORDS]


def terms_of(text: str) -> frozenset[str]:
    """Return a text's stems and stem bigrams. A bigram is two stems joined by a space."""
    stems = list(map(stem, WORD.findall(text)))
    return frozenset([*stems, *map(" ".join, pairwise(stems))])
