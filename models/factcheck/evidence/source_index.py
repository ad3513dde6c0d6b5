"""Index a source once for all the claims about it, and retrieve the lines that are evidence for a claim.

A line is a sentence, a JSON field, or a row of a table.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise

from silversmith.models.factcheck.evidence.structured_data import Line, read_lines
from silversmith.models.factcheck.evidence.terms import WORD, content_stems, normalise, stem, terms_of
from silversmith.models.factcheck.quantities.dates import dates_in_words
from silversmith.models.factcheck.quantities.index import QuantityIndex
from silversmith.models.factcheck.quantities.numbers import find_quantities
from silversmith.models.text.function_words import FUNCTION_WORDS
from silversmith.models.text.offsets import TracedText

_PASSAGE_NUMBER = re.compile(r"^passage \d+: ?", re.I)
_LOWER_CASE = re.compile(r"\b[a-z]\w*")
_NAME = re.compile(r"(?<=[\w,] )[A-Z][^\W_]+|\b[A-Z][^\W_]+(?= [A-Z]|'s|, \d)|(?<=[a-z]-)[A-Z][^\W_]+")
_BIGRAM_WEIGHT = 0.5
_FIELDS_PER_SENTENCE = 2


class LazyPostings(Mapping[str, list[int]]):
    """An inverted index from each word stem or bigram to the indices of the source sentences that have it.

    Each list is computed on its first lookup, because claims use only a few of the source's words.
    """

    def __init__(self, lines: list[frozenset[str]]) -> None:
        self._lines, self._terms, self._found = lines, frozenset[str]().union(*lines), dict[str, list[int]]()

    def __contains__(self, term: object) -> bool:
        return term in self._terms

    def __getitem__(self, term: str) -> list[int]:
        if term not in self._terms:
            raise KeyError(term)
        if term not in self._found:
            self._found[term] = [number for number, terms in enumerate(self._lines) if term in terms]
        return self._found[term]

    def __iter__(self) -> Iterator[str]:
        return iter(self._terms)

    def __len__(self) -> int:
        return len(self._terms)


class IndexedSource:
    """A source text split into lines, and indexed by term, name, quantity and boolean field.

    A line is a sentence, a JSON field, or a row of a table.

    Attributes:
        lines: The lines. Their text is normalised, and their spans index the passages joined by line breaks.
        terms: The stems and stem bigrams of each line.
        postings: The line numbers of each term.
    """

    def __init__(self, lines: Iterable[Line]) -> None:
        self.lines = list(lines)
        self.terms = [terms_of(line.text) for line in self.lines]
        self.postings = LazyPostings(self.terms)

    @cached_property
    def text(self) -> str:
        """Return the lines joined by spaces."""
        return " ".join(line.text for line in self.lines)

    @cached_property
    def word_count(self) -> int:
        return self.text.count(" ") + 1

    @cached_property
    def names(self) -> dict[str, str]:
        """Map the lower-case form of each name in the source to its spelling, as in {"oban": "Oban"}.

        A name is a word that the source capitalises even inside a sentence, and never writes in lower case.
        """
        text = "\n".join(line.text for line in self.lines)
        lower_case = set(_LOWER_CASE.findall(text))
        return {word.lower(): word for word in _NAME.findall(text) if word.lower() not in lower_case}

    @cached_property
    def quantities(self) -> QuantityIndex:
        """Return a searchable index of the numbers, dates and times in the source."""
        return QuantityIndex([find_quantities(line.text) for line in self.lines])

    @cached_property
    def boolean_fields(self) -> dict[str, list[int]]:
        """Index the source's JSON fields whose value is true, false or null.

        The result maps the stem of a key's last word to indices into `self.lines`. For example, the field
        "hasFreeParking" is listed under "park".
        """
        flags = defaultdict(list)
        for number, line in enumerate(self.lines):
            for head in content_stems(line.key)[-1:]:
                flags[head].append(number)
        return dict(flags)

    def idf(self, term: str) -> float:
        """Return a term's inverse document frequency within this source, or 0 if the source lacks the term.

        Each sentence, JSON field or table row counts as one document.
        """
        return (
            math.log((len(self.lines) + 1) / (len(self.postings[term]) - 0.5)) if term in self.postings else 0
        )

    def select_evidence(self, claim: str, most: int, room: int = 0) -> list[int]:
        """Return the indices of the source lines that are the best evidence for a claim, best first.

        A line is a sentence, a JSON field or a table row. Lines are picked greedily, to cover the claim's
        words and bigrams, weighted by IDF.

        The argument `most` is the maximum number of picks, where a field or a row counts as half a pick. With
        `most=0`, the result is instead a window of about `room` words around the best line.
        """
        found = WORD.findall(claim)
        weights = {term: self.idf(term) for term in content_stems(claim)}
        for first, second in pairwise(found):
            if not {first.lower(), second.lower()} <= FUNCTION_WORDS:
                pair = f"{stem(first)} {stem(second)}"
                weights[pair] = _BIGRAM_WEIGHT * self.idf(pair)
        picks, left, overlap = list[int](), float(most or 1), self._gains(weights)
        while left > 0 and (gains := self._gains(weights)):
            best = max(gains, key=lambda line: (gains[line] + overlap[line] / 10, -line))
            picks.append(best)
            left -= 1 / _FIELDS_PER_SENTENCE if self.lines[best].is_field else 1
            weights = {term: weight for term, weight in weights.items() if term not in self.terms[best]}
        if not most:
            around = sorted(range(len(self.lines)), key=lambda line: abs(line - [*picks, 0][0]))
            sizes = accumulate((len(self.lines[line].text.split()) for line in around), initial=0)
            return [line for line, before in zip(around, sizes, strict=False) if before <= room]
        return list(dict.fromkeys(picks)) or list(range(min(most, len(self.lines))))

    def _gains(self, weights: dict[str, float]) -> dict[int, float]:
        """Score each source line by summing the `weights` of the terms that it contains."""
        gains: dict[int, float] = defaultdict(float)
        for term, weight in weights.items():
            for line in self.postings.get(term, ()):
                gains[line] += weight
        return gains


@lru_cache(maxsize=256)
def index_passages(passages: tuple[str, ...]) -> IndexedSource:
    """Split a source's passages into sentences, JSON fields and table rows, and index those by term.

    Recent results are cached, since several claims often share a source.
    """
    lines, start = [], 0
    for passage in passages:
        for line in read_lines(passage):
            text = _PASSAGE_NUMBER.sub("", normalise(line.text))
            if dates := dates_in_words(text):
                text = TracedText.of(text).replaced(dates).text
            if WORD.search(text):
                lines.append(replace(line, span=(start + line.span[0], start + line.span[1]), text=text))
        start += len(passage) + 1
    return IndexedSource(lines)
