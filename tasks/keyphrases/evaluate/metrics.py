"""Span-level and phrase-level F1. Each is micro-averaged: the counts are summed over the documents first."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from Stemmer import Stemmer

from silversmith.models.text.noun_phrases import WORD, occurrences, phrase_key
from silversmith.models.text.spans import Span
from silversmith.tasks.keyphrases.data.documents import Gold

CUTS = (5, 10, 15)

# A document's phrases, best first, each with its spans.
Ranking = Sequence[tuple[str, Sequence[Span]]]

_WHOLE_WORD = re.compile(r"\w+(?:[-'’]\w+)*")


def f1(pairs: Iterable[tuple[set[Any], set[Any]]]) -> float:
    found, total = np.sum([(len(ours & gold), len(ours) + len(gold)) for ours, gold in pairs], axis=0)
    return float(2 * found / total) if total else 0.0


def gold_spans(document: Gold) -> list[Span]:
    """Phrases that came without offsets are taken wherever they occur."""
    if document.spans is not None:
        return document.spans
    return [span for _, span in occurrences(document.text, set(map(phrase_key, document.phrases)))]


def covered(text: str, spans: Iterable[Span]) -> set[int]:
    """The start of each word that the spans touch."""
    marked = bytearray(len(text))
    for start, end in spans:
        marked[start:end] = b"\1" * (end - start)
    return {word.start() for word in _WHOLE_WORD.finditer(text) if any(marked[word.start() : word.end()])}


def span_f1(gold: Sequence[Gold], rankings: Sequence[Ranking]) -> dict[str, float]:
    pairs = [
        (document.text, {span for _, spans in ranking for span in spans}, set(gold_spans(document)))
        for document, ranking in zip(gold, rankings, strict=True)
    ]
    exact = f1((ours, theirs) for _, ours, theirs in pairs)
    partial = f1((covered(text, ours), covered(text, theirs)) for text, ours, theirs in pairs)
    return {"exact_f1": exact, "partial_f1": partial, "mean_f1": (exact + partial) / 2}


def stems(phrases: Iterable[str]) -> list[tuple[str, ...]]:
    """The distinct phrases, each as its words' Porter stems."""
    stemmer = Stemmer("porter")
    return list(dict.fromkeys(tuple(stemmer.stemWords(WORD.findall(one.lower()))) for one in phrases))


def phrase_f1(gold: Sequence[Gold], rankings: Sequence[Ranking]) -> dict[str, float]:
    """Phrases match by their Porter stems. Gold phrases that the text lacks count as missed."""
    pairs = [
        (stems(phrase for phrase, _ in ranking), set(stems(document.phrases)))
        for document, ranking in zip(gold, rankings, strict=True)
    ]
    return {f"f1_at_{k}": f1((set(ours[:k]), theirs) for ours, theirs in pairs) for k in CUTS}
