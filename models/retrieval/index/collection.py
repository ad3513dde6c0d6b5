"""View an index's segments (its separately stored parts) as one sequence of documents.

BM25's statistics are computed over all the segments, so scores do not depend on how the index is split.
"""

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import accumulate, chain, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from silversmith.models.retrieval.index.citations import Citations
from silversmith.models.retrieval.index.embeddings import Embeddings
from silversmith.models.retrieval.index.postings import top_k_indices
from silversmith.models.retrieval.index.segment import Segment
from silversmith.models.retrieval.index.term_keys import positions_in, term_keys
from silversmith.models.retrieval.search import bm25, methods
from silversmith.models.retrieval.search.query_vectors import QueryVector
from silversmith.models.retrieval.text.doi import normal_doi

if TYPE_CHECKING:
    from silversmith.models.retrieval.index.fields import TypedField


@dataclass(frozen=True)
class QueryTerms:
    """The stems of a query that occur in the index, rarest first.

    `factors` has each stem's BM25 weight: weight in the query * IDF. Term ids differ between the index's
    segments, so `numbers[s][i]` is the id of stem i in segment s, or -1 if that segment lacks the stem.
    `weights` has every stem of the query's `text`, including those that no document has.
    """

    stems: list[str]
    factors: np.ndarray
    numbers: list[np.ndarray]
    weights: Mapping[str, float]
    text: str

    def in_segment(self, segment: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the term ids and weights of the query's stems for one segment (a part of the index).

        Stems that the segment lacks are left out.
        """
        occurs = self.numbers[segment] >= 0
        return self.numbers[segment][occurs], self.factors[occurs]


class Collection:
    """All the documents of an index, with consecutive integer ids across the index's parts (segments).

    A deleted document keeps its id, and is False in the mask `live`. Deleted documents score 0, and are left
    out of BM25's document frequencies and mean document length.
    """

    def __init__(self, segments: Sequence[Segment], citations: Citations | None = None) -> None:
        self.citations = citations
        self.segments, self._fields = segments, dict[str, "TypedField"]()
        self.offsets = list(accumulate(map(len, segments), initial=0))
        self.slices = [slice(*ends) for ends in pairwise(self.offsets)]
        self.live = self.concatenate(lambda segment: segment.live)
        self.removed = np.flatnonzero(~self.live)
        self.count = len(self.live) - len(self.removed)
        lengths = self.concatenate(lambda segment: segment.lengths)
        self.norms = bm25.norms(lengths, max(int(lengths.sum(where=self.live)), 1) / self.count)
        self.pruners = [
            bm25.Pruner(segment.postings, self.norms[span])
            for segment, span in zip(segments, self.slices, strict=True)
        ]

    @property
    def is_dense(self) -> bool:
        return isinstance(self.segments[0].vectors, Embeddings)

    @property
    def methods(self) -> tuple[str, ...]:
        """The ranking methods that this index supports."""
        if self.segments[0].vectors is None:
            return methods.BM25_AND_CITATIONS if self.citations else methods.BM25_ONLY
        return methods.DENSE if self.is_dense else methods.SPARSE

    def concatenate(self, per_document: Callable[[Segment], np.ndarray]) -> np.ndarray:
        """Build an array with a value for every document in the index.

        The index is stored in parts (segments). The function `per_document` returns one part's values.
        """
        return np.concatenate([per_document(segment) for segment in self.segments])

    def locate(self, document: int) -> tuple[int, int]:
        """Find which segment (stored part of the index) holds the document with this index-wide id.

        Return the segment's number, and the document's position in that segment.
        """
        segment = bisect_right(self.offsets, document) - 1
        return segment, document - self.offsets[segment]

    def row(self, document: int) -> dict[str, Any]:
        """Return the stored id, title, text, metadata ("fields") and passage spans of a document."""
        segment, within = self.locate(document)
        return self.segments[segment].row(within)

    def stems(self, document: int) -> str:
        """Return the stems of a document's title and text, separated by spaces."""
        segment, within = self.locate(document)
        return self.segments[segment].table["stems"][within].as_py()

    def field(self, name: str) -> "TypedField":
        """Return the values of one metadata field, such as the year, in all the documents."""
        from silversmith.models.retrieval.index.fields import TypedField, normal_name

        if (key := normal_name(name)) not in self._fields:
            self._fields[key] = TypedField(name, self.segments)
        return self._fields[key]

    @cached_property
    def ids(self) -> np.ndarray:
        return self.concatenate(lambda segment: np.array(segment.table["id"].to_pylist(), object))

    def number_of(self, document_id: str) -> int | None:
        """Map a document's string id to its position in the index. Return None for an unknown or deleted id.

        A DOI may be given in any letter case, and with a prefix such as https://doi.org/.
        """
        spellings = filter(None, (document_id, normal_doi(document_id)))
        found = (np.flatnonzero((self.ids == spelling) & self.live).tolist() for spelling in spellings)
        return next(chain.from_iterable(found), None)

    def look_up(self, text: str, weights: Mapping[str, float]) -> QueryTerms:
        """Find the stems of a query's `text` in the index, and multiply their `weights` by their IDF."""
        keys, distinct = term_keys(weights), list(weights)
        numbers = [positions_in(segment.term_keys, keys) for segment in self.segments]
        frequencies = reduce(np.add, map(Segment.document_frequencies, self.segments, numbers))
        factors = bm25.idf(frequencies, self.count) * list(weights.values())
        order = np.argsort(frequencies, kind="stable")[np.count_nonzero(frequencies == 0) :]
        return QueryTerms(
            [distinct[position] for position in order.tolist()],
            factors[order].astype(np.float32),
            [in_segment[order] for in_segment in numbers],
            weights,
            text,
        )

    def bm25_scores(self, terms: QueryTerms) -> np.ndarray:
        """Return every document's BM25 score."""
        scores = np.zeros(len(self.live), np.float32)
        for number, (segment, span) in enumerate(zip(self.segments, self.slices, strict=True)):
            segment.postings.add(scores[span], *terms.in_segment(number), self.norms[span])
        scores[self.removed] = 0
        return scores

    def bm25_top_k(
        self, terms: QueryTerms, top_k: int, left_out: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the positions and scores of the `top_k` documents by BM25, without scoring every document.

        `left_out` has the positions of documents that must not be returned.
        """
        scores, found = np.zeros(len(self.live), np.float32), []
        scores[self.removed] = scores[left_out] = -np.inf
        for number, (pruner, span) in enumerate(zip(self.pruners, self.slices, strict=True)):
            found.append(span.start + pruner.candidates(scores[span], *terms.in_segment(number), top_k))
        candidates = np.concatenate(found)
        documents = candidates[top_k_indices(scores[candidates], top_k)]
        return documents, scores[documents]

    def bm25_contributions(self, terms: QueryTerms, document: int) -> dict[str, float]:
        """Return what each of the query's stems adds to one document's BM25 score."""
        segment, within = self.locate(document)
        postings, norm = self.segments[segment].postings, float(self.norms[document])
        counts = [postings.weight(term, within) if term >= 0 else 0 for term in terms.numbers[segment]]
        by_stem = zip(terms.stems, terms.factors.tolist(), counts, strict=True)
        return {stem: factor * count / (count + norm) for stem, factor, count in by_stem if count}

    def passage_scores(self, query: QueryVector, beta: float) -> list[np.ndarray]:
        """Score every passage against the query's vector. Return an array for each segment of the index.

        `beta` multiplies the part of a score that comes from the model's keyphrases.
        """
        return [query.scores(segment.vectors, segment.first_passages[-1], beta) for segment in self.segments]

    def document_scores(self, passage_scores: Sequence[np.ndarray]) -> np.ndarray:
        """Return every document's score, which is the score of its best passage."""
        scores = np.concatenate(list(map(Segment.max_per_document, self.segments, passage_scores)))
        scores[self.removed] = 0
        return scores
