"""The default preprocessing, for LLM responses and for sources that are passages, JSON or tables.

It finds what each sentence of a response asserts, retrieves the evidence, and computes the network's input
and the lexical features. FactCC's plainer preprocessing is in `factcc/preprocessor.py`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from silversmith.models.factcheck.claims.respelling import respell_like_source
from silversmith.models.factcheck.claims.statements import Statement, split_statements
from silversmith.models.factcheck.evidence.given import Given, find_given
from silversmith.models.factcheck.evidence.refutation import ComparedSentence, add_conflicting_lines
from silversmith.models.factcheck.evidence.source_index import IndexedSource, index_passages
from silversmith.models.factcheck.evidence.terms import WORD, normalise_traced, stem, terms_of
from silversmith.models.factcheck.inputs import Pair
from silversmith.models.factcheck.network.encoding import Encoded, Prepared, Preprocessor
from silversmith.models.factcheck.network.segments import CLAIM, SOURCE, SPECIAL
from silversmith.models.factcheck.scoring.copy_rates import CopyRates
from silversmith.models.factcheck.scoring.features import ComparedWord, compare_words, lexical_features
from silversmith.models.factcheck.verdicts import UNSUPPORTED, Assessment, Error
from silversmith.models.interruption import interruption_point
from silversmith.models.text.offsets import TracedText
from silversmith.models.text.spans import Span, halve, overlaps


def _bits(*flags: bool, first: int = 0) -> int:
    """Pack booleans into an integer, with the first boolean at bit number `first`."""
    return sum(flag << place for place, flag in enumerate(flags, first))


def _claim_flags(words: Sequence[ComparedWord], shift: int) -> dict[int, int]:
    """Return bit flags that tell the network how each word of the claim matches the source.

    The result maps every character offset inside a word, plus `shift`, to that word's flags. They use bits 0
    to 8. For example, bit 0 says that the source has the word. The network learns an embedding for each bit.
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
        for at in range(shift + word.span[0], shift + word.span[1])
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


def _doubtful_subject(
    subject: TracedText | None, source: IndexedSource, lines: list[int], given: Given
) -> ComparedSentence | None:
    """Compare a row's first cell or a list's opening line with the source. Return it if it looks wrong."""
    if not subject:
        return None
    words = compare_words((subject := normalise_traced(subject)).text, source, lines, given)
    is_unknown = {word.is_new for word in words if word.is_content} == {True}
    is_doubtful = is_unknown or any(word.is_suspect for word in words)
    return ComparedSentence(subject, words, source, lines) if is_doubtful else None


