"""Find a text's candidate phrases: terms by our rules, spaCy's noun chunks, or benepar's noun phrases."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from silversmith.models.keyphrases.candidates.constituency_parser import load_parser
from silversmith.models.keyphrases.candidates.terms import Terms, find_terms
from silversmith.models.keyphrases.candidates.words import Run
from silversmith.models.keyphrases.ranking.ranker import CandidatePhrase
from silversmith.models.text.language import is_english
from silversmith.models.text.noun_phrases import NOT_FOR_TAGGING, WORD, PhraseFinder, phrase_key, run_spacy
from silversmith.models.text.spans import Span

# A text's distinct phrases, each with the indices of the candidates that are its mentions.
GroupedPhrases = list[tuple[CandidatePhrase, list[int]]]


@dataclass(frozen=True)
class SpanCandidates:
    """Noun phrases from a parser, as character spans of the unedited `text`. The spans may be nested."""

    text: str
    spans: list[Span]
    spans_nest: ClassVar[bool] = True

    def phrases(self, indices: Sequence[int]) -> GroupedPhrases:
        """Group the candidates with these indices into distinct phrases, and find where each occurs."""
        text, mentions, occurrences = self.text, defaultdict(list), defaultdict(list)
        for index in indices:
            mentions[phrase_key(text[slice(*self.spans[index])])].append(index)
        names = {key: text[slice(*self.spans[group[0]])] for key, group in mentions.items()}
        # Keys ignore case, but the acronym "WHO" must not match the word "who".
        acronyms = {key for key, name in names.items() if name.isupper() and len(name.split()) == 1}
        for key, (start, end) in PhraseFinder(mentions).find(text):
            if key not in acronyms or text[start:end][:2].isupper():
                occurrences[key].append((start, end))
        return [
            (CandidatePhrase(names[key], [self.spans[index] for index in group], occurrences[key]), group)
            for key, group in mentions.items()
        ]


@dataclass(frozen=True)
class TermCandidates:
    """Terms, or variants of terms, as runs of words in a text whose markup has been stripped."""

    terms: Terms
    runs: list[Run]
    spans_nest: ClassVar[bool] = False

    @property
    def text(self) -> str:
        """The stripped text, which the network reads."""
        return self.terms.words.text

    @property
    def spans(self) -> list[Span]:
        """Each candidate's character span in the stripped `text`."""
        return list(map(self.terms.words.span, self.runs))

    def phrases(self, indices: Sequence[int]) -> GroupedPhrases:
        """Group the candidates with these indices into distinct phrases, with spans in the original text."""
        terms, index_of = self.terms, {self.runs[index]: index for index in indices}
        mentions, grouped = terms.by_key(index_of), []
        occurrences = terms.occurrences(mentions)
        for key, runs in mentions.items():
            everywhere = occurrences.get(key, [])
            abbreviation = next(filter(terms.is_abbreviation, [*runs, *everywhere]), None)
            phrase = CandidatePhrase(
                terms.words.text_of(terms.long_form(runs[0])),
                list(map(terms.original_span, runs)),
                list(map(terms.original_span, everywhere)),
                abbreviation and terms.words.text_of(abbreviation),
            )
            grouped.append((phrase, [index_of[run] for run in runs]))
        return grouped


Candidates = SpanCandidates | TermCandidates

# The result for a text that is not English, on which the English tagger would give nonsense.
NOT_ENGLISH = SpanCandidates("", [])


@dataclass(frozen=True)
class CandidateFinder:
    """Finds candidates of one kind.

    Attributes:
        candidates: "terms", "chunks" or "benepar".
        parser: The name or folder of benepar's model. The other kinds ignore it.
        parser_revision: A digest of that model's files, so that cached steps run again if they change.
    """

    candidates: str
    parser: str
    parser_revision: str = ""

    @property
    def unused_components(self) -> tuple[str, ...]:
        """The components of spaCy's pipeline that this kind of candidate does not need."""
        by_kind = {"terms": (*NOT_FOR_TAGGING, "attribute_ruler"), "chunks": ("ner", "lemmatizer")}
        return by_kind.get(self.candidates, NOT_FOR_TAGGING)

    def find(
        self, nlp: Any, tokenizer: Any, texts: list[str], with_variants: bool = False, device: str = "cpu"
    ) -> list[Candidates]:
        """Return each text's candidates, or `NOT_ENGLISH`. Training and extraction share this language check.

        The tokenizer's vocabulary serves as a dictionary for joining words that are hyphenated across lines.
        `with_variants` adds shorter and longer variants of each term. Only benepar runs on the `device`.
        """
        found: Sequence[Candidates]
        if self.candidates == "terms":
            found = [
                TermCandidates(terms, terms.variants() if with_variants else terms.runs)
                for terms in find_terms(nlp, texts, lambda word: len(tokenizer.tokenize(f" {word}")) == 1)
            ]
        else:
            found = list(map(SpanCandidates, texts, self.noun_phrase_spans(nlp, texts, device)))
        return [candidates if is_english(candidates.text) else NOT_ENGLISH for candidates in found]

    def noun_phrase_spans(self, nlp: Any, texts: list[str], device: str) -> list[list[Span]]:
        """Return the sorted spans of each text's noun phrases, from benepar or from spaCy's noun chunks."""
        found: list[set[Span]] = [set() for _ in texts]
        parser = load_parser(self.parser, device) if self.candidates == "benepar" else None
        for index, offset, doc in run_spacy(nlp, texts):
            phrases = parser.noun_phrases(doc) if parser else doc.noun_chunks
            found[index].update((offset + start, offset + end) for start, end in _trimmed_spans(phrases))
        return [sorted(spans) for spans in found]


def _trimmed_spans(phrases: Sequence[Any]) -> Iterator[Span]:
    """Yield each phrase's span without its leading determiners and pronouns, if any word is left."""
    for tokens in phrases:
        words = [token for token in tokens if WORD.search(token.text)]
        if first := next((word for word in words if word.pos_ not in ("DET", "PRON")), None):
            yield first.idx, words[-1].idx + len(words[-1])
