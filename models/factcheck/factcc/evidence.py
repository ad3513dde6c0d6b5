"""Find the sentences of a source that bear on a claim, by the words that they share."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from unicodedata import normalize

from silversmith.models.text.sentences import split_sentences
from silversmith.models.text.spans import Span, overlaps

WORD = re.compile(r"\w+")


def lower(text: str) -> str:
    """Lower case of the same length. One letter, İ, would otherwise grow."""
    return text.replace("İ", "i").lower()


def words(text: str) -> list[str]:
    return WORD.findall(lower(normalize("NFC", text)))


def bigram_overlap(text: str, claim: str) -> float:
    """The baseline: the share of the claim's word bigrams that occur in the source."""
    bigrams = list(pairwise(words(claim)))
    known = set(pairwise(words(text)))
    return sum(bigram in known for bigram in bigrams) / max(len(bigrams), 1)


def _terms(text: str) -> frozenset[str]:
    found = words(text)
    return frozenset([*found, *map(" ".join, pairwise(found))])


@dataclass(frozen=True)
class Source:
    """`spellings` gives each word's usual form: lower case if it ever is so written."""

    text: str
    sentences: list[Span]
    terms: list[frozenset[str]]
    spellings: dict[str, str]

    def novelty(self, claim: str) -> float:
        """The share of the claim's words that the source lacks, plus that of its bigrams."""
        found = words(claim)
        kinds = found, [" ".join(pair) for pair in pairwise(found)]
        unseen = set(_terms(claim)).difference(*self.terms)
        return sum(sum(term in unseen for term in kind) / len(kind) for kind in kinds if kind)


@lru_cache(maxsize=8)
def index_source(text: str) -> Source:
    """Split a source once for all the claims about it, which tend to come together."""
    sentences = split_sentences(text)
    spellings = {lower(word): word for word in sorted(set(WORD.findall(normalize("NFC", text))))}
    return Source(text, sentences, [_terms(text[start:end]) for start, end in sentences], spellings)


def rank_sentences(source: Source, claim: str, count: int, known: Span | None = None) -> list[int]:
    """The sentences to read, most needed first.

    Up to `count` are picked greedily, each covering the most of the claim's words and bigrams that
    are still uncovered. The sentence before the first pick follows, because it tends to name whom
    a pronoun means. A count of 0 asks for the whole source, outwards from the first pick. Training
    passes the `known` evidence, which is then always read.
    """
    wanted = _terms(claim)
    shared = [terms & wanted for terms in source.terms]
    everything = range(len(shared))
    picks: list[int] = []
    uncovered = set(wanted)
    for _ in range(max(count, 1)):
        best = max(everything, key=lambda i: (len(shared[i] & uncovered), len(shared[i])))
        if picks and not shared[best] & uncovered:
            break
        picks.append(best)
        uncovered -= shared[best]
    needed = [i for i in everything if overlaps(source.sentences[i], known)] if known else []
    if count == 0:
        around = sorted(everything, key=lambda i: abs(i - (needed or picks)[0]))
        return list(dict.fromkeys(needed + around))
    return list(dict.fromkeys([*needed, *picks, max(picks[0] - 1, 0)]))
