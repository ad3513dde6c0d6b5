"""FactCC's noise: drop or double a few words without touching the label."""

import random
import re

from silversmith.models.factcheck.evidence.terms import NEGATION
from silversmith.models.text.spans import Span, overlaps
from silversmith.tasks.factcheck.transforms.mentions import numbers

DROP_SHARE = 0.8

_TOKEN = re.compile(r"\S+")
_WORD = re.compile(r"[^\W\d_]+(?:[-'’][^\W\d_]+)*")


def add_noise(claim: str, error: Span | None, rate: float, rng: random.Random) -> tuple[str, Span | None]:
    """The noisy claim, and the error span moved to where its words now are."""
    # From the right, so that the tokens still to come stay where they were found.
    for token in reversed(list(_TOKEN.finditer(claim))):
        if rng.random() >= rate:
            continue
        word = _WORD.search(token[0])
        if not word or NEGATION.search(token[0]) or numbers(token[0]):
            continue
        if error and overlaps(token.span(), error):
            continue
        start, end = token.start() + word.start(), token.start() + word.end()
        if rng.random() >= DROP_SHARE:
            new = f"{word[0]} {word[0]}"
        elif start == token.start() and start > 0:
            start, new = start - 1, ""
        else:
            end, new = end + (claim[end : end + 1] == " "), ""
        claim = claim[:start] + new + claim[end:]
        if error and start < error[0]:
            shift = len(new) - (end - start)
            error = (error[0] + shift, error[1] + shift)
    return claim, error
