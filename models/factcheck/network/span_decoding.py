"""Turn what the network points at into spans of text."""

from dataclasses import replace

from silversmith.models.factcheck.network.encoding import Encoded, Prepared
from silversmith.models.factcheck.network.inference import Judgement
from silversmith.models.factcheck.verdicts import CONTRADICTED, UNSUPPORTED, Assessment
from silversmith.models.text.spans import Span, overlaps, trim


def _characters(encoded: Encoded, pieces: tuple[int, int]) -> Span:
    return encoded.offsets[pieces[0]][0], encoded.offsets[pieces[1]][1]


def _whole_words(text: str, span: Span, within: Span) -> Span:
    start, end = trim(text, span)
    while start > within[0] and text[start - 1 : start + 1].isalnum():
        start -= 1
    while end < within[1] and text[end - 1 : end + 1].isalnum():
        end += 1
    return start, end


def _evidence(encoded: Encoded, pieces: tuple[int, int]) -> Span | None:
    """The sentence that holds most of what the pointers enclose."""
    start, end = _characters(encoded, pieces)
    return max(encoded.context, key=lambda span: min(span[1], end) - max(span[0], start), default=None)


def with_judgement(claim: str, prepared: Prepared, judged: Judgement) -> Assessment:
    """The reader's evidence stands, where it chose any. The network's error replaces the reader's guess."""
    known, encoded = prepared.assessment, prepared.encoded
    assert encoded is not None
    evidence, error = known.evidence_span, known.error_span
    if judged.evidence and judged.error:
        evidence = evidence or _evidence(encoded, judged.evidence)
        error = _whole_words(claim, _characters(encoded, judged.error), known.span)
        # A sentence of nothing but characters that the tokenizer drops has no piece to point at.
        error = error if error[0] < error[1] and overlaps(error, known.span) else known.span
    return replace(
        known,
        signals={**(known.signals or {}), "network": judged.odds},
        evidence_span=evidence,
        refuting_span=prepared.comparison.refuting_span(error) if prepared.comparison and error else None,
        error_span=error,
        error_type={True: CONTRADICTED, False: UNSUPPORTED, None: None}[judged.is_contradiction],
    )
