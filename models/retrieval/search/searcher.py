"""Search an index."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from operator import methodcaller
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from silversmith.errors import SilversmithError
from silversmith.models.input_checks import check_top_k, in_chunks
from silversmith.models.retrieval.encoders.base import Encoder
from silversmith.models.retrieval.encoders.loading import load_encoder
from silversmith.models.retrieval.encoders.vectors import METHODS
from silversmith.models.retrieval.index.collection import Collection
from silversmith.models.retrieval.search.fusion import Asked, Numbers, best_documents
from silversmith.models.retrieval.search.hits import Explainer, Hit
from silversmith.models.retrieval.search.phrase_match import containing
from silversmith.models.retrieval.search.query import Query
from silversmith.models.retrieval.text.analysers import BASIC, Analyser, analyser_named
from silversmith.models.retrieval.text.passages import PASSAGE_WORDS, document, split_passages

if TYPE_CHECKING:
    from silversmith.models.retrieval.search.filters import Where

# How much of a document stands for it as a query.
_LIKE_WORDS = 2 * PASSAGE_WORDS


class Index:
    """`held` is whatever keeps the model's folder from being deleted while the index is open."""

    def __init__(
        self,
        collection: Collection,
        analyser: Analyser,
        model: Path | None,
        device: str = "auto",
        held: Any = None,
    ) -> None:
        self.collection, self.analyser = collection, analyser
        self._model, self._device, self._held = model, device, held

    def __len__(self) -> int:
        return self.collection.count

    @cached_property
    def encoder(self) -> Encoder:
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
        """`method` is bm25, casper or casper++. What is not given is the model's own choice.

        Release 0.1.0 had no `operators`, so they are off by default where the index has its analyser.
        """
        operators = self.analyser is not analyser_named(BASIC) if operators is None else operators
        ((text,),) = in_chunks([text])
        query = Query.parse(text) if operators else Query(text)
        if not query.text.strip():
            raise SilversmithError("The query is empty. Give some words to search for.")
        check_top_k(top_k)
        (asked,) = self._asked([query.text], method, beta, mix)
        barred = self._barred(self._allowed(where, concepts), query)
        return self._hits(query.text, asked, top_k, barred, [])

    def like(
        self,
        id: str | int,
        top_k: int = 10,
        *,
        method: str | None = None,
        beta: float | None = None,
        mix: float | None = None,
        where: "Where" = (),
        concepts: Iterable[str] = (),
    ) -> list[Hit]:
        """The other documents that best match this one's title and the start of its text."""
        check_top_k(top_k)
        if (number := self.collection.number_of(str(id))) is None:
            raise SilversmithError(f"The index has no document {str(id)!r}. Check the id.")
        row = self.collection.row(number)
        text = document(row["title"], row["text"][slice(*split_passages(row["text"], _LIKE_WORDS)[0])])
        (asked,) = self._asked([text], method, beta, mix)
        barred = self._barred(self._allowed(where, concepts), Query(text))
        return self._hits(text, asked, top_k, barred, [number])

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
        operators: bool = False,
    ) -> Iterator[list[tuple[str, float]]]:
        """Each query's hits as ids and scores alone, which is much faster."""
        check_top_k(top_k)
        allowed = self._allowed(where, concepts)
        for chunk in in_chunks(texts):
            queries = [Query.parse(text) if operators else Query(text) for text in chunk]
            each = self._asked([query.text for query in queries], method, beta, mix)
            for query, asked in zip(queries, each, strict=True):
                ranked = best_documents(self.collection, asked, top_k, self._barred(allowed, query), [])
                yield list(
                    zip(self.collection.ids[ranked.documents].tolist(), ranked.scores.tolist(), strict=True)
                )

    def _asked(
        self, texts: Sequence[str], method: str | None, beta: float | None, mix: float | None
    ) -> list[Asked]:
        method = method or ("casper++" if self._model else "bm25")
        if method not in (METHODS if self._model else METHODS[:1]):
            choices = ", ".join(METHODS) if self._model else "bm25, or index the corpus again with a --model"
            raise SilversmithError(f"This index has no method {method!r}. Choose {choices}.")
        if not (0 <= (mix or 0) <= 1 and 0 <= (beta or 0) < np.inf):
            raise SilversmithError(
                f"beta is {beta} and mix is {mix}. beta must be 0 or more, and mix from 0 to 1."
            )
        words = [
            None if method == "casper" else self.collection.words(self.analyser.stems(text)) for text in texts
        ]
        if method == "bm25":
            return list(map(Asked, words))
        scoring = self.encoder.scoring if beta is None else replace(self.encoder.scoring, beta=beta)
        scoring = scoring if mix is None else replace(scoring, mix=mix, fusion="normalised")
        return [Asked(*pair, scoring) for pair in zip(words, self.encoder.probes(texts), strict=True)]

    def _containing(self, phrase: str) -> np.ndarray | None:
        """None for a phrase that has only stop words, which are not indexed."""
        if not self.analyser.phrase(phrase):
            return None
        found = self.collection.joined(lambda segment: containing(segment, phrase, self.analyser))
        # AIDS has the stem of "aid", and a variant in capitals besides.
        if acronyms := " ".join(filter(str.isupper, self.analyser.stems(phrase).split())):
            found &= self.collection.joined(methodcaller("having_all", acronyms))
        return found

    def _having(self, concept: str) -> np.ndarray:
        """The documents that name a concept, or whose vector has it."""
        named = self._containing(concept)
        having = np.zeros_like(self.collection.live) if named is None else named
        if self._model:
            probe, floor = self.encoder.concept_probe(concept)
            having |= self.collection.document_scores(self.collection.passage_scores(probe, 1)) > floor
        return having

    def _allowed(self, where: "Where", concepts: Iterable[str]) -> list[np.ndarray]:
        masks = [self._having(concept) for concept in ([concepts] if isinstance(concepts, str) else concepts)]
        if where:
            # Arrow's compute functions take as long to import as a search does.
            from silversmith.models.retrieval.search.filters import conditions

            masks += [
                condition.met_in(self.collection.field(condition.name), len(self.collection.live))
                for condition in conditions(where)
            ]
        return masks

    def _barred(self, allowed: list[np.ndarray], query: Query) -> Numbers:
        required = [mask for mask in map(self._containing, query.required) if mask is not None]
        excluded = [~mask for mask in map(self._containing, query.excluded) if mask is not None]
        masks = [*allowed, *required, *excluded]
        return np.flatnonzero(~np.logical_and.reduce(masks)) if masks else []

    def _hits(self, text: str, asked: Asked, top_k: int, barred: Numbers, without: Numbers) -> list[Hit]:
        ranked = best_documents(self.collection, asked, top_k, barred, without)
        return Explainer(self.collection, self.analyser, text, asked, ranked).hits()
