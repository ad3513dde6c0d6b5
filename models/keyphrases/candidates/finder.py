"""Find a text's candidate keyphrases with part-of-speech rules, spaCy's noun chunks or the benepar parser."""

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

# A text's candidate keyphrases, with repeats merged. Each item is a phrase and the indices of the candidates
# that were merged into it. If candidates 0 and 4 both read "heat pump", that phrase is paired with [0, 4].
GroupedPhrases = list[tuple[CandidatePhrase, list[int]]]


@dataclass(frozen=True)
class SpanCandidates:
    """Noun phrases from a parser, as character spans of the unedited `text`. The spans may be nested."""

    text: str
    spans: list[Span]
    spans_nest: ClassVar[bool] = True

    def phrases(self, indices: Sequence[int]) -> GroupedPhrases:
        """Merge the candidate spans at `indices` that spell the same phrase, ignoring case and plurals.

        Each resulting phrase also lists every place in the text where it occurs.
        """
        text, mentions, occurrences = self.text, defaultdict(list), defaultdict(list)
        for index in indices:
            mentions[phrase_key(text[slice(*self.spans[index])])].append(index)
        names = {key: text[slice(*self.spans[group[0]])] for key, group in mentions.items()}
        # Phrases are matched without regard to case, so acronyms need an extra check to keep "WHO" from
        # matching the word "who".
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
    """Candidate keyphrases found by part-of-speech rules, in a text whose markup has been stripped.

    Each item of `runs` is one candidate, given as a (start, end) range of word indices.
    """

    terms: Terms
    runs: list[Run]
    spans_nest: ClassVar[bool] = False

    @property
    def text(self) -> str:
        """The document's text without its markup. This is what the topic classifier reads."""
        return self.terms.words.text

    @property
    def spans(self) -> list[Span]:
        """Each candidate phrase's character offsets in `text`, the document without its markup."""
        return list(map(self.terms.words.span, self.runs))

    def phrases(self, indices: Sequence[int]) -> GroupedPhrases:
        """Merge the candidates at `indices` that are the same phrase, such as "heat pumps" and "heat pump".

        An abbreviation is merged with its long form. The result is a list of (phrase, candidate indices). A
        phrase's spans are character offsets into the original text, before markup was stripped.
        """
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

# Returned in place of a text's candidate keyphrases when the text is not English. It holds no candidates,
# because the English tagger would find only nonsense in such a text.
NOT_ENGLISH = SpanCandidates("", [])


@dataclass(frozen=True)
class CandidateFinder:
    """Finds candidate keyphrases by one of three methods.

    Attributes:
        candidates: The method: "terms" (part-of-speech rules), "chunks" (spaCy's noun chunks) or "benepar" (a
            constituency parser's noun phrases).
        parser: The name or folder of benepar's model. The other methods ignore it.
        parser_revision: A digest of that model's files, so that cached steps run again if they change.
    """

    candidates: str
    parser: str
    parser_revision: str = ""

    @property
    def unused_components(self) -> tuple[str, ...]:
        """The components of spaCy's pipeline that this method of finding candidates does not need."""
        by_kind = {"terms": (*NOT_FOR_TAGGING, "attribute_ruler"), "chunks": ("ner", "lemmatizer")}
        return by_kind.get(self.candidates, NOT_FOR_TAGGING)

    def find(
        self, nlp: Any, tokenizer: Any, texts: list[str], with_variants: bool = False, device: str = "cpu"
    ) -> list[Candidates]:
        """Return each text's candidate keyphrases, or `NOT_ENGLISH` for a text in another language.

        The language is checked here so that training and extraction apply the same check.

        Args:
            nlp: The spaCy pipeline.
            tokenizer: Its vocabulary is the dictionary for rejoining words that are hyphenated across lines.
            texts: The documents.
            with_variants: Also return shorter and longer versions of each phrase, such as "turbine" for
                "tidal turbine". Only the rule-based method ("terms") does this.
            device: Where the benepar parser runs, if it is used.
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
