"""A text as its reader sees it: no markup, no broken words, and a full stop wherever a phrase must end."""

import html
import re
from collections.abc import Callable
from functools import partial
from itertools import pairwise

from silversmith.models import plaintext
from silversmith.models.keyphrases.lexicon import FUNCTION_WORDS, NUMBERED_NOUNS
from silversmith.models.spans import Span
from silversmith.models.traced import Traced

# Stands for a formula or an address. It leaves the sentence whole, and is part of no phrase.
_GAP = "§"
_BREAK = "\n\n"
# A line is wrapped if it and the next word fill this much of a paragraph that is at least so wide.
_FULL_LINE, _NARROWEST = 0.75, 30

Rule = tuple[re.Pattern[str], str | Callable[[re.Match[str]], str]]


def _formula(formula: re.Match[str]) -> str:
    """A letter stays if it is part of a word, as in "$k$-means"."""
    inside = formula[0].strip("$")
    return inside if len(inside) == 1 and formula.string.startswith("-", formula.end()) else _GAP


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


_INLINE = "code|mark|small|abbr|cite|font|tt|q|s|del|ins|kbd|var|time|label"
_BLOCK = (
    "html|head|body|main|article|section|header|footer|nav|aside|blockquote|pre|figure|figcaption|caption"
    "|table|thead|tbody|tr|td|th|dl|dt|dd|hr|img|meta|link|input|button|form|select|option|iframe|center"
)
_LOOSE_ATTRIBUTES = r"(?:\s+[\w:-]+\s?=[^<>]{0,2000})?\s*/?>"
_HTML: list[Rule] = [
    (re.compile(r"<!--(?:(?!<!--).)*?-->|<[!?](?:doctype|xml)[^<>]*>", re.I | re.S), " "),
    (re.compile(r"<(script|style|svg)\b[^<>]*>(?:(?!<\1).)*?</\1>", re.I | re.S), _BREAK),
    (re.compile(r"(?:(?<=[a-z]{3})|(?<=[.,;]))<sup\b[^<>]*>(?:<[^<>]*>|[\d,–\[\] -]){1,60}?</sup>"), ""),
    (plaintext.INLINE_TAG, ""),
    (re.compile(rf"</?(?:{_INLINE}|a|span){_LOOSE_ATTRIBUTES}", re.I), ""),
    (plaintext.BLOCK_TAG, _BREAK),
    (re.compile(rf"</?(?:{_BLOCK}|p|div|li){_LOOSE_ATTRIBUTES}", re.I), _BREAK),
]
_ARGUMENTS = r"\*?(?:\[[^\[\]]{0,100}\]){0,2}\{[^{}]*\}"
_LATEX: list[Rule] = [
    (
        re.compile(r"\\begin\{(equation|align|eqnarray|gather|verbatim)\*?\}.{0,5000}?\\end\{\1\*?\}", re.S),
        _GAP,
    ),
    (re.compile(r"\$\$[^$]{1,2000}\$\$|\\\[.{1,2000}?\\\]|\\\(.{1,500}?\\\)", re.S), _GAP),
    (plaintext.ACCENT, plaintext.accented),
    (plaintext.LETTER, plaintext.greek),
    # Two prices in a sentence are no formula.
    (re.compile(r"(?<!\\)\$(?=\S)[^$]{1,300}(?<=[^\s\\])\$(?!\d)"), _formula),
    (re.compile(rf"[~ ]?\\(?:\w{{0,9}}cite\w*|label|footnote){_ARGUMENTS}"), ""),
    (re.compile(rf"~?\\(?:\w{{0,5}}ref|url){_ARGUMENTS}"), f" {_GAP}"),
    (re.compile(rf"\\(?:begin|end|documentclass|usepackage|include\w*|input|biblio\w+){_ARGUMENTS}"), _BREAK),
    (re.compile(r"(?:\\(?:(?:sub)*section|chapter|paragraph|title|caption)\*?\{)[^{}]*(?P<cut>\})"), _BREAK),
    (re.compile(r"\\item\b|\\\\(?=\s)|^%.*", re.M), _BREAK),
    (re.compile(r"\\href\{[^{}]*\}|\\[A-Za-z]+\*?|\\(?=[%&#_$])|(?<=\S)\}|\{(?=\S)"), ""),
    (re.compile(r"(?<=\S)~|\\[ ,;]"), " "),
]
_TARGET = r"\((?:[^()\s]|\([^()\s]*\)){0,500}(?: \"[^\"\n]*\")?\)"
_CODE_AND_LINKS: list[Rule] = [
    (re.compile(r"^ {0,3}(```|~~~)(?:(?!\1).)*\1", re.M | re.S), _BREAK),
    (re.compile(rf"!\[[^\[\]]*\]{_TARGET}|^\[[^\[\]\n]+\]: \S+.*", re.M), _BREAK),
    (re.compile(rf"\[\^?\d+\]{_TARGET}|\[(?=[^\[\]]{{1,300}}\]{_TARGET})|\]{_TARGET}"), ""),
]
_MARKDOWN: list[Rule] = [
    (re.compile(r"^ {0,3}#{1,6} .*(?P<cut>\n)", re.M), _BREAK),
    (re.compile(r"^[^\S\n]*+(?:#{1,6}|[-*+•◦·]|\d{1,2}[.)])[^\S\n]+|^[-=|: ]{3,}\r?$", re.M), _BREAK),
    (re.compile(r"^(?:> ?)+|(?<![\w*])[*_~]{1,3}(?=[^\s\d])|(?<=[^\s*])[*_]{1,3}(?![\w*])|~~|`", re.M), ""),
]
_NAME = r"[A-Z][\w'’-]{1,30}"
_AUTHORS = rf"{_NAME}(?: (?:and|&) {_NAME}| et al ?\.?)?"
_YEAR = r"(?:19|20)\d\d[a-z]?"
_ENDINGS = "com|org|net|edu|gov|io"
_ASIDES: list[Rule] = [
    (re.compile(r"\b(?:https?://|ftp://|www\.|doi: ?(?=10\.))[^\s<>]*[\w/]", re.I), _GAP),
    (re.compile(rf"(?<![\w.+-])[\w.+-]{{1,64}}(?:@[\w-]+\.[\w.-]*\w|\.(?:{_ENDINGS})/\S*[\w/])"), _GAP),
    (re.compile(r" ?\[ ?\^?\d{1,3}(?: ?[,;–-] ?\d{1,3}){0,20} ?\]|\[(?:\^\w{1,20}|citation needed)\]"), ""),
    (re.compile(r"(?:(?<=[a-z]{3})|(?<=[.,;)]))[¹²³⁰⁴-⁹]+"), ""),
    (re.compile(rf" ?[(\[] ?(?:e\.g\.,? |see )?{_AUTHORS} ?,? {_YEAR}\b[^()\[\]]{{0,300}}[)\]]"), ""),
    (re.compile(rf"\b(?:{_NAME} et al\b\.?|{_AUTHORS}(?= \( ?{_YEAR} ?\)))"), _GAP),
]
_FILE_ENDINGS = rf"{_ENDINGS}|txt|csv|json|html|xml|pdf|exe|yaml|toml|png|jpg|zip|cpp|java"
_STOPS: list[Rule] = [
    (re.compile(rf"(?<=[a-z]{{3}})[.!?](?!(?:{_FILE_ENDINGS})\b)(?=[A-Za-z][a-z]{{2,}}\b(?![.(]\w))"), ". "),
    (re.compile(r"\b(?P<before>\w{1,30}) [A-Z](?P<cut>\.)(?= [A-Z]| ?$)"), _stop_after_letter),
    (re.compile(r"(?<=[&+#/-][A-Z])\.(?!\w)|(?<=[+#])\.(?!\w)"), " ."),
]
_LINE = re.compile(r"[^\n]+")
_PARAGRAPH = re.compile(r"(?:^[^\S\n]*+\S.*\n?)+", re.M)
_BROKEN_WORD = re.compile(
    rf"\b(?P<left>\w{{1,40}})(?P<cut>{plaintext.LINE_END_HYPHEN.pattern})(?=(?P<right>\w+))"
)
_INVISIBLE = re.compile(rf"{plaintext.SOFT_HYPHEN.pattern}|[\u200b\u2060\ufeff]")
_SPACES = re.compile(r"[^\S\n\t]{2,}|[^\S\n\t ]")
_LINE_ENDS = re.compile(r" ?\.? ?[\n\t][\s.]*")


