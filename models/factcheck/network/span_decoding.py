"""Convert the token positions that the network predicts into character spans."""

from dataclasses import replace

from silversmith.models.factcheck.network.encoding import Encoded, Prepared
from silversmith.models.factcheck.network.inference import Judgement
from silversmith.models.factcheck.verdicts import CONTRADICTED, UNSUPPORTED, Assessment
from silversmith.models.text.spans import Span, overlaps, trim


def _characters(encoded: Encoded, tokens: tuple[int, int]) -> Span:
    return encoded.offsets[tokens[0]][0], encoded.offsets[tokens[1]][1]


def _whole_words(text: str, span: Span, within: Span) -> Span:
    """Widen a span to word boundaries, without leaving the span `within`."""
    start, end = trim(text, span)
    while start > within[0] and text[start - 1 : start + 1].isalnum():
        start -= 1
    while end < within[1] and text[end - 1 : end + 1].isalnum():
        end += 1
    return start, end


def _evidence(encoded: Encoded, tokens: tuple[int, int]) -> Span | None:
    """Return the source sentence that overlaps the predicted evidence tokens the most."""
    start, end = _characters(encoded, tokens)
    return max(encoded.context, key=lambda span: min(span[1], end) - max(span[0], start), default=None)


def apply_judgement(claim: str, prepared: Prepared, judged: Judgement) -> Assessment:
    """Merge the network's output for a sentence (`judged`) into the preprocessor's results (`prepared`).

    The network adds its log-odds and the error type. Both may propose an error span and an evidence span. The
    network's error span is preferred. Its evidence span is used only if the preprocessor has none.
    """
    known, encoded = prepared.assessment, prepared.encoded
    assert encoded is not None
    evidence, error = known.evidence_span, known.error_span
    if judged.evidence and judged.error:
        evidence = evidence or _evidence(encoded, judged.evidence)
        error = _whole_words(claim, _characters(encoded, judged.error), known.span)
        # The predicted span can be empty or lie outside the sentence, if the tokenizer dropped all of the
        # sentence's characters. The whole sentence is then reported as the error.
        error = error if error[0] < error[1] and overlaps(error, known.span) else known.span
    return replace(
        known,
        features={**(known.features or {}), "network": judged.odds},
        evidence_span=evidence,
        refuting_span=prepared.comparison.refuting_span(error) if prepared.comparison and error else None,
        error_span=error,
        error_type={True: CONTRADICTED, False: UNSUPPORTED, None: None}[judged.is_contradiction],
    )
