"""Find where a text defines an abbreviation, by the letter matching of Schwartz and Hearst (2003)."""

import re
from collections.abc import Iterator

from silversmith.models.keyphrases.candidates.word_lists import FUNCTION_WORDS
from silversmith.models.keyphrases.candidates.words import Run, Words

_SHORT = re.compile(r"(?=.*[A-Z].*[A-Z\d]|\d+[A-Z]{2})[^\W_][\w&./-]{1,9}")
_SPARE_WORDS = 3


def _letters(short: str) -> str:
    return "".join(filter(str.isalnum, short.removesuffix("s"))).lower()


def _spells(letters: str, words: Words, run: Run) -> bool:
    """Whether the run begins with the first letter, and has the others in order."""
    rest = iter(words.name(run).lower())
    return next(rest) == letters[0] and all(letter in rest for letter in letters[1:])


def _initials(words: Words, run: Run) -> str:
    parts = re.findall(r"[^\W_]+", words.name(run).lower())
    return "".join(part[0] for part in parts if part not in FUNCTION_WORDS and part != "s")


def _long_form(words: Words, short: str, end: int) -> Run | None:
    """The run before `end` whose initials are the abbreviation, or else the shortest that spells it."""
    letters, spelling = _letters(short), []
    for first in range(end - 1, end - 1 - len(letters) - _SPARE_WORDS, -1):
        word = words[first]
        if word.text == short or not (word.key or word.tag == "POS"):
            break
        if word.key and word.text.lower() not in FUNCTION_WORDS and _spells(letters, words, (first, end)):
            spelling.append((first, end))
    exact = [run for run in spelling if _initials(words, run) == letters]
    return next((run for run in exact + spelling if len(words.name(run)) > len(short) + 2), None)


def definitions(words: Words) -> Iterator[tuple[int, Run]]:
    """Each abbreviation's place and its long form: "heat pump (HP)", or "HP (heat pump)"."""
    for at, word in enumerate(words.all):
        if word.text != "(":
            continue
        inside, before = words[at + 1], words[at - 1]
        if _SHORT.fullmatch(inside.text) and words[at + 2].text in (")", ",", ";"):
            if long_form := _long_form(words, inside.text, at):
                yield at + 1, long_form
        elif _SHORT.fullmatch(before.text):
            reach = range(at + 2, at + 2 + len(before.text) + _SPARE_WORDS)
            close = next((end for end in reach if words[end].text == ")"), None)
            if close and _long_form(words, before.text, close) == (at + 1, close):
                yield at - 1, (at + 1, close)
