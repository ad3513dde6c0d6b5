"""A text as its reader sees it: no markup, no broken words, and a full stop wherever a phrase must end."""

import re
from collections.abc import Callable
from functools import partial
from itertools import pairwise

from silversmith.models.keyphrases.candidates.markup import ASIDES, WEB_ENDINGS, Rule, edited, without_markup
from silversmith.models.keyphrases.candidates.word_lists import FUNCTION_WORDS, NUMBERED_NOUNS, PREFIXES
from silversmith.models.text import markup
from silversmith.models.text.offsets import Traced
from silversmith.models.text.spans import Span

# A line is wrapped if it and the next word fill this much of a paragraph that is at least so wide.
_FULL_LINE, _NARROWEST = 0.75, 30


def _stop_after_letter(letter: re.Match[str]) -> str:
    """The stop in "vitamin D. Doctors" ends a sentence, and that in "by J. Smith" does not."""
    before = letter["before"]
    is_label = before.lower() in NUMBERED_NOUNS or (before.islower() and before not in FUNCTION_WORDS)
    return " ." if is_label else "."


def _full_stop(gap: re.Match[str]) -> str:
    """A stop that touches a short word could be taken for the mark of an abbreviation."""
    before = gap.string[max(gap.start() - 5, 0) : gap.start()]
    if not before or before[-1] in "?!:":
        return " " * bool(before)
    stop = "." if before.isalpha() and before.islower() else " ."
    return stop if gap.end() == len(gap.string) else f"{stop} "


_FILE_ENDINGS = rf"{WEB_ENDINGS}|txt|csv|json|html|xml|pdf|exe|yaml|toml|png|jpg|zip|cpp|java"
_STOPS: list[Rule] = [
    # A stop that lost its space: "pumps.Installers"
    (re.compile(rf"(?<=[a-z]{{3}})[.!?](?!(?:{_FILE_ENDINGS})\b)(?=[A-Za-z][a-z]{{2,}}\b(?![.(]\w))"), ". "),
    (re.compile(r"\b(?P<before>\w{1,30}) [A-Z](?P<cut>\.)(?= [A-Z]| ?$)"), _stop_after_letter),
    # A stop that the tagger would join to the word before: "R&D.", "C++.", "Acme Inc. Shares"
    (re.compile(r"(?<=[&+#/-][A-Z])\.(?!\w)|(?<=[+#])\.(?!\w)"), " ."),
    (re.compile(r" (?:Inc|Ltd|Corp|Co)(?P<cut>\.)(?= [A-Z][a-z])(?! Ltd)"), " ."),
]
_LINE = re.compile(r"[^\n]+")
_PARAGRAPH = re.compile(r"(?:^[^\S\n]*+\S.*\n?)+", re.M)
_BROKEN_WORD = re.compile(
    rf"\b(?P<left>\w{{1,40}})(?P<cut>{markup.LINE_END_HYPHEN.pattern})(?=(?P<right>\w+))"
)
_SPACES = re.compile(r"[^\S\n\t]{2,}|[^\S\n\t ]")
_LINE_ENDS = re.compile(r" ?\.? ?[\n\t][\s.]*")


def _hyphen(seen: set[str], is_word: Callable[[str], bool], broken: re.Match[str]) -> str:
    """What a hyphen at a line's end stands for: a real one, or nothing."""
    left, right = broken["left"].lower(), broken["right"].lower()
    if f"{left}-{right}" in seen or not (left.isalpha() and broken["right"].islower()):
        return "-"
    if left + right in seen or is_word(left + right) or left in PREFIXES:
        return ""
    return "-" if min(len(left), len(right)) > 3 and is_word(left) and is_word(right) else ""


def _wraps(text: str, paragraph: Span) -> list[tuple[Span, str]]:
    """A space for each line break that is only there because the line was full."""
    lines = list(_LINE.finditer(text, *paragraph))
    width, edits = max(len(line[0].rstrip()) for line in lines), []
    for line, following in pairwise(lines):
        word = following[0].split()[0]
        may_be_title = line is lines[0] and word[0].isupper()
        needed = len(line[0].rstrip()) + 1 + len(word)
        if width >= _NARROWEST and needed > width * (1 if may_be_title else _FULL_LINE):
            edits.append(((line.end(), following.start() + following[0].index(word)), " "))
    return edits


def _unwrapped(prose: Traced, is_word: Callable[[str], bool]) -> Traced:
    text = prose.text
    hyphens = {one.end("cut") for one in _BROKEN_WORD.finditer(text)}
    # The lines are measured before a broken word joins two of them.
    wraps = [edit for paragraph in _PARAGRAPH.finditer(text) for edit in _wraps(text, paragraph.span())]
    prose = prose.replaced([(span, new) for span, new in wraps if span[1] not in hyphens])
    seen = set(re.findall(r"\w+(?:-\w+)?", text.lower()))
    return edited(prose, [(_BROKEN_WORD, partial(_hyphen, seen, is_word))])


def prose_of(text: str, is_word: Callable[[str], bool]) -> Traced:
    """On one line. `is_word` knows common words in lower case."""
    prose = without_markup(text)
    if "\n" in prose.text:
        prose = _unwrapped(prose, is_word)
    return edited(prose, [(_SPACES, " "), *ASIDES, (_SPACES, " "), (_LINE_ENDS, _full_stop), *_STOPS])
