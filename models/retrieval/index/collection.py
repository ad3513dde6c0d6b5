"""An index's segments as one numbered run of documents, which score as if they were indexed together."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import accumulate, chain, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from silversmith.models.retrieval.index.postings import best
from silversmith.models.retrieval.index.segment import Segment
from silversmith.models.retrieval.search import bm25
from silversmith.models.retrieval.search.query_vectors import Probe
from silversmith.models.retrieval.text.analysers import places_in, term_keys
from silversmith.models.retrieval.text.doi import normal_doi

if TYPE_CHECKING:
    from silversmith.models.retrieval.index.fields import TypedField


@dataclass(frozen=True)
class QueryWords:
    """A query's known stems, rarest first, each with its count times its IDF, and its term by segment."""

    stems: list[str]
    factors: np.ndarray
    terms: list[np.ndarray]

    def in_segment(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        held = self.terms[number] >= 0
        return self.terms[number][held], self.factors[held]


class Collection:
    """A removed document keeps its number, scores 0, and counts in no statistic."""

    def __init__(self, segments: Sequence[Segment]) -> None:
        self.segments, self._fields = segments, dict[str, "TypedField"]()
        self.firsts = list(accumulate(map(len, segments), initial=0))
        self.slices = [slice(*ends) for ends in pairwise(self.firsts)]
        self.live = self.joined(lambda segment: segment.live)
        self.removed = np.flatnonzero(~self.live)
        self.count = len(self.live) - len(self.removed)
        lengths = self.joined(lambda segment: segment.lengths)
        self.norms = bm25.norms(lengths, max(int(lengths.sum(where=self.live)), 1) / self.count)
        self.pruners = [
            bm25.Pruner(segment.words, self.norms[own])
            for segment, own in zip(segments, self.slices, strict=True)
        ]

    def joined(self, of_segment: Callable[[Segment], np.ndarray]) -> np.ndarray:
        return np.concatenate([of_segment(segment) for segment in self.segments])

    def locate(self, document: int) -> tuple[int, int]:
        """The number of a document's segment, and its own number there."""
        number = bisect_right(self.firsts, document) - 1
        return number, document - self.firsts[number]

    def row(self, document: int) -> dict[str, Any]:
        number, within = self.locate(document)
        return self.segments[number].row(within)

    def field(self, name: str) -> "TypedField":
        """One of the documents' own fields, with its type."""
        from silversmith.models.retrieval.index.fields import TypedField, plain_name

        if (key := plain_name(name)) not in self._fields:
            self._fields[key] = TypedField(name, self.segments)
        return self._fields[key]

    @cached_property
    def ids(self) -> np.ndarray:
        return self.joined(lambda segment: np.array(segment.table["id"].to_pylist(), object))

    def number_of(self, name: str) -> int | None:
        """The number of the document with this id. A DOI may have any case and prefix."""
        spellings = filter(None, (name, normal_doi(name)))
        found = (np.flatnonzero((self.ids == spelling) & self.live).tolist() for spelling in spellings)
        return next(chain.from_iterable(found), None)

    def words(self, stems: str) -> QueryWords:
        counts = Counter(stems.split())
        keys, names = term_keys(counts), list(counts)
        terms = [places_in(segment.keys, keys) for segment in self.segments]
        frequencies = reduce(np.add, map(Segment.frequencies, self.segments, terms))
        factors = bm25.idf(frequencies, self.count) * list(counts.values())
        order = np.argsort(frequencies, kind="stable")[np.count_nonzero(frequencies == 0) :]
        return QueryWords(
            [names[at] for at in order.tolist()], factors[order].astype(np.float32), [t[order] for t in terms]
        )

    def word_scores(self, words: QueryWords) -> np.ndarray:
        scores = np.zeros(len(self.live), np.float32)
        for number, (segment, own) in enumerate(zip(self.segments, self.slices, strict=True)):
            segment.words.add(scores[own], *words.in_segment(number), self.norms[own])
        scores[self.removed] = 0
        return scores

    def best_by_words(
        self, words: QueryWords, count: int, barred: np.ndarray | Sequence[int]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The best of `word_scores` and their scores, without scoring every document."""
        scores, found = np.zeros(len(self.live), np.float32), []
        scores[self.removed] = scores[barred] = -np.inf
        for number, (pruner, own) in enumerate(zip(self.pruners, self.slices, strict=True)):
            found.append(own.start + pruner.contenders(scores[own], *words.in_segment(number), count))
        contenders = np.concatenate(found)
        documents = contenders[best(scores[contenders], count)]
        return documents, scores[documents]

    def passage_scores(self, probe: Probe, beta: float) -> list[np.ndarray]:
        """An array for each segment."""
        return [probe.scores(one.vectors, one.first_passages[-1], beta) for one in self.segments]

    def document_scores(self, of_passages: Sequence[np.ndarray]) -> np.ndarray:
        """A document scores as its best passage does."""
        scores = np.concatenate(list(map(Segment.by_document, self.segments, of_passages)))
        scores[self.removed] = 0
        return scores

    def word_parts(self, words: QueryWords, document: int) -> dict[str, float]:
        """What each stem adds to a document's score."""
        number, within = self.locate(document)
        postings, norm = self.segments[number].words, float(self.norms[document])
        counts = [postings.weight(term, within) if term >= 0 else 0 for term in words.terms[number]]
        each = zip(words.stems, words.factors.tolist(), counts, strict=True)
        return {stem: factor * count / (count + norm) for stem, factor, count in each if count}
