"""F1 scores of extracted keyphrases, matched to the gold ones by span or by word stems.

All are micro-averaged: the counts are summed over the documents before F1 is computed.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from Stemmer import Stemmer

from silversmith.models.text.noun_phrases import WORD
from silversmith.models.text.spans import Span
from silversmith.tasks.keyphrases.data.documents import Gold, gold_spans

CUTOFFS = (5, 10, 15)

# A document's phrases, best first, each with its spans.
Ranking = Sequence[tuple[str, Sequence[Span]]]

_WHOLE_WORD = re.compile(r"\w+(?:[-'’]\w+)*")


def f1(pairs: Iterable[tuple[set[Any], set[Any]]]) -> float:
    """Return the micro-averaged F1 of (predicted set, gold set) pairs."""
    found, total = np.sum(
        [(len(predicted & gold), len(predicted) + len(gold)) for predicted, gold in pairs], axis=0
    )
    return float(2 * found / total) if total else 0.0


def covered_words(text: str, spans: Iterable[Span]) -> set[int]:
    """Return the start offset of each word that the spans cover, wholly or in part."""
    marked = bytearray(len(text))
    for start, end in spans:
        marked[start:end] = b"\1" * (end - start)
    return {word.start() for word in _WHOLE_WORD.finditer(text) if any(marked[word.start() : word.end()])}


def span_f1(gold: Sequence[Gold], rankings: Sequence[Ranking]) -> dict[str, float]:
    """Return the exact-match F1 of the keyphrase spans, the word-level (partial) F1, and their mean."""
    pairs = [
        (document.text, {span for _, spans in ranking for span in spans}, set(gold_spans(document)))
        for document, ranking in zip(gold, rankings, strict=True)
    ]
    exact = f1((predicted, expected) for _, predicted, expected in pairs)
    partial = f1(
        (covered_words(text, predicted), covered_words(text, expected)) for text, predicted, expected in pairs
    )
    return {"exact_f1": exact, "partial_f1": partial, "mean_f1": (exact + partial) / 2}


def stems(phrases: Iterable[str]) -> list[tuple[str, ...]]:
    """Return the distinct phrases in order, each as a tuple of its words' Porter stems."""
    stemmer = Stemmer("porter")
    return list(dict.fromkeys(tuple(stemmer.stemWords(WORD.findall(phrase.lower()))) for phrase in phrases))


def phrase_f1(gold: Sequence[Gold], rankings: Sequence[Ranking]) -> dict[str, float]:
    """Return F1@5, F1@10 and F1@15, matching phrases by their Porter stems.

    Gold phrases that do not occur in the text count as missed.
    """
    pairs = [
        (stems(phrase for phrase, _ in ranking), set(stems(document.phrases)))
        for document, ranking in zip(gold, rankings, strict=True)
    ]
    return {
        f"f1_at_{k}": f1((set(predicted[:k]), expected) for predicted, expected in pairs) for k in CUTOFFS
    }
