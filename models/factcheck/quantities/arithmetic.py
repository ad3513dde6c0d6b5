"""Explain a number that the source lacks as a sum, difference, product or share of numbers that it has.

An NLI model cannot calculate. But it can tell whether a claim follows once the source is extended with a
sentence such as "5 times $12 is $60."
"""

from collections.abc import Iterator, Sequence
from itertools import permutations
from math import isclose
from typing import NamedTuple

from silversmith.models.factcheck.quantities.quantity import Quantity

# With more operands than this, too many wrong numbers would be explained by chance.
_MAX_OPERANDS = 10
_SHARE = "share"


class Operand(NamedTuple):
    """A quantity of the source or the question, with its spelling there."""

    quantity: Quantity
    text: str


def _is_amount(quantity: Quantity) -> bool:
    is_label = quantity.kind in ("date", "time") or quantity.is_version or quantity.is_year
    return not is_label and quantity.value > 0


def _results(claimed: Quantity, first: Operand, second: Operand) -> Iterator[tuple[float, str]]:
    """Yield each way to combine two operands into the claimed kind of quantity, as (value, explanation).

    The explanation has {} in the place of the result.
    """
    a, b = first.quantity, second.quantity
    if a.kind == b.kind == claimed.kind or (
        a.kind == b.kind == _SHARE and claimed.kind == "percentage points"
    ):
        yield a.value + b.value, f"{first.text} plus {second.text} is {{}} in total."
        yield a.value - b.value, f"The difference between {first.text} and {second.text} is {{}}."
    if a.kind == b.kind != _SHARE and claimed.kind == _SHARE:
        yield 100 * a.value / b.value, f"{first.text} is {{}} of {second.text}."
        yield 100 * abs(a.value / b.value - 1), f"The change from {second.text} to {first.text} is {{}}."
    if a.kind == claimed.kind != _SHARE and b.kind == _SHARE:
        yield a.value * b.value / 100, f"{second.text} of {first.text} is {{}}."
        yield a.value * (1 - b.value / 100), f"{first.text} minus {second.text} is {{}}."
        yield a.value * (1 + b.value / 100), f"{first.text} plus {second.text} is {{}}."
    if a.kind == claimed.kind and b.kind in ("", "duration") and b.written > 1:
        yield a.value * b.written, f"{second.text} times {first.text} is {{}}."
        if a.kind != b.kind:
            yield a.value / b.written, f"{first.text} divided by {second.text} is {{}}."


def explain(claimed: Quantity, spelling: str, operands: Sequence[Operand]) -> str | None:
    """Return a sentence that derives the claimed quantity from the operands, or None if nothing does.

    The operands come most relevant first, and `spelling` is the claimed quantity as written. The result must
    be exact, unless it is a percentage or is hedged, as "about 50" is.
    """
    if not _is_amount(claimed):
        return None
    amounts = [operand for operand in dict.fromkeys(operands) if _is_amount(operand.quantity)][:_MAX_OPERANDS]
    results = [result for pair in permutations(amounts, 2) for result in _results(claimed, *pair)]
    if len(alike := [operand for operand in amounts if operand.quantity.kind == claimed.kind]) > 2:
        terms = " plus ".join(operand.text for operand in alike)
        results.append((sum(operand.quantity.value for operand in alike), f"{terms} is {{}} in total."))
    rounding = claimed.step / 2 if claimed.kind == _SHARE or claimed.hedge else 0.0
    fitting = (text for value, text in results if isclose(value, claimed.value, abs_tol=rounding))
    return next((text.replace("{}", spelling) for text in fitting), None)
