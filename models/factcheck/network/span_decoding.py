"""Merge the network's output for a statement into an assessment, turning token positions into spans."""

from dataclasses import replace
from math import inf

from silversmith.models.factcheck.error_spans import find_errors, guess_error_type
from silversmith.models.factcheck.evidence.refutation import ComparedSentence
from silversmith.models.factcheck.network.encoding import Encoded, Prepared
from silversmith.models.factcheck.network.inference import Judgement
from silversmith.models.factcheck.scoring.weights import network_features
from silversmith.models.factcheck.verdicts import CONTRADICTED, UNSUPPORTED, Assessment, Error
from silversmith.models.text.spans import Span, overlaps, trim

# The log-odds of entailment above which the source counts as saying what a response denies that it says.
_REFUTED = 1.5
_ERROR_TYPES = {True: CONTRADICTED, False: UNSUPPORTED, None: None}


def _characters(encoded: Encoded, tokens: tuple[int, int]) -> Span:
    return encoded.offsets[tokens[0]][0], encoded.offsets[tokens[1]][1]


def _pointed_error(claim: str, encoded: Encoded, tokens: tuple[int, int], sentence: Span) -> Span:
    """Return the span that FactCCX's pointers chose, widened to whole words within the sentence."""
    start, end = trim(claim, _characters(encoded, tokens))
    while start > sentence[0] and claim[start - 1 : start + 1].isalnum():
        start -= 1
    while end < sentence[1] and claim[end - 1 : end + 1].isalnum():
        end += 1
    # The predicted span can be empty or lie outside the sentence, if the tokenizer dropped all of the
    # sentence's characters. The whole sentence is then reported as the error.
    return (start, end) if start < end and overlaps((start, end), sentence) else sentence


def _evidence(encoded: Encoded, tokens: tuple[int, int]) -> Span | None:
    """Return the source sentence that overlaps the predicted evidence tokens the most."""
    start, end = _characters(encoded, tokens)
    return max(encoded.context, key=lambda span: min(span[1], end) - max(span[0], start), default=None)


def _blame_by_word(
    compared: ComparedSentence, encoded: Encoded, judged: Judgement, pointed: Span | None
) -> list[float] | None:
    """Return each word's log-odds of being wrong, or None if the network does not locate errors."""
    spans = [compared.assertion.origin(word.span) for word in compared.words]
    if judged.blame is None:
        return pointed and [1.0 if overlaps(span, pointed) else -inf for span in spans]
    tokens = [(at, blame) for at, blame in zip(encoded.offsets, judged.blame, strict=False) if at != (0, 0)]
    return [max((blame for at, blame in tokens if overlaps(at, span)), default=-inf) for span in spans]


def apply_judgement(claim: str, prepared: Prepared, judged: Judgement) -> Assessment:
    """Merge the network's output for a statement (`judged`) into the preprocessor's results (`prepared`)."""
    known, encoded, compared = prepared.assessment, prepared.encoded, prepared.comparison
    assert encoded is not None
    if prepared.is_denied:
        if judged.entailment < _REFUTED:
            return Assessment(known.span)
        return replace(known, features=None, errors=(Error(known.span),), error_type=CONTRADICTED)
    features = network_features(judged.odds, judged.entailment, prepared.has_whole_source)
    known = replace(known, features={**(known.features or {}), **features})
    pointed = judged.error and _pointed_error(claim, encoded, judged.error, known.span)
    if compared is None:
        evidence = judged.evidence and _evidence(encoded, judged.evidence)
        return replace(known, evidence_span=evidence, errors=(Error(pointed),) if pointed else ())
    if prepared.doubtful_subject and not any(word.is_new for word in compared.words):
        errors = find_errors(compared := prepared.doubtful_subject, None)
    else:
        errors = find_errors(compared, _blame_by_word(compared, encoded, judged, pointed))
    learned = None if errors[0].correction else _ERROR_TYPES[judged.is_contradiction]
    return replace(
        known,
        errors=tuple(errors),
        error_type=learned or guess_error_type(compared, errors),
        refuting_span=compared.refuting_span(errors[0].span),
    )
