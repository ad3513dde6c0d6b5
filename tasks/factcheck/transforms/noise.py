"""FactCC's noise injection: drop or duplicate a few words of a claim without changing its label."""

import random
import re

from silversmith.models.factcheck.evidence.terms import NEGATION
from silversmith.models.text.spans import Span, overlaps
from silversmith.tasks.factcheck.transforms.mentions import numbers

DROP_SHARE = 0.8

_TOKEN = re.compile(r"\S+")
_WORD = re.compile(r"[^\W\d_]+(?:[-'’][^\W\d_]+)*")


def add_noise(claim: str, error: Span | None, rate: float, rng: random.Random) -> tuple[str, Span | None]:
    """Add noise to a training claim, by dropping or duplicating each word with probability `rate`.

    Negations, numbers and the words in the span `error` are never changed.

    Returns:
        The noisy claim, and the updated offsets of the error span.
    """
    # Go from right to left, so that an edit does not shift the offsets of the tokens still to be visited.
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
