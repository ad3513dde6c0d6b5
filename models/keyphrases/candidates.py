"""The spans that could be keyphrases: adjective-noun runs, spaCy's noun chunks, or benepar's noun phrases."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from silversmith.models.keyphrases.constituents import constituent_parser
from silversmith.models.phrases import BEYOND_TAGS, WORD, analysed, noun_phrases
from silversmith.models.spans import Span


@dataclass(frozen=True)
class Finder:
    """`parser` is benepar's model, which only that kind of `candidates` uses.

    Its `parser_revision` tells one download of it from another, for the key of a step.
    """

    candidates: str
    parser: str
    parser_revision: str = ""

    @property
    def unneeded(self) -> tuple[str, ...]:
        """The components that spaCy's pipeline can do without."""
        return ("ner", "lemmatizer") if self.candidates == "chunks" else BEYOND_TAGS

    def find(self, nlp: Any, texts: list[str]) -> list[list[Span]]:
        if self.candidates == "patterns":
            return noun_phrases(nlp, texts)
        found: list[set[Span]] = [set() for _ in texts]
        for number, offset, doc in analysed(nlp, texts):
            phrases = doc.noun_chunks if self.candidates == "chunks" else constituent_parser(self.parser)(doc)
            found[number].update(
                (offset + start, offset + end) for one in phrases for start, end in _bare(one)
            )
        return [sorted(spans) for spans in found]


def _bare(tokens: Sequence[Any]) -> Iterator[Span]:
    """The phrase without its leading determiners and pronouns, if anything is left."""
    words = [token for token in tokens if WORD.search(token.text)]
    if first := next((word for word in words if word.pos_ not in ("DET", "PRON")), None):
        yield first.idx, words[-1].idx + len(words[-1])
