"""Separate what a sentence asserts from its courtesies, attributions, citations and abstentions."""

import re
from dataclasses import dataclass
from itertools import dropwhile

from silversmith.models.factcheck.claims.check_worthiness import (
    ABSTENTION,
    CLAIM,
    FILLER,
    NO,
    YES,
    classify,
    unfamiliar_share,
)
from silversmith.models.factcheck.claims.clauses import (
    Segment,
    has_finite_verb,
    has_past_tense,
    split_segments,
)
from silversmith.models.factcheck.quantities.numbers import find_quantities
from silversmith.models.text.offsets import TracedText

_BRACKETS = re.compile(r" ?[(\[](?P<inside>[^()\[\]]{1,200})[)\]]")
# Beside a claim, a segment is kept if its probability of being a claim reaches this lower value. It often
# completes that claim, as in "It is longer but flatter", and a courtesy that is kept there does little harm.
_DOUBT_BESIDE_A_CLAIM = 0.05
_SHORT = 3


@dataclass(frozen=True)
class Parts:
    """What a sentence is made of. Its filler is left out.

    Attributes:
        assertion: The words that assert something, if there are any.
        abstentions: The clauses that say that the source lacks something.
        reply: A leading yes or no, with whether it agrees.
    """

    assertion: TracedText | None = None
    abstentions: tuple[TracedText, ...] = ()
    reply: tuple[TracedText, bool] | None = None


def _has_amount(text: str) -> bool:
    return any(quantity.kind for quantity in find_quantities(text))


def is_citation(text: str) -> bool:
    """Return whether a text only points to a source, as "see page 4" does."""
    return not (has_finite_verb(text) or _has_amount(text)) and classify(text, "citation") == FILLER


def _role(segment: str, is_beside_a_claim: bool) -> str:
    """Classify a segment, and overrule the classifier where it would skip what is probably content.

    An amount, a time or a date is never filler, and neither is a segment with no word that filler uses. One
    unfamiliar word is enough in the past tense, or beside a claim, where it may name a speaker or end a list.
    """
    if (role := classify(segment)) in (CLAIM, ABSTENTION):
        return role
    unfamiliar, is_number = unfamiliar_share(segment), not any(map(str.isalpha, segment))
    if (
        is_number
        or _has_amount(segment)
        or unfamiliar == 1
        or (unfamiliar and (is_beside_a_claim or has_past_tense(segment)))
    ):
        return CLAIM
    return classify(segment, doubt=_DOUBT_BESIDE_A_CLAIM) if is_beside_a_claim else role


def _only_introduces(text: str, segments: list[tuple[Segment, str]]) -> bool:
    """Return whether a sentence only introduces a list, as "To grow ferns, follow these steps:" does."""
    claims = [text[part.start : part.end] for part, role in segments if role == CLAIM]
    return (
        text.endswith(":")
        and segments[-1][1] == FILLER
        and not any(has_finite_verb(claim) or _has_amount(claim) for claim in claims)
    )


def _classified(text: str, has_a_claim: bool) -> list[tuple[Segment, str]]:
    """Split a sentence into segments, and classify each.

    Commas also separate the items of a list, which mean nothing by themselves. So a segment with no verb
    joins an abstention ("It does not give the date, place or cause") or an introduction that it continues. A
    short one also joins an abstention that follows it ("The date, place and cause are not stated").
    """
    found: list[tuple[Segment, str]] = []
    for segment in split_segments(text):
        own = text[segment.start : segment.end]
        role = _role(own, has_a_claim)
        while found and segment.may_be_listed:
            before, its_role = found[-1]
            earlier, own = text[before.start : before.end], text[segment.start : segment.end]
            continues = (
                role == CLAIM
                and not has_finite_verb(own)
                and (its_role == ABSTENTION or (its_role == FILLER and text.endswith((":", "?"))))
            )
            begins = (its_role, role) == (CLAIM, ABSTENTION) and not has_finite_verb(earlier)
            if not (continues or (begins and len(earlier.split()) <= _SHORT)):
                break
            role, segment = its_role if continues else role, before._replace(end=segment.end)
            del found[-1]
        found.append((segment, role))
    return found


def find_parts(sentence: TracedText) -> Parts:
    """Split a normalised sentence into its assertion, its abstentions, and a leading yes or no.

    Filler is cut only from the ends of the assertion.
    """
    sentence = sentence.sub(_BRACKETS, lambda match: "" if is_citation(match["inside"]) else match[0])
    segments = _classified(sentence.text, has_a_claim=False)
    if not segments or _only_introduces(sentence.text, segments):
        return Parts()
    if len(segments) > 1 and any(role == CLAIM for _, role in segments):
        segments = _classified(sentence.text, has_a_claim=True)
    abstentions = tuple(sentence.cut((part.start, part.end)) for part, role in segments if role == ABSTENTION)
    first, role = next(dropwhile(lambda found: found[1] == FILLER, segments), segments[0])
    reply = (sentence.cut((first.start, first.end)), role == YES) if role in (YES, NO) else None
    if not (claims := [at for at, (_, role) in enumerate(segments) if role == CLAIM]):
        return Parts(None, abstentions, reply)
    start, end = segments[claims[0]][0].start, segments[claims[-1]][0].end
    inner = [
        ((before.end - start, part.end - start), "")
        for (before, _), (part, role) in zip(
            segments[claims[0] :], segments[claims[0] + 1 : claims[-1]], strict=False
        )
        if role == ABSTENTION
    ]
    return Parts(sentence.cut((start, end)).replaced(inner), abstentions, reply)
