"""Split a file that has one word on each line into sentences."""

import re
from collections.abc import Callable, Iterator

from silversmith.errors import SilversmithError

MAX_LINES = 100_000
LINE = re.compile(r"\ufeff?([^\r\n]*)(?:\r{0,8}\n|\r|\Z)")

_SENT_ID = re.compile(r"#\s*sent_id\s*=\s*(\S(?:.*\S)?)\s*$|##\s*(\S+)\t+\S")

# A line of a file, as its number and a match of the regular expression LINE. Group 1 of the match is the
# line's text without its line ending.
Line = tuple[int, re.Match[str]]


def blocks(
    text: str, is_word: Callable[[re.Match[str]], bool], divider: str | None = None
) -> Iterator[tuple[str, list[Line]]]:
    """Split a file at blank lines, and yield each sentence's id and word lines.

    The id comes from the sent_id comment, or else is the sentence's position in the file, counting from 1. A
    line that begins with # is a comment, unless `is_word(line)` is true. A line that begins with `divider`,
    such as "-DOCSTART-", counts as blank.
    """
    entries: list[Line] = []
    sent_id, count = None, 0
    for number, match in enumerate(LINE.finditer(text), 1):
        line = match[1]
        if not line.strip() or (divider and line.startswith(divider)):
            if entries:
                count += 1
                yield sent_id or str(count), entries
                entries, sent_id = [], None
        elif line[0] != "#" or is_word(match):
            entries.append((number, match))
            if len(entries) > MAX_LINES:
                raise SilversmithError(
                    f"line {entries[0][0]}: a sentence has over {MAX_LINES:,} lines. "
                    "End each sentence with a blank line."
                )
        elif not entries and (named := _SENT_ID.match(line)):
            sent_id = named[1] or named[2]
