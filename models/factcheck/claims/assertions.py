"""Separate what a sentence asserts from its courtesies, attributions, citations and abstentions."""

import re
from dataclasses import dataclass
from itertools import dropwhile

from silversmith.models.factcheck.claims.check_worthiness import (
    ABSTENTION,
    CLAIM,
    DOUBT,
    FILLER,
    NO,
    YES,
    classify,
    has_unknown_word,
)
from silversmith.models.factcheck.claims.clauses import Segment, has_finite_verb, split_segments
from silversmith.models.factcheck.quantities.numbers import find_quantities
from silversmith.models.text.offsets import TracedText

_BRACKETS = re.compile(r" ?[(\[](?P<inside>[^()\[\]]{1,200})[)\]]")
# Beside a claim, a segment is kept if its probability of being a claim reaches this lower value. It often
# completes that claim, as in "It is longer but flatter", and a courtesy that is kept there does little harm.
_DOUBT_BESIDE_A_CLAIM = 0.05
# The most words of a phrase that may begin the topic of a later abstention: "[The date], place and cause are
# not stated".
_MAX_TOPIC_START = 3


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


def _is_citation(inside: str) -> bool:
    return not (has_finite_verb(inside) or _has_amount(inside)) and classify(inside, "citation") == FILLER


def _role(segment: str, is_beside_a_claim: bool) -> str:
    """Classify a segment. One with an amount, a time or a date is never filler, whatever its words.

    Beside a claim, neither is one with an unknown word, which may be a speaker's name or the last item of a list.
    """
    role = classify(segment, doubt=_DOUBT_BESIDE_A_CLAIM if is_beside_a_claim else DOUBT)
    has_content = _has_amount(segment) or (is_beside_a_claim and has_unknown_word(segment))
    return CLAIM if has_content and role != ABSTENTION else role


def _classified(text: str, has_a_claim: bool) -> list[tuple[Segment, str]]:
    """Split a sentence into segments, and classify each.

    Commas also separate the items of a list, which mean nothing by themselves. So a segment with no verb joins
    an abstention ("It does not give the date, place or cause") or an introduction that it continues.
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
            if not (continues or (begins and len(earlier.split()) <= _MAX_TOPIC_START)):
                break
            role, segment = its_role if continues else role, before._replace(end=segment.end)
            del found[-1]
        found.append((segment, role))
    return found


def find_parts(sentence: TracedText) -> Parts:
    """Split a normalised sentence into its assertion, its abstentions, and a leading yes or no.

    Filler is cut only from the ends of the assertion.
    """
    sentence = sentence.sub(_BRACKETS, lambda match: "" if _is_citation(match["inside"]) else match[0])
    if not (segments := _classified(sentence.text, has_a_claim=False)):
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
