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
    """Return the span of a JSON field's value in the source `text`, such as the `true` of `"gym": true`.

    `line` is the field. Return None if it is instead a sentence, a table row, or a group of several fields.
    """
    field = f"{{{text[line.span[0] : line.span[1]]}}}"
    if not (line.is_field and field.startswith('{"')) or len(found := list(leaves(field))) != 1:
        return None
    return line.span[0] + found[0].value[0] - 1, line.span[1]


def _remove_lines(text: str, lines: list[Line]) -> str | None:
    """Return the source `text` without the evidence in `lines`, which are sentences or JSON fields.

    A sentence is deleted, and a field is set to null. Return None if one of the `lines` is a table row or a
    whole JSON object, since those cannot be removed.
    """
    for line in sorted(lines, key=lambda line: line.span, reverse=True):
        if not (span := _value_of(text, line) if line.is_field else line.span):
            return None
        text = text[: span[0]] + "null" * line.is_field + text[span[1] :]
    return text


def remove_evidence(
    text: str, source: IndexedSource, words: list[ComparedWord], rng: random.Random
) -> Edited | None:
    """Make a true claim unsupported, by removing its evidence from the source.

    `text` is the source text, and `source` is an inverted index of that text. From the claim's `words`, pick
    a random word that occurs in at most three source sentences or JSON fields. Remove those sentences or
    fields.

    Return the edited source, and the claim's span that is now unsupported. Return None if no word is
    suitable.
    """
    known = [
        word for word in words if word.is_content and word.stem in source.postings and not word.only_in_keys
    ]
    rare = [word for word in known if len(source.postings[word.stem]) <= _MAX_LINES]
    for target in rng.sample(rare, len(rare)):
        gone = set(source.postings[target.stem])
        lost = [word for word in known if gone.issuperset(source.postings[word.stem])]
        # The claim must lose its support for a name, a number or at least two words. Removing just one
        # ordinary word is not enough, because the source may still say the same with a synonym.
        is_enough = len(lost) > 1 or target.is_name or target.is_number
        edited = _remove_lines(text, [source.lines[line] for line in gone])
        if is_enough and edited and len(gone) < len(source.lines):
            return edited, (lost[0].span[0], lost[-1].span[1])
    return None


def change_field(
    text: str, source: IndexedSource, words: list[ComparedWord], rng: random.Random, flip: bool
) -> Edited | None:
    """Make a true claim false, by changing a boolean field in the JSON source `text`.

    Pick a field that one of the claim's `words` mentions. If `flip` is true, invert the value, so that the
    source contradicts the claim. Otherwise set the value to null, so that the claim is unsupported.

    Return the edited source and the span of the mentioning word, or None if the claim mentions no such field.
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
