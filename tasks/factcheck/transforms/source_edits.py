"""Transformations that make a true sentence false by editing its source.

The same sentence then appears as both a true and a false claim, so its style cannot reveal the label. Each
transformation returns the edited source, and the span of the sentence's words that the source no longer
supports.
"""

import random

from silversmith.models.factcheck.evidence.source_index import IndexedSource
from silversmith.models.factcheck.evidence.structured_data import NO, Line, leaves
from silversmith.models.factcheck.scoring.features import ComparedWord
from silversmith.models.text.spans import Span
from silversmith.tasks.factcheck.transforms.detokenizer import Edited

_MAX_LINES = 3


def _value_of(text: str, line: Line) -> Span | None:
    """Return the span in `text` of a JSON field's value, or None if `line` is not a single JSON field."""
    field = f"{{{text[line.span[0] : line.span[1]]}}}"
    if not (line.is_field and field.startswith('{"')) or len(found := list(leaves(field))) != 1:
        return None
    return line.span[0] + found[0].value[0] - 1, line.span[1]


def _remove_lines(text: str, lines: list[Line]) -> str | None:
    """Remove evidence from a source text, by deleting sentences and setting JSON fields to null.

    The result is None if one of the `lines` is a table row or a record of several fields, since those cannot
    be removed.
    """
    for line in sorted(lines, key=lambda line: line.span, reverse=True):
        if not (span := _value_of(text, line) if line.is_field else line.span):
            return None
        text = text[: span[0]] + "null" * line.is_field + text[span[1] :]
    return text


def remove_evidence(
    text: str, source: IndexedSource, words: list[ComparedWord], rng: random.Random
) -> Edited | None:
    """Make a sentence unsupported, by removing its evidence from the source `text`.

    Pick at random a word of the sentence that occurs in at most three lines of the source, and remove those
    lines. Return the edited source and the span of the words that are now unsupported, or None.
    """
    known = [
        word for word in words if word.is_content and word.stem in source.postings and not word.only_in_keys
    ]
    rare = [word for word in known if len(source.postings[word.stem]) <= _MAX_LINES]
    for target in rng.sample(rare, len(rare)):
        gone = set(source.postings[target.stem])
        lost = [word for word in known if gone.issuperset(source.postings[word.stem])]
        # The sentence must lose support for a name, a number or at least two words. If just one ordinary word
        # goes, the source may still say the same with a synonym.
        is_enough = len(lost) > 1 or target.is_name or target.is_number
        edited = _remove_lines(text, [source.lines[line] for line in gone])
        if is_enough and edited and len(gone) < len(source.lines):
            return edited, (lost[0].span[0], lost[-1].span[1])
    return None


def change_field(
    text: str, source: IndexedSource, words: list[ComparedWord], rng: random.Random, flip: bool
) -> Edited | None:
    """Make a sentence false, by changing a boolean JSON field that it mentions in the source `text`.

    If `flip` is true, the value is inverted, which contradicts the sentence. Otherwise it becomes null, which
    leaves the sentence unsupported.
    """
    reported = [
        word for word in words if word.field == "agreed" and len(source.boolean_fields[word.stem]) == 1
    ]
    if not reported:
        return None
    word = rng.choice(reported)
    line = source.lines[source.boolean_fields[word.stem][0]]
    if not (span := _value_of(text, line)):
        return None
    new = ("true" if line.truth == NO else "false") if flip else "null"
    return text[: span[0]] + new + text[span[1] :], word.span
