"""Read a response against its source: what each sentence claims, its evidence, and the network's input."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from silversmith.models.factcheck.claims.courtesies import topic_stems
from silversmith.models.factcheck.claims.decontextualization import standalone_statements
from silversmith.models.factcheck.evidence.refutation import ComparedSentence, with_rivals
from silversmith.models.factcheck.evidence.source_index import IndexedSource, index_passages
from silversmith.models.factcheck.evidence.structured_data import UNKNOWN
from silversmith.models.factcheck.evidence.terms import NEGATION, WORD, stem, terms_of
from silversmith.models.factcheck.inputs import Pair
from silversmith.models.factcheck.network.encoding import Encoded, Prepared, Reader, Window
from silversmith.models.factcheck.network.segments import CLAIM, SOURCE, SPECIAL
from silversmith.models.factcheck.scoring.copy_rates import CopyRates
from silversmith.models.factcheck.scoring.features import ComparedWord, compare_words, signals_of
from silversmith.models.factcheck.verdicts import CONTRADICTED, UNSUPPORTED, Assessment
from silversmith.models.interruption import interruption_point
from silversmith.models.text.offsets import Traced
from silversmith.models.text.spans import Span, halve

_DEFINED = re.compile(r"(?P<subject>.*?)(?: (?:is|are|was|were)|:) \S")
_ASKS_MORE = re.compile(r"\b(?:when|where|why|how|whether|if)\b", re.I)


def _bits(*flags: bool, first: int = 0) -> int:
    return sum(flag << place for place, flag in enumerate(flags, first))


def _claim_flags(words: Sequence[ComparedWord]) -> dict[int, int]:
    """By character. The network has a vector for each bit."""
    return {
        at: _bits(
            word.in_source,
            not word.in_source,
            word.in_evidence,
            word.follows,
            word.precedes,
            word.is_number and not word.in_source,
            word.is_number and word.in_source and not word.in_evidence,
            word.field == "unknown",
            word.field == "opposed",
        )
        for word in words
        for at in range(*word.span)
    }


def _premise_flags(premise: str, claim: str) -> dict[int, int]:
    """Whether the claim has each word, and has it after or before the same neighbour."""
    terms, found, flags = terms_of(claim), list(WORD.finditer(premise)), dict[int, int]()
    stems = ["^", *(stem(word[0]) for word in found), "$"]
    for word, before, own, after in zip(found, stems, stems[1:], stems[2:], strict=False):
        if own in terms:
            bits = _bits(True, f"{before} {own}" in terms, f"{own} {after}" in terms, first=9)
            flags |= dict.fromkeys(range(*word.span()), bits)
    return flags


def line_that_tells(topic: str, source: IndexedSource) -> int | None:
    """A line that plainly gives what a response says is missing: "Its price is $5" for "the price"."""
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


class ResponseReader(Reader):
    """For freely worded text, and for sources that are passages, JSON or tables."""

    name = "responses"

    def __init__(self, tokenizer: Any, window: Window, rates: CopyRates | None = None) -> None:
        super().__init__(tokenizer, window)
        self.rates = rates or CopyRates()

    def __reduce__(self) -> tuple[Any, ...]:
        return ResponseReader, (self.tokenizer, self.window, self.rates)

    def read(self, pair: Pair) -> Iterator[Prepared]:
        source = index_passages(pair.passages)
        for statement in standalone_statements(pair.claim, pair.question, source):
            interruption_point()
            span, claimed, untold = statement.span, statement.claimed, statement.untold
            if untold and (line := line_that_tells(untold.text, source)) is not None:
                evidence = source.lines[line].span
                yield Prepared(Assessment(span, None, evidence, span, CONTRADICTED, (evidence,)))
            elif not claimed:
                yield Prepared(Assessment(span))
            elif not source.lines:
                yield Prepared(Assessment(span, error_span=span, error_type=UNSUPPORTED))
            else:
                parts = self._parts(claimed)
                for part in parts:
                    yield self.prepare(
                        source, part, span if len(parts) == 1 else part.origin((0, len(part.text)))
                    )

    def fits(self, text: str) -> bool:
        """Whether a sentence takes at most half of the input."""
        # No tokenizer makes more pieces than there are bytes.
        return len(text.encode()) < self.room // 2 or self.length(text) <= self.room // 2

    def _parts(self, claimed: Traced) -> list[Traced]:
        if len(claimed.text) < 2 or self.fits(claimed.text):
            return [claimed]
        return [
            part
            for half in halve(claimed.text, (0, len(claimed.text)))
            for part in self._parts(claimed.cut(half))
        ]

    def _fitted(self, source: IndexedSource, claim: str) -> tuple[list[int], str, Any]:
        """The lines that fit, most needed first; their text in the source's order; and the pieces."""
        lines = with_rivals(claim, source, source.evidence(claim, self.window.evidence_sentences, self.room))
        most = None
        while True:
            premise = " ".join(source.lines[line].text for line in sorted(lines))[:most]
            pieces = self.tokenizer.backend_tokenizer.encode(premise, claim)
            if len(pieces) <= self.window.max_length or not premise:
                return lines, premise, pieces
            lines, most = (lines[:-1], None) if lines[1:] else (lines, len(premise) * 3 // 4)

    def prepare(self, source: IndexedSource, claimed: Traced, span: Span) -> Prepared:
        """One sentence, which fits, against a source that has lines."""
        lines, premise, pieces = self._fitted(source, claimed.text)
        words = compare_words(claimed.text, source, lines)
        flags = (_premise_flags(premise, claimed.text), _claim_flags(words))
        sides, matches, offsets = [], [], []
        for segment, (start, end) in zip(pieces.sequence_ids, pieces.offsets, strict=True):
            sides.append(SPECIAL if segment is None else SOURCE + segment)
            matches.append(0 if segment is None else flags[segment].get(end - 1, 0))
            offsets.append(claimed.origin((start, end)) if sides[-1] == CLAIM and start < end else (0, 0))
        context = sorted({source.lines[line].span for line in lines})
        disputed = [word for word in words if word.field in ("opposed", "unknown")]
        evidence = source.lines[source.flags[disputed[0].stem][0] if disputed else lines[0]].span
        doubted = [word for word in words if word.is_alarming] or [word for word in words if word.is_new]
        error = claimed.origin((doubted[0].span[0], doubted[-1].span[1])) if doubted else span
        new_share = sum(not word.in_source for word in words) + sum(not word.follows for word in words[1:])
        signals = signals_of(words, self.rates) | {"novelty": new_share / max(len(words), 1)}
        return Prepared(
            Assessment(span, signals, evidence, error, None, tuple(context)),
            Encoded(pieces.ids, sides, matches, offsets, context),
            None if disputed else ComparedSentence(claimed, words, source, lines),
        )
