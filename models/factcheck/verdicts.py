"""What a checker answers."""

from dataclasses import dataclass, fields

from silversmith.models.factcheck.inputs import Pair
from silversmith.models.factcheck.scoring.weights import Signals, Weighting
from silversmith.models.text.spans import Span

CORRECT, INCORRECT = "CORRECT", "INCORRECT"
CONTRADICTED, UNSUPPORTED = "contradicted", "unsupported"


@dataclass(frozen=True)
class Assessment:
    """All that is known of a sentence before it is scored. The error is the one that it has if it is wrong.

    One without `signals` needs no score: it is wrong if it has an `error_type`, and else claims nothing.
    If it turns out wrong, its `refuting_span` is the evidence, where it has one.
    """

    span: Span
    signals: Signals | None = None
    evidence_span: Span | None = None
    error_span: Span | None = None
    error_type: str | None = None
    context: tuple[Span, ...] = ()
    refuting_span: Span | None = None


@dataclass(frozen=True)
class SentenceVerdict:
    """`span` and `error_span` index the claim. `context` is all of the source that was read."""

    span: Span
    label: str
    score: float
    evidence_span: Span | None
    error_span: Span | None
    context: list[Span]
    skipped: bool
    error_type: str | None
    evidence: str | None
    passage: int | None
    passage_span: Span | None


@dataclass(frozen=True)
class Verdict:
    """A claim is as consistent as its least consistent sentence, whose fields these are."""

    label: str
    score: float
    evidence_span: Span | None
    error_span: Span | None
    sentences: list[SentenceVerdict]
    error_type: str | None
    evidence: str | None
    passage: int | None
    passage_span: Span | None


def _in_passage(pair: Pair, span: Span | None) -> tuple[int | None, Span | None]:
    start = 0
    for number, passage in enumerate(pair.passages if pair.is_listed else ()):
        if span and span[0] < start + len(passage):
            return number, (span[0] - start, min(span[1] - start, len(passage)))
        start += len(passage) + 1
    return None, None


def verdict_of(pair: Pair, assessments: list[Assessment], scoring: Weighting, threshold: float) -> Verdict:
    """Score each sentence by itself. The claim gets the verdict of its worst one."""
    text, sentences = pair.text, []
    for one in assessments:
        skipped = not (one.signals or one.error_type)
        score = scoring.score(one.signals) if one.signals else float(skipped)
        is_wrong = score < threshold and not skipped
        evidence = (one.refuting_span if is_wrong else None) or one.evidence_span
        sentence = SentenceVerdict(
            one.span,
            INCORRECT if is_wrong else CORRECT,
            score,
            evidence,
            one.error_span if is_wrong else None,
            list(one.context),
            skipped,
            one.error_type if is_wrong else None,
            evidence and text[evidence[0] : evidence[1]],
            *_in_passage(pair, evidence),
        )
        sentences.append(sentence)
    worst = min(sentences, key=lambda one: (one.skipped, one.score))
    shared = {
        field.name: getattr(worst, field.name) for field in fields(Verdict) if field.name != "sentences"
    }
    return Verdict(sentences=sentences, **shared)
