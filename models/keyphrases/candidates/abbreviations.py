"""Find where a text defines an abbreviation, by the letter matching of Schwartz and Hearst (2003)."""

import re
from collections.abc import Iterator

from silversmith.models.keyphrases.candidates.word_lists import FUNCTION_WORDS
from silversmith.models.keyphrases.candidates.words import Run, Words

# Matches an abbreviation: two to ten characters, with two capitals or a capital and a digit, such as "WHO",
# "mRNA" or "H1".
_SHORT_FORM = re.compile(r"(?=.*[A-Z].*[A-Z\d]|\d+[A-Z]{2})[^\W_][\w&./-]{1,9}")
# Limits the length of the phrase that an abbreviation stands for. With 3 spare words, a two-letter
# abbreviation may stand for up to five words.
_SPARE_WORDS = 3


def _letters(short: str) -> str:
    """Return an abbreviation's letters and digits in lower case, without a plural s."""
    return "".join(filter(str.isalnum, short.removesuffix("s"))).lower()


def _spells(letters: str, words: Words, run: Run) -> bool:
    """Return whether the phrase at the word range `run` could be abbreviated to `letters`.

    The phrase must begin with the first letter and contain the others in order, as "heat pump" does for "hp".
    """
    rest = iter(words.text_of(run).lower())
    return next(rest) == letters[0] and all(letter in rest for letter in letters[1:])


def _initials(words: Words, run: Run) -> str:
    """Return a phrase's initials, skipping function words: "fda" for "Food and Drug Administration"."""
    parts = re.findall(r"[^\W_]+", words.text_of(run).lower())
    return "".join(part[0] for part in parts if part not in FUNCTION_WORDS and part != "s")


def _long_form(words: Words, short: str, end: int) -> Run | None:
    """Find the phrase that the abbreviation `short` stands for, and return its range of words.

    The phrase must end just before the word at index `end`. A phrase whose initials spell the abbreviation is
    the first choice. Failing that, the shortest phrase that contains its letters in order is taken.
    """
    letters, spelling = _letters(short), []
    for first in range(end - 1, end - 1 - len(letters) - _SPARE_WORDS, -1):
        word = words[first]
        if word.text == short or not (word.key or word.tag == "POS"):
            break
        if word.key and word.text.lower() not in FUNCTION_WORDS and _spells(letters, words, (first, end)):
            spelling.append((first, end))
    exact = [run for run in spelling if _initials(words, run) == letters]
    return next((run for run in exact + spelling if len(words.text_of(run)) > len(short) + 2), None)


def definitions(words: Words) -> Iterator[tuple[int, Run]]:
    """Find each definition of an abbreviation, written as "heat pump (HP)" or as "HP (heat pump)".

    Yields the word index of the abbreviation, and the range of words that it stands for.
    """
    for at, word in enumerate(words.all):
        if word.text != "(":
            continue
        inside, before = words[at + 1], words[at - 1]
        if _SHORT_FORM.fullmatch(inside.text) and words[at + 2].text in (")", ",", ";"):
            if long_form := _long_form(words, inside.text, at):
                yield at + 1, long_form
        elif _SHORT_FORM.fullmatch(before.text):
            reach = range(at + 2, at + 2 + len(before.text) + _SPARE_WORDS)
            close = next((end for end in reach if words[end].text == ")"), None)
            if close and _long_form(words, before.text, close) == (at + 1, close):
                yield at - 1, (at + 1, close)
