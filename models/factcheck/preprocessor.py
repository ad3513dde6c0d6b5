"""The default preprocessing, for LLM responses and for sources that are passages, JSON or tables.

It finds what each sentence of a response asserts, retrieves the evidence, and computes the network's input
and the lexical features. FactCC's plainer preprocessing is in `factcc/preprocessor.py`.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from silversmith.models.factcheck.claims.courtesies import topic_stems
from silversmith.models.factcheck.claims.decontextualization import respell_like_source, standalone_statements
from silversmith.models.factcheck.evidence.refutation import ComparedSentence, add_conflicting_lines
from silversmith.models.factcheck.evidence.source_index import IndexedSource, index_passages
from silversmith.models.factcheck.evidence.structured_data import UNKNOWN
from silversmith.models.factcheck.evidence.terms import NEGATION, WORD, normalise_traced, stem, terms_of
from silversmith.models.factcheck.inputs import Pair
from silversmith.models.factcheck.network.encoding import Encoded, Prepared, Preprocessor
from silversmith.models.factcheck.network.segments import CLAIM, SOURCE, SPECIAL
from silversmith.models.factcheck.scoring.copy_rates import CopyRates
from silversmith.models.factcheck.scoring.features import ComparedWord, compare_words, lexical_features
from silversmith.models.factcheck.verdicts import CONTRADICTED, UNSUPPORTED, Assessment
from silversmith.models.interruption import interruption_point
from silversmith.models.text.offsets import TracedText
from silversmith.models.text.spans import Span, halve, overlaps

_DEFINED = re.compile(r"(?P<subject>.*?)(?: (?:is|are|was|were)|:) \S")
_ASKS_MORE = re.compile(r"\b(?:when|where|why|how|whether|if)\b", re.I)


def _bits(*flags: bool, first: int = 0) -> int:
    """Pack booleans into an integer, with the first boolean at bit number `first`."""
    return sum(flag << place for place, flag in enumerate(flags, first))


def _claim_flags(words: Sequence[ComparedWord]) -> dict[int, int]:
    """Return bit flags that tell the network how each word of the claim matches the source.

    The result maps every character offset inside a word to that word's flags. They use bits 0 to 8. For
    example, bit 0 says that the source has the word. The network learns an embedding for each bit.
    """
    return {
        at: _bits(
            word.in_source,
            not word.in_source,
            word.in_evidence,
            word.has_left_bigram,
            word.has_right_bigram,
            word.is_number and not word.in_source,
            word.is_number and word.in_source and not word.in_evidence,
            word.field == "unknown",
            word.field == "opposed",
        )
        for word in words
        for at in range(*word.span)
    }


def _premise_flags(premise: str, claim: str) -> dict[int, int]:
    """Return bit flags that tell the network how each word of the evidence (`premise`) matches the claim.

    The result maps every character offset inside a word to that word's flags. Bit 9 says that the claim has
    the word. Bit 10 says that the previous word matches too, and bit 11 that the next word does. Words that
    the claim lacks are left out.
    """
    terms, found, flags = terms_of(claim), list(WORD.finditer(premise)), dict[int, int]()
    stems = ["^", *(stem(word[0]) for word in found), "$"]
    for word, before, own, after in zip(found, stems, stems[1:], stems[2:], strict=False):
        if own in terms:
            bits = _bits(True, f"{before} {own}" in terms, f"{own} {after}" in terms, first=9)
            flags |= dict.fromkeys(range(*word.span()), bits)
    return flags


def find_line_stating(topic: str, source: IndexedSource) -> int | None:
    """Find a source sentence or JSON field that plainly gives information on a topic.

    It refutes a response that says the information is missing. For example, "Its price is $5" refutes "The
    text does not give the price". Return the evidence's index in `source.lines`, or None if there is none.
    """
    wanted = topic_stems(topic)
    if not wanted or _ASKS_MORE.search(topic):
        return None
    for number in source.postings.get(wanted[-1], ()):
        line = source.lines[number]
        subject = topic_stems(defined["subject"]) if (defined := _DEFINED.match(line.text)) else []
        is_told = line.truth != UNKNOWN and (line.is_field or not NEGATION.search(line.text))
        if is_told and subject[-1:] and subject[-1] in wanted and set(wanted) <= set(subject):
            return number
    return None


@dataclass(eq=False)
class ResponsePreprocessor(Preprocessor):
    """The default preprocessor, for LLM responses and for sources that may be JSON or tables.

    It removes markup and phrases that assert nothing, merges a short answer with its question, and compares
    numbers by value.

    Attributes:
        rates: How often responses use each word that their source lacks, for the lexical features.
    """

    name = "responses"
    rates: CopyRates = field(default_factory=CopyRates)

    def prepare_pair(self, pair: Pair) -> Iterator[Prepared]:
        """Split the claim into sentences, and yield each one tokenized together with its evidence.

        Three cases are decided by rule, and are yielded without tokens:

        - A sentence that asserts nothing is skipped.
        - A sentence like "The text does not give the price" is contradicted if the source does give it.
        - If the source is empty, any assertion is unsupported.
        """
        source = index_passages(pair.passages)
        for statement in standalone_statements(pair.claim, pair.question, source):
            interruption_point()
            span, assertion, abstention_topic = (
                statement.span,
                statement.assertion,
                statement.abstention_topic,
            )
            if abstention_topic and (line := find_line_stating(abstention_topic.text, source)) is not None:
                evidence = source.lines[line].span
                yield Prepared(Assessment(span, None, evidence, span, CONTRADICTED, (evidence,)))
            elif not assertion:
                yield Prepared(Assessment(span))
            elif not source.lines:
                yield Prepared(Assessment(span, error_span=span, error_type=UNSUPPORTED))
            else:
                parts = self._parts(assertion)
                for part in parts:
                    yield self.prepare_sentence(
                        source, part, span if len(parts) == 1 else part.origin((0, len(part.text)))
                    )

    def encode_for_training(self, text: str, claim: str, evidence: Span | None) -> Encoded | None:
        """Tokenize a training claim together with evidence retrieved from the source `text`.

        Return None if the claim is too long, the source is empty, or retrieval misses the gold `evidence`
        span.
        """
        source = index_passages((text,))
        assertion = respell_like_source(normalise_traced(TracedText.of(claim)), source)
        if not (self.fits(assertion.text) and source.lines):
            return None
        prepared = self.prepare_sentence(source, assertion, (0, len(claim)))
        has_evidence = not evidence or any(overlaps(evidence, span) for span in prepared.assessment.context)
        return prepared.encoded if has_evidence else None

    def fits(self, text: str) -> bool:
        """Return whether a sentence takes at most half of the token limit, leaving the rest for evidence."""
        # A text never has more tokens than bytes, so a short text need not be tokenized.
        return len(text.encode()) < self.room // 2 or self.length(text) <= self.room // 2

    def _parts(self, assertion: TracedText) -> list[TracedText]:
        """Halve a sentence repeatedly, until each part takes at most half of the network's token limit."""
        if len(assertion.text) < 2 or self.fits(assertion.text):
            return [assertion]
        return [
            part
            for half in halve(assertion.text, (0, len(assertion.text)))
            for part in self._parts(assertion.cut(half))
        ]

    def _fit_evidence(self, source: IndexedSource, claim: str) -> tuple[list[int], str, Any]:
        """Retrieve a claim's evidence, and drop the least relevant sentences until it fits the token limit.

        Returns:
            The evidence's indices in `source.lines`, most relevant first.
            The evidence's text, in source order.
            The tokenizer's encoding of that text with the claim.
        """
        lines = add_conflicting_lines(
            claim, source, source.select_evidence(claim, self.window.evidence_sentences, self.room)
        )
        max_characters = None
        while True:
            premise = " ".join(source.lines[line].text for line in sorted(lines))[:max_characters]
            tokens = self.tokenizer.backend_tokenizer.encode(premise, claim)
            if len(tokens) <= self.window.max_length or not premise:
                return lines, premise, tokens
            lines, max_characters = (lines[:-1], None) if lines[1:] else (lines, len(premise) * 3 // 4)

    def prepare_sentence(self, source: IndexedSource, assertion: TracedText, span: Span) -> Prepared:
        """Prepare one sentence of a claim for the network: retrieve its evidence, and tokenize the two.

        `assertion` is the cleaned text of the sentence, and `span` is its position in the claim. The result
        also has the lexical features, and a first guess at the error span. The guess covers the words
        that the source lacks, preferring names and numbers.

        The sentence must be within the token limit, and the source must not be empty.
        """
        lines, premise, tokens = self._fit_evidence(source, assertion.text)
        words = compare_words(assertion.text, source, lines)
        flags = (_premise_flags(premise, assertion.text), _claim_flags(words))
        sides, matches, offsets = [], [], []
        for segment, (start, end) in zip(tokens.sequence_ids, tokens.offsets, strict=True):
            sides.append(SPECIAL if segment is None else SOURCE + segment)
            matches.append(0 if segment is None else flags[segment].get(end - 1, 0))
            offsets.append(assertion.origin((start, end)) if sides[-1] == CLAIM and start < end else (0, 0))
        context = sorted({source.lines[line].span for line in lines})
        disputed = [word for word in words if word.field in ("opposed", "unknown")]
        evidence = source.lines[source.boolean_fields[disputed[0].stem][0] if disputed else lines[0]].span
        doubted = [word for word in words if word.is_suspect] or [word for word in words if word.is_new]
        error = assertion.origin((doubted[0].span[0], doubted[-1].span[1])) if doubted else span
        novel_terms = sum(not word.in_source for word in words) + sum(
            not word.has_left_bigram for word in words[1:]
        )
        features = lexical_features(words, self.rates) | {"novelty": novel_terms / max(len(words), 1)}
        return Prepared(
            Assessment(span, features, evidence, error, None, tuple(context)),
            Encoded(tokens.ids, sides, matches, offsets, context),
            None if disputed else ComparedSentence(assertion, words, source, lines),
        )
