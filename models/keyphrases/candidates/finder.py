"""The spans that could be keyphrases: terms, adjective-noun runs, noun chunks, or benepar's noun phrases."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

from silversmith.models.keyphrases.candidates.constituency_parser import constituent_parser
from silversmith.models.keyphrases.candidates.terms import Terms, find_terms
from silversmith.models.keyphrases.candidates.words import Run
from silversmith.models.keyphrases.ranking.ranker import CandidatePhrase
from silversmith.models.text.language import is_english
from silversmith.models.text.noun_phrases import (
    BEYOND_TAGS,
    WORD,
    analysed,
    noun_phrases,
    occurrences,
    phrase_key,
)
from silversmith.models.text.spans import Span

# Each distinct phrase, with the numbers of the candidates that are its mentions.
Grouped = list[tuple[CandidatePhrase, list[int]]]


@dataclass(frozen=True)
class SpanCandidates:
    """Spans of a text that is read as it was given."""

    read: str
    spans: list[Span]
    # As release 0.1.0 had it, whose models have these candidates.
    spans_nest: ClassVar[bool] = True

    def phrases(self, numbers: Sequence[int]) -> Grouped:
        text, mentions, places = self.read, defaultdict(list), defaultdict(list)
        for number in numbers:
            mentions[phrase_key(text[slice(*self.spans[number])])].append(number)
        names = {key: text[slice(*self.spans[own[0]])] for key, own in mentions.items()}
        # The WHO is not every "who".
        acronyms = {key for key, name in names.items() if name.isupper() and len(name.split()) == 1}
        for key, (start, end) in occurrences(text, mentions):
            if key not in acronyms or text[start:end][:2].isupper():
                places[key].append((start, end))
        return [
            (CandidatePhrase(names[key], [self.spans[number] for number in own], places[key]), own)
            for key, own in mentions.items()
        ]


@dataclass(frozen=True)
class TermCandidates:
    """Runs of words in a text that is read without its markup."""

    terms: Terms
    runs: list[Run]
    spans_nest: ClassVar[bool] = False

    @property
    def read(self) -> str:
        return self.terms.words.text

    @property
    def spans(self) -> list[Span]:
        return list(map(self.terms.words.span, self.runs))

    def phrases(self, numbers: Sequence[int]) -> Grouped:
        terms, number_of = self.terms, {self.runs[number]: number for number in numbers}
        mentions, grouped = terms.by_key(number_of), []
        places = terms.occurrences(mentions)
        for key, runs in mentions.items():
            everywhere = places.get(key, [])
            short = next(filter(terms.is_abbreviation, [*runs, *everywhere]), None)
            phrase = CandidatePhrase(
                terms.words.name(terms.spelled_out(runs[0])),
                list(map(terms.span, runs)),
                list(map(terms.span, everywhere)),
                short and terms.words.name(short),
            )
            grouped.append((phrase, [number_of[run] for run in runs]))
        return grouped


Candidates = SpanCandidates | TermCandidates

# What is found in a text of another language, on which the English tagger would give nonsense.
NOT_ENGLISH = SpanCandidates("", [])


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
        by_kind = {"terms": (*BEYOND_TAGS, "attribute_ruler"), "chunks": ("ner", "lemmatizer")}
        return by_kind.get(self.candidates, BEYOND_TAGS)

    def find(
        self, nlp: Any, tokenizer: Any, texts: list[str], with_variants: bool = False, device: str = "cpu"
    ) -> list[Candidates]:
        """Each text's candidates, or `NOT_ENGLISH`. Training and every door of extraction share this check.

        The tokenizer's whole words help to mend a word that is broken at a line's end. Only benepar uses the
        `device`.
        """
        each = self._in_any_language(nlp, tokenizer, texts, with_variants, device)
        return [found if is_english(found.read) else NOT_ENGLISH for found in each]

    def _in_any_language(
        self, nlp: Any, tokenizer: Any, texts: list[str], with_variants: bool, device: str
    ) -> list[Candidates]:
        if self.candidates == "terms":
            found = find_terms(nlp, texts, partial(_is_one_piece, tokenizer))
            return [
                TermCandidates(terms, terms.variants() if with_variants else terms.runs) for terms in found
            ]
        spans = (
            noun_phrases(nlp, texts) if self.candidates == "patterns" else self._parsed(nlp, texts, device)
        )
        return list(map(SpanCandidates, texts, spans))

    def _parsed(self, nlp: Any, texts: list[str], device: str) -> list[list[Span]]:
        found: list[set[Span]] = [set() for _ in texts]
        parser = constituent_parser(self.parser, device) if self.candidates == "benepar" else None
        for number, offset, doc in analysed(nlp, texts):
            phrases = parser(doc) if parser else doc.noun_chunks
            found[number].update(
                (offset + start, offset + end) for one in phrases for start, end in _bare(one)
            )
        return [sorted(spans) for spans in found]


def _is_one_piece(tokenizer: Any, word: str) -> bool:
    return len(tokenizer.tokenize(f" {word}")) == 1


def _bare(tokens: Sequence[Any]) -> Iterator[Span]:
    """The phrase without its leading determiners and pronouns, if anything is left."""
    words = [token for token in tokens if WORD.search(token.text)]
    if first := next((word for word in words if word.pos_ not in ("DET", "PRON")), None):
        yield first.idx, words[-1].idx + len(words[-1])
