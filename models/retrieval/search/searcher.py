"""`Index`, the public class that searches an index."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from silversmith.errors import SilversmithError
from silversmith.models.input_checks import check_top_k, in_chunks
from silversmith.models.retrieval.encoders.base import Encoder
from silversmith.models.retrieval.encoders.loading import load_encoder
from silversmith.models.retrieval.index.collection import Collection
from silversmith.models.retrieval.search import methods
from silversmith.models.retrieval.search.fusion import (
    NO_MODEL,
    DocumentNumbers,
    EncodedQuery,
    default_scoring,
    rank_documents,
)
from silversmith.models.retrieval.search.hits import Explainer, Hit
from silversmith.models.retrieval.search.phrase_match import phrase_mask
from silversmith.models.retrieval.search.query import Query
from silversmith.models.retrieval.search.query_terms import query_terms
from silversmith.models.retrieval.text import analyser
from silversmith.models.retrieval.text.passages import PASSAGE_WORDS, split_passages, with_title

if TYPE_CHECKING:
    from silversmith.models.retrieval.search.filters import Where

# `Index.like` finds similar documents by using the given ones as the query: their titles, and at most this
# many words of their texts in all.
_LIKE_WORDS = 2 * PASSAGE_WORDS
_MAX_LIKED = 100


class _Search(NamedTuple):
    """A query that is ready to rank: its scored words, their encoding, and the documents to leave out."""

    text: str
    query: EncodedQuery
    filtered_out: DocumentNumbers


class Index:
    """An open index, as `silversmith.open_index` returns it. `len(index)` counts its documents.

    Args:
        collection: The index's documents.
        model: The folder of the index's model, or None for an index that has only BM25.
        device: Where the model encodes queries: auto, cpu or cuda.
        model_lock: A lock that keeps an update from deleting the model's folder while the index is open.

    Example:
        >>> import silversmith
        >>> len(silversmith.open_index("my-index"))
        3
    """

    def __init__(
        self, collection: Collection, model: Path | None, device: str = "auto", model_lock: object = None
    ) -> None:
        self.collection, self._model, self._device, self._model_lock = collection, model, device, model_lock

    def __len__(self) -> int:
        return self.collection.count

    @cached_property
    def encoder(self) -> Encoder:
        """The index's model, which is loaded when it is first needed."""
        if not self._model:
            raise SilversmithError(
                "This index has no model, and so no vectors. Index the corpus again with a --model."
            )
        return load_encoder(self._model, self._device)

    def search(
        self,
        text: str,
        top_k: int = 10,
        *,
        method: str | None = None,
        beta: float | None = None,
        mix: float | None = None,
        where: "Where" = (),
        concepts: Iterable[str] = (),
        operators: bool | None = None,
    ) -> list[Hit]:
        """Find the documents that best match a query.

        Args:
            text: The query.
            top_k: The most hits to return.
            method: "bm25", "casper" for the model alone, or "casper++" for both and the citations, which
                is the default. With a dense model, "dense" and "hybrid" name the last two.
            beta: The weight of the concepts (keyphrases in the model's vocabulary) in the model's score.
                The default is stored with the model.
            mix: The model's share of a hybrid score, from 0 to 1. The default is stored with the index.
            where: A condition on the documents' fields such as "year>=2020", a list of conditions, or a
                dict of the values that fields must equal.
            concepts: Phrases that every hit must be about, such as "coral bleaching".
            operators: Whether a "quoted phrase" is required and a -word is excluded. On by default.

        Returns:
            The hits, best first.

        Example:
            >>> import silversmith
            >>> index = silversmith.open_index("my-index")
            >>> [hit.title for hit in index.search('"tidal power"', where="year>=2020")]
            ['Tidal power']
        """
        check_top_k(top_k)
        return self._hits(self._for_text(text, operators, where, concepts, method, beta, mix), top_k)

    def _for_text(
        self, text: str, operators: bool | None, where: "Where", concepts: Iterable[str], *scoring: Any
    ) -> _Search:
        ((text,),) = in_chunks([text])
        query = Query(text) if operators is False else Query.parse(text)
        if not query.text.strip():
            raise SilversmithError("The query is empty. Give some words to search for.")
        (encoded,) = self._encode([query.text], *scoring)
        return _Search(query.text, encoded, self._filtered_out(self._filter_masks(where, concepts), query))

    def like(
        self,
        id: str | int | Iterable[str | int],
        top_k: int = 10,
        *,
        method: str | None = None,
        beta: float | None = None,
        mix: float | None = None,
        where: "Where" = (),
        concepts: Iterable[str] = (),
    ) -> list[Hit]:
        """Find the documents that are similar to some indexed ones, or are often cited together with them.

        Args:
            id: A document's id, or up to 100 ids. A DOI may have any letter case and prefix.
            top_k: The most hits to return.
            method: As in `search`.
            beta: As in `search`.
            mix: As in `search`.
            where: As in `search`.
            concepts: As in `search`.

        Returns:
            The hits, best first, without the given documents.

        Example:
            >>> import silversmith
            >>> [hit.id for hit in silversmith.open_index("my-index").like("tides", 1, method="bm25")]
            ['waves']
        """
        check_top_k(top_k)
        return self._hits(self._for_documents(id, where, concepts, method, beta, mix), top_k)

    def _for_documents(
        self, id: str | int | Iterable[str | int], where: "Where", concepts: Iterable[str], *scoring: Any
    ) -> _Search:
        numbers = self._numbers_of([id] if isinstance(id, str) or not isinstance(id, Iterable) else list(id))
        openings = []
        for row in map(self.collection.row, numbers):
            start, end = split_passages(row["text"], _LIKE_WORDS // len(numbers))[0]
            openings.append(with_title(row["title"], row["text"][start:end]))
        (encoded,) = self._encode([text := " ".join(openings)], *scoring)
        filtered_out = self._filtered_out(self._filter_masks(where, concepts), Query(text))
        return _Search(text, replace(encoded, ignored=numbers, is_like=True), filtered_out)

    def count(
        self,
        text: str = "",
        *,
        like: str | int | Iterable[str | int] | None = None,
        method: str | None = None,
        beta: float | None = None,
        mix: float | None = None,
        where: "Where" = (),
        concepts: Iterable[str] = (),
        operators: bool | None = None,
    ) -> int:
        """Count the hits that a search would give with no `top_k`. A dense model scores most documents.

        Args:
            text: The query of `search`.
            like: The ids of `like`, in place of a text.
            method: As in `search`.
            beta: As in `search`.
            mix: As in `search`.
            where: As in `search`.
            concepts: As in `search`.
            operators: As in `search`.

        Returns:
            The number of documents that pass the filters and have a score above zero.

        Example:
            >>> import silversmith
            >>> silversmith.open_index("my-index").count("turbines", method="bm25")
            1
        """
        options = where, concepts, method, beta, mix
        found = (
            self._for_text(text, operators, *options) if like is None else self._for_documents(like, *options)
        )
        return len(
            rank_documents(self.collection, found.query, max(len(self), 1), found.filtered_out).documents
        )

    def _numbers_of(self, ids: Sequence[str | int]) -> list[int]:
        if not 0 < len(ids) <= _MAX_LIKED:
            raise SilversmithError(
                f"{len(ids):,} documents are given to compare with. Give 1 to {_MAX_LIKED}."
            )
        numbers = set[int]()
        for given in map(str, ids):
            if (number := self.collection.number_of(given)) is None:
                raise SilversmithError(f"The index has no document {given!r}. Check the id.")
            numbers.add(number)
        return sorted(numbers)

    def rank(
        self,
        texts: Iterable[str],
        top_k: int = 10,
        *,
        method: str | None = None,
        beta: float | None = None,
        mix: float | None = None,
        where: "Where" = (),
        concepts: Iterable[str] = (),
        operators: bool | None = None,
    ) -> Iterator[list[tuple[str, float]]]:
        """Rank the documents for many queries, returning only ids and scores.

        This is much faster than `search`, which also builds snippets and breakdowns of the scores.

        Args:
            texts: The queries.
            top_k: The most documents to return for a query.
            method: As in `search`.
            beta: As in `search`.
            mix: As in `search`.
            where: As in `search`.
            concepts: As in `search`.
            operators: As in `search`, but off by default.

        Returns:
            An iterator that gives, for each query, the ids and scores of its documents, best first.

        Example:
            >>> import silversmith
            >>> index = silversmith.open_index("my-index")
            >>> list(index.rank(["turbines", "memory"], top_k=1, method="bm25"))
            [[('tides', ...)], [('sleep', ...)]]
        """
        check_top_k(top_k)
        masks = self._filter_masks(where, concepts)
        for chunk in in_chunks(texts):
            queries = [Query.parse(text) if operators else Query(text) for text in chunk]
            all_encoded = self._encode([query.text for query in queries], method, beta, mix)
            for query, encoded in zip(queries, all_encoded, strict=True):
                ranking = rank_documents(self.collection, encoded, top_k, self._filtered_out(masks, query))
                ids = self.collection.ids[ranking.documents]
                yield list(zip(ids.tolist(), ranking.scores.tolist(), strict=True))

    def _encode(
        self, texts: Sequence[str], method: str | None, beta: float | None, mix: float | None
    ) -> list[EncodedQuery]:
        """Prepare queries for the ranking `method`.

        BM25 needs their stems, the model needs their vectors, and a hybrid method needs both.
        """
        method = methods.resolve(method, self.collection.methods)
        if not (0 <= (mix or 0) <= 1 and 0 <= (beta or 0) < np.inf):
            raise SilversmithError(
                f"beta is {beta} and mix is {mix}. beta must be 0 or more, and mix from 0 to 1."
            )
        collection, uses_model = self.collection, self._model and method != methods.BM25
        scoring = default_scoring(collection, self.encoder.scoring if uses_model else NO_MODEL)
        scoring = scoring if beta is None else replace(scoring, beta=beta)
        scoring = (
            replace(scoring, mix=mix, fusion="normalised") if uses_model and mix is not None else scoring
        )
        terms = (query_terms(collection, text) for text in texts)
        vectors = self.encoder.encode_queries(texts) if uses_model else [None] * len(texts)
        pairs = zip(terms, vectors, strict=True)
        return [EncodedQuery.for_method(method, collection, *pair, scoring) for pair in pairs]

    def _phrase_mask(self, phrase: str) -> np.ndarray | None:
        """Return a mask of the documents that contain the phrase, or None if it has only stop words."""
        return phrase_mask(self.collection, phrase) if analyser.phrase_stems(phrase) else None

    def _concept_mask(self, concept: str) -> np.ndarray:
        """Return a mask of the documents that are about `concept`, a phrase such as "coral bleaching".

        A document qualifies if it contains the phrase, or if the retrieval model scores the document above a
        threshold with the phrase as the query.
        """
        named = self._phrase_mask(concept)
        found = np.zeros_like(self.collection.live) if named is None else named
        if self._model:
            vector, threshold = self.encoder.concept_query(concept)
            found |= self.collection.document_scores(self.collection.passage_scores(vector, 1)) > threshold
        return found

    def _filter_masks(self, where: "Where", concepts: Iterable[str]) -> list[np.ndarray]:
        """Return a boolean mask for each of a search's filters, which is True for the documents that pass.

        `where` has conditions on metadata, such as "year>=2020". `concepts` has phrases that a document must
        be about, such as "coral bleaching".
        """
        masks = list(map(self._concept_mask, [concepts] if isinstance(concepts, str) else concepts))
        if where:
            # Filters need Arrow's compute functions, whose import takes as long as a whole search.
            from silversmith.models.retrieval.search.filters import parse_conditions

            masks += [condition.mask(self.collection) for condition in parse_conditions(where)]
        return masks

    def _filtered_out(self, filter_masks: list[np.ndarray], query: Query) -> DocumentNumbers:
        """Return the documents that fail a filter, lack a required "phrase", or have an excluded -word."""
        required = [mask for mask in map(self._phrase_mask, query.required) if mask is not None]
        excluded = [~mask for mask in map(self._phrase_mask, query.excluded) if mask is not None]
        masks = [*filter_masks, *required, *excluded]
        return np.flatnonzero(~np.logical_and.reduce(masks)) if masks else []

    def _hits(self, search: _Search, top_k: int) -> list[Hit]:
        ranking = rank_documents(self.collection, search.query, top_k, search.filtered_out)
        return Explainer(self.collection, search.text, search.query, ranking).hits()