def _edited(prose: Traced, rules: list[Rule]) -> Traced:
    """A rule replaces its whole match, or only the group `cut` if it has one."""
    for pattern, new in rules:
        part = pattern.groupindex.get("cut", 0)
        found = pattern.finditer(prose.text)
        if edits := [(one.span(part), new if isinstance(new, str) else new(one)) for one in found]:
            prose = prose.replaced(edits)
    return prose


def _hyphen(seen: set[str], is_word: Callable[[str], bool], broken: re.Match[str]) -> str:
    """What a hyphen at a line's end stands for: a real one, or nothing."""
    left, right = broken["left"].lower(), broken["right"].lower()
    if f"{left}-{right}" in seen or not (left.isalpha() and broken["right"].islower()):
        return "-"
    if left + right in seen or is_word(left + right):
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
    return _edited(prose, [(_BROKEN_WORD, partial(_hyphen, seen, is_word))])


def prose_of(text: str, is_word: Callable[[str], bool]) -> Traced:
    """On one line. `is_word` knows common words in lower case."""
    prose = Traced.of(text)
    if "<" in text:
        prose = _edited(prose, _HTML)
    prose = _edited(prose, [(plaintext.ENTITY, lambda entity: html.unescape(entity[0])), (_INVISIBLE, "")])
    prose = _edited(prose, _CODE_AND_LINKS)
    if "\\" in text or "$" in text:
        prose = _edited(prose, _LATEX)
    prose = _edited(prose, _MARKDOWN)
    if "\n" in prose.text:
        prose = _unwrapped(prose, is_word)
    return _edited(prose, [(_SPACES, " "), *_ASIDES, (_SPACES, " "), (_LINE_ENDS, _full_stop), *_STOPS])
