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
    return not (quantity.kind in ("date", "time") or quantity.is_version) and quantity.value != 0


def _size(operand: Quantity, claimed: Quantity) -> float | None:
    """Return an operand's size in the claimed quantity's base unit, or None if it measures something else.

    A bare number may be in any unit, as in a table whose header names the unit.
    """
    if operand.kind == claimed.kind:
        return abs(operand.value)
    is_bare = not (operand.kind or operand.noun) or (operand.kind, claimed.kind) == (
        _SHARE,
        "percentage points",
    )
    return abs(operand.value * claimed.value / claimed.written) if is_bare and claimed.written else None


def _results(claimed: Quantity, first: Operand, second: Operand) -> Iterator[tuple[float, str]]:
    """Yield each way to combine two operands into the claimed kind of quantity, as (value, explanation).

    The explanation has {} in the place of the result.
    """
    (a, one), (b, other) = first, second
    size, other_size = _size(a, claimed), _size(b, claimed)
    if size and other_size and a.is_year == b.is_year:
        yield size - other_size, f"The difference between {one} and {other} is {{}}."
    if a.is_year or b.is_year:
        return
    if size and other_size:
        yield size + other_size, f"{one} plus {other} is {{}} in total."
    if a.kind == b.kind != _SHARE and claimed.kind == _SHARE:
        yield 100 * a.value / b.value, f"{one} is {{}} of {other}."
        yield 100 * abs(a.value / b.value - 1), f"The change from {other} to {one} is {{}}."
    if size and claimed.kind != _SHARE and b.kind == _SHARE:
        yield size * b.value / 100, f"{other} of {one} is {{}}."
        yield size * (1 - b.value / 100), f"{one} minus {other} is {{}}."
        yield size * (1 + b.value / 100), f"{one} plus {other} is {{}}."
    if size and b.kind in ("", "duration") and b.written > 1:
        yield size * b.written, f"{other} times {one} is {{}}."
        yield size / b.written, f"{one} divided by {other} is {{}}."


def explain(claimed: Quantity, spelling: str, operands: Sequence[Operand]) -> str | None:
    """Return a sentence that derives the claimed quantity from the operands, or None if nothing does.

    The operands come most relevant first, and `spelling` is the claimed quantity as written. The result must
    be exact, unless it is a percentage or is hedged, as "about 50" is.
    """
    if not _is_amount(claimed) or claimed.is_year:
        return None
    amounts = [operand for operand in operands if _is_amount(operand.quantity)][:_MAX_OPERANDS]
    pairs = sorted(permutations(range(len(amounts)), 2), key=max)
    results = [
        result for first, second in pairs for result in _results(claimed, amounts[first], amounts[second])
    ]
    if len(alike := [operand for operand in amounts if operand.quantity.kind == claimed.kind]) > 2:
        terms = " plus ".join(operand.text for operand in alike)
        results.append((sum(operand.quantity.value for operand in alike), f"{terms} is {{}} in total."))
    rounding = claimed.step / 2 if claimed.kind == _SHARE or claimed.hedge else 0.0
    fitting = (text for value, text in results if isclose(value, abs(claimed.value), abs_tol=rounding))
    return next((text.replace("{}", spelling) for text in fitting), None)
