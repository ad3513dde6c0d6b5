"""Find what a statement takes from the user's question, or calculates from the source's numbers."""

import re
from dataclasses import dataclass

from silversmith.models.factcheck.evidence.source_index import IndexedSource
from silversmith.models.factcheck.evidence.terms import content_stems, normalise
from silversmith.models.factcheck.quantities.arithmetic import Operand, explain
from silversmith.models.factcheck.quantities.numbers import find_quantities
from silversmith.models.factcheck.quantities.quantity import Quantity
from silversmith.models.text.sentences import split_sentences

_OWN_AFFAIRS = re.compile(r"\b(?:my|our|(?:i|we)(?:'m|'re|'ve| am| are| have))\b", re.I)
# How many of the best-matching source lines may supply the operands of a calculation.
_OPERAND_LINES = 3
_MAX_QUESTION_CHARACTERS = 1000


@dataclass(frozen=True)
class Given:
    """What a statement may use although the source lacks it.

    Attributes:
        stems: The content words of the question.
        numbers: The statement's quantities that repeat the question's, or that follow by arithmetic.
        notes: Sentences to add to the premise: each calculation, and what users say about themselves.
    """

    stems: frozenset[str] = frozenset()
    numbers: tuple[Quantity, ...] = ()
    notes: tuple[str, ...] = ()


NOTHING_GIVEN = Given()


def _operands(text: str) -> list[Operand]:
    return [Operand(quantity, text[slice(*quantity.span)]) for quantity in find_quantities(text)]


def find_given(statement: str, question: str, source: IndexedSource, lines: list[int]) -> Given:
    """Find the words and numbers of a statement that come from the question or from a calculation.

    `lines` are the indices of the statement's evidence in the source, best first. A figure that the user
    merely asks about ("Was it $48?") is not added to the premise, but "My order comes to £70" is.
    """
    question = normalise(question[-_MAX_QUESTION_CHARACTERS:])
    asked, claimed = _operands(question), _operands(statement)
    nearby = [operand for line in lines[:_OPERAND_LINES] for operand in _operands(source.lines[line].text)]
    # A statement that shows its working names the operands itself, wherever in the source they are.
    shown = [operand for operand in claimed if source.quantities.supports(operand.quantity)]
    known = list(
        {(each.quantity.value, each.quantity.kind): each for each in [*shown, *asked, *nearby]}.values()
    )
    numbers, notes = list[Quantity](), list[str]()
    for quantity, spelling in claimed:
        if source.quantities.supports(quantity, lines):
            continue
        if any(quantity.is_supported_by(operand.quantity) for operand in asked):
            numbers.append(quantity)
        elif not source.quantities.supports(quantity) and (note := explain(quantity, spelling, known)):
            numbers.append(quantity)
            notes.append(note)
    if numbers:
        sentences = (question[start:end] for start, end in split_sentences(question))
        notes[:0] = (text for text in sentences if _OWN_AFFAIRS.search(text) and not text.endswith("?"))
    return Given(frozenset(content_stems(question)), tuple(numbers), tuple(notes))
