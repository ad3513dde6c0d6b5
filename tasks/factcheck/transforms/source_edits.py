"""Make a true sentence false by editing its source. Its style then says nothing of its label."""

import random

from silversmith.models.factcheck.evidence.source_index import IndexedSource
from silversmith.models.factcheck.evidence.structured_data import NO, Line, leaves
from silversmith.models.factcheck.scoring.features import ComparedWord
from silversmith.models.text.spans import Span

# The edited source, and the words of the sentence that it no longer bears out.
Withdrawn = tuple[str, Span]

_MOST_LINES = 3


def _value_of(text: str, line: Line) -> Span | None:
    """Where the value lies, if the line is one field of JSON."""
    field = f"{{{text[line.span[0] : line.span[1]]}}}"
    if not (line.is_field and field.startswith('{"')) or len(found := list(leaves(field))) != 1:
        return None
    return line.span[0] + found[0].value[0] - 1, line.span[1]


def _without(text: str, lines: list[Line]) -> str | None:
    """A sentence is cut out, and a field becomes null. A row of several fields cannot go."""
    for line in sorted(lines, key=lambda line: line.span, reverse=True):
        if not (span := _value_of(text, line) if line.is_field else line.span):
            return None
        text = text[: span[0]] + "null" * line.is_field + text[span[1] :]
    return text


def remove_evidence(
    text: str, source: IndexedSource, words: list[ComparedWord], rng: random.Random
) -> Withdrawn | None:
    """Take out each line that has one of the sentence's rarer words."""
    known = [
        word for word in words if word.is_content and word.stem in source.postings and not word.only_in_keys
    ]
    rare = [word for word in known if len(source.postings[word.stem]) <= _MOST_LINES]
    for target in rng.sample(rare, len(rare)):
        gone = set(source.postings[target.stem])
        lost = [word for word in known if gone.issuperset(source.postings[word.stem])]
        # One common word may well be said again in other words.
        is_enough = len(lost) > 1 or target.is_name or target.is_number
        edited = _without(text, [source.lines[line] for line in gone])
        if is_enough and edited and len(gone) < len(source.lines):
            return edited, (lost[0].span[0], lost[-1].span[1])
    return None


def change_field(
    text: str, source: IndexedSource, words: list[ComparedWord], rng: random.Random, flip: bool
) -> Withdrawn | None:
    """Turn a flag that the sentence reports into its opposite, or else into null."""
    reported = [word for word in words if word.field == "agreed" and len(source.flags[word.stem]) == 1]
    if not reported:
        return None
    word = rng.choice(reported)
    line = source.lines[source.flags[word.stem][0]]
    if not (span := _value_of(text, line)):
        return None
    new = ("true" if line.truth == NO else "false") if flip else "null"
    return text[: span[0]] + new + text[span[1] :], word.span
