"""A paper's text without the HTML, JATS and LaTeX that publishers' records carry."""

import html
import re
import unicodedata
from itertools import groupby, islice

DOUBTFUL_HYPHEN = "\u2010"
GREEK = {
    unicodedata.name(chr(code)).rpartition(" ")[2].lower().replace("lamda", "lambda"): chr(code)
    for code in range(ord("α"), ord("ω") + 1)
}

ATTRIBUTES = r"""(?:\s+[\w:-]+=(?:"[^"<>]*"|'[^'<>]*'))*\s*/?>"""
# Only known names count as tags, so that List<String> and "a <b and c> d" stay.
INLINE_TAG = re.compile(
    r"</?(?:(?:jats:)?(?:a|b|i|u|em|strong|su[bp]|inf|sc|scp|span|bold|italic|underline|monospace|tex|math"
    rf"|ext-link|inline-formula|tex-math)|mml:\w+){ATTRIBUTES}",
    re.I,
)
BLOCK_TAG = re.compile(
    rf"</?(?:p|br|div|li|[uo]l|h[1-6]|sec|title|abstract\w*|jats:[\w-]+){ATTRIBUTES}", re.I
)
ENTITY = re.compile(r"&(?:[A-Za-z]{2,8}|#\d{2,6}|#x[\dA-Fa-f]{2,5});")
_ACCENTS = dict(
    zip("\"'`^~=.cvuH", "\u0308\u0301\u0300\u0302\u0303\u0304\u0307\u0327\u030c\u0306\u030b", strict=True)
)
ACCENT = re.compile(r"""(\{)?\\(["'`^~=.]|[cvuH](?=\{))(\{)?\\?([A-Za-z])(?(3)\})(?(1)\})""")
STYLE = re.compile(
    r"\\(?:text(?:it|bf|tt|sc|rm|su(?:b|per)script)?|emph|math(?:rm|bf|it|cal|bb))\{([^{}]*)\}"
)
LETTER = re.compile(rf"\\(?:var)?({'|'.join(GREEK)})(?![a-z])", re.I)
# Two prices in a sentence are no formula.
_FORMULA = re.compile(r"\$(\w|(?=[^$]{0,80}[_^\\α-ω])[^\s$](?:[^$]{0,80}[^\s$])?)\$")
LINE_END_HYPHEN = re.compile(r"[-‐](?<=\w.)[^\S\n]*\r?\n\s*(?!(?:and|or|to)\b)(?=\w)")
# Normalising a letter takes time that is quadratic in the number of its marks. Unicode's own limit is 30.
_MOST_MARKS = 30
# Its first character is spelled apart, which lets the search skip quickly over Latin text.
_MAY_BE_MARKS = re.compile(rf"[^\x00-\u02ff][^\x00-\u02ff]{{{_MOST_MARKS},}}")
SOFT_HYPHEN = re.compile(r"\u00ad\s*")


def accented(accent: re.Match[str]) -> str:
    return unicodedata.normalize("NFC", accent[4] + _ACCENTS[accent[2]])


def greek(letter: re.Match[str]) -> str:
    return GREEK[letter[1].lower()]


def _without_latex(text: str) -> str:
    text = LETTER.sub(greek, STYLE.sub(r"\1", ACCENT.sub(accented, text)))
    return _FORMULA.sub(lambda found: re.sub(r"[_^{}]", "", found[1]), text)


def _is_mark(character: str) -> bool:
    return unicodedata.combining(unicodedata.normalize("NFKD", character)[0]) > 0


def _with_few_marks(run: re.Match[str]) -> str:
    groups = groupby(run[0], _is_mark)
    return "".join("".join(islice(group, _MOST_MARKS if are_marks else None)) for are_marks, group in groups)


def unescaped(text: str) -> str:
    """With characters in place of HTML's entities, and without an absurd pile of marks on one letter."""
    text = ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if "&" in text else text
    return text if text.isascii() else _MAY_BE_MARKS.sub(_with_few_marks, text)


def plain(text: str) -> str:
    """On one line. A hyphen at a line's end may or may not be a real one, and becomes `DOUBTFUL_HYPHEN`."""
    text = unescaped(text)
    # Most texts have none of these marks, and looking for one is far quicker than a pattern.
    if "<" in text:
        text = BLOCK_TAG.sub(" ", INLINE_TAG.sub("", text))
    if "\\" in text or "$" in text:
        text = _without_latex(text)
    if "\u00ad" in text:
        text = SOFT_HYPHEN.sub("", text)
    if "\n" in text:
        text = LINE_END_HYPHEN.sub(DOUBTFUL_HYPHEN, text)
    # A space is the only white space that is printable.
    return text.strip() if text.isprintable() and "  " not in text else " ".join(text.split())