@dataclass(eq=False)
class ResponsePreprocessor(Preprocessor):
    """The default preprocessor, for LLM responses and for sources that may be JSON or tables.

    It splits a response into statements, leaves out what claims nothing, and compares numbers by value.

    Attributes:
        rates: How often responses use each word that their source lacks, for the lexical features.
    """

    name = "responses"
    rates: CopyRates = field(default_factory=CopyRates)

    def prepare_pair(self, pair: Pair) -> Iterator[Prepared]:
        """Split the claim into statements, and yield each one tokenized together with its evidence.

        A sentence that claims nothing is yielded without tokens. So is every sentence if the source is empty,
        since whatever it asserts is then unsupported.
        """
        source = index_passages(pair.passages)
        for statement in split_statements(pair.claim, pair.question):
            interruption_point()
            span = statement.span
            if not statement.text or (statement.is_denied and not source.lines):
                yield Prepared(Assessment(span))
            elif not source.lines:
                yield Prepared(Assessment(span, errors=(Error(statement.text.span),), error_type=UNSUPPORTED))
            else:
                text = respell_like_source(
                    statement.text, source, is_first=not statement.context or statement.context.endswith("?")
                )
                context = self._shortened(statement.context)
                for part in (parts := self._parts(text)):
                    own = replace(statement, span=part.span if parts[1:] else span, context=context)
                    yield self._prepare(source, own, part, pair.question)

    def encode_for_training(self, text: str, claim: str, evidence: Span | None) -> Encoded | None:
        """Tokenize a training claim together with evidence retrieved from the source `text`.

        Return None if the claim is too long, the source is empty, or retrieval misses the gold `evidence`
        span.
        """
        source = index_passages((text,))
        assertion = respell_like_source(normalise_traced(TracedText.of(claim)), source)
        if not (self.fits(assertion.text) and source.lines):
            return None
        prepared = self._prepare(source, Statement((0, len(claim))), assertion)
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

    def _shortened(self, context: str) -> str:
        """Drop the first words of a statement's context, until it takes at most a quarter of the tokens."""
        while context and self.length(context) > self.room // 4:
            context = context[len(context) // 4 + 1 :].partition(" ")[2]
        return context

    def _encode(
        self, source: IndexedSource, lines: list[int], notes: Sequence[str], hypothesis: str
    ) -> tuple[list[int], str, Any]:
        """Tokenize a hypothesis with its evidence: the whole source if it is short, or else the best `lines`.

        Returns:
            The indices in `source.lines` of the evidence that fitted, most relevant first.
            The premise, which is that evidence in source order and then the `notes`.
            The tokenizer's encoding of the premise with the hypothesis.
        """
        if self._fits_whole(source, hypothesis):
            lines = list(dict.fromkeys([*lines, *range(len(source.lines))]))
        max_characters = None
        while True:
            premise = " ".join([*(source.lines[line].text for line in sorted(lines)), *notes])[
                :max_characters
            ]
            tokens = self.tokenizer.backend_tokenizer.encode(premise, hypothesis)
            if len(tokens) <= self.window.max_length or not premise:
                return lines, premise, tokens
            lines, max_characters = (lines[:-1], None) if lines[1:] else (lines, len(premise) * 3 // 4)

    def _fits_whole(self, source: IndexedSource, hypothesis: str) -> bool:
        # A text has at least as many tokens as words, so a long source need not be tokenized.
        return source.word_count < self.room and self.length(f"{source.text} {hypothesis}") <= self.room

    def _prepare(
        self, source: IndexedSource, statement: Statement, text: TracedText, question: str = ""
    ) -> Prepared:
        """Retrieve a statement's evidence, tokenize the two, and compute the lexical features.

        `text` is the statement's text, respelled and within the token limit. The source must not be empty.
        """
        hypothesis = f"{statement.context} {text.text}".lstrip()
        shift = len(hypothesis) - len(text.text)
        hypothesis += "." * bool(shift and text.text[-1] not in ".!?")
        best = source.select_evidence(hypothesis, self.window.evidence_sentences, self.room)
        given = find_given(text.text, question, source, best)
        lines, premise, tokens = self._encode(
            source, add_conflicting_lines(text.text, source, best), given.notes, hypothesis
        )
        words = compare_words(text.text, source, lines, given)
        flags = (_premise_flags(premise, hypothesis), _claim_flags(words, shift))
        sides, matches, offsets = [], [], []
        for segment, (start, end) in zip(tokens.sequence_ids, tokens.offsets, strict=True):
            sides.append(SPECIAL if segment is None else SOURCE + segment)
            matches.append(0 if segment is None else flags[segment].get(end - 1, 0))
            is_own = sides[-1] == CLAIM and max(start, shift) < min(end, shift + len(text.text))
            offsets.append(text.origin((max(start - shift, 0), end - shift)) if is_own else (0, 0))
        context = sorted({source.lines[line].span for line in lines})
        novel_terms = sum(not word.in_source for word in words) + sum(
            not word.has_left_bigram for word in words[1:]
        )
        subject = _doubtful_subject(statement.subject, source, lines, given)
        wrong_numbers = [word for word in subject.words if word.is_number and word.is_new] if subject else []
        features = lexical_features([*words, *wrong_numbers], self.rates)
        features["novelty"] = novel_terms / max(len(words), 1)
        return Prepared(
            Assessment(statement.span, features, source.lines[lines[0]].span, context=tuple(context)),
            Encoded(tokens.ids, sides, matches, offsets, context),
            ComparedSentence(text, words, source, lines),
            statement.is_denied,
            has_whole_source=len(lines) == len(source.lines),
            doubtful_subject=subject,
        )
