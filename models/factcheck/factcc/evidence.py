"""Rank the sentences of a source by their word overlap with a claim, for FactCC's preprocessing."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from unicodedata import normalize

from silversmith.models.text.sentences import split_sentences
from silversmith.models.text.spans import Span, overlaps

WORD = re.compile(r"\w+")


def lower(text: str) -> str:
    """Lower-case a text without changing its length. `str.lower` would turn İ into two characters."""
    return text.replace("İ", "i").lower()


def words(text: str) -> list[str]:
    """Return the lower-cased words of a text."""
    return WORD.findall(lower(normalize("NFC", text)))


def bigram_overlap(text: str, claim: str) -> float:
    """Return the share of the claim's word bigrams that occur in the source."""
    bigrams = list(pairwise(words(claim)))
    known = set(pairwise(words(text)))
    return sum(bigram in known for bigram in bigrams) / max(len(bigrams), 1)


def _terms(text: str) -> frozenset[str]:
    found = words(text)
    return frozenset([*found, *map(" ".join, pairwise(found))])


@dataclass(frozen=True)
class Source:
    """A source split into sentences.

    Attributes:
        text: The source.
        sentences: The span of each sentence.
        terms: The words and bigrams of each sentence.
        spellings: The source's own capitalisation of each lower-cased word. Lower case wins if it occurs.
    """

    text: str
    sentences: list[Span]
    terms: list[frozenset[str]]
    spellings: dict[str, str]

    def novelty(self, claim: str) -> float:
        """Measure how much of the claim is new, from 0 (copied from the source) to 2 (no word in common).

        The result is the sum of two fractions: the claim's words that the source lacks, and the claim's
        bigrams that the source lacks.
        """
        found = words(claim)
        kinds = found, [" ".join(pair) for pair in pairwise(found)]
        unseen = set(_terms(claim)).difference(*self.terms)
        return sum(sum(term in unseen for term in kind) / len(kind) for kind in kinds if kind)


@lru_cache(maxsize=8)
def index_source(text: str) -> Source:
    """Split a source into sentences. The result is cached, since a source often has several claims."""
    sentences = split_sentences(text)
    spellings = {lower(word): word for word in sorted(set(WORD.findall(normalize("NFC", text))))}
    return Source(text, sentences, [_terms(text[start:end]) for start, end in sentences], spellings)


def rank_sentences(source: Source, claim: str, count: int, known: Span | None = None) -> list[int]:
    """Return the indices of the source sentences to use as evidence for a claim, most relevant first.

    Up to `count` sentences are picked greedily, to cover the claim's words and bigrams. The sentence before
    the best one is added too, because it often has a pronoun's antecedent. With `count=0`, all sentences are
    returned, ordered by distance from the best one.

    In training, `known` is the span of the gold evidence. Sentences that overlap this span come first.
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
