"""Take HTML, Markdown, LaTeX, addresses and citations out of a text. Each list of rules runs in order."""

import html
import re
from collections.abc import Callable

from silversmith.models.text import markup
from silversmith.models.text.offsets import Traced

Rule = tuple[re.Pattern[str], str | Callable[[re.Match[str]], str]]

WEB_ENDINGS = "com|org|net|edu|gov|io"

# Stands for a formula or an address. It leaves the sentence whole, and is part of no phrase.
_GAP = "§"
_BREAK = "\n\n"


def edited(prose: Traced, rules: list[Rule]) -> Traced:
    """A rule replaces its whole match, or only the group `cut` if it has one."""
    for pattern, new in rules:
        part = pattern.groupindex.get("cut", 0)
        found = pattern.finditer(prose.text)
        if edits := [(one.span(part), new if isinstance(new, str) else new(one)) for one in found]:
            prose = prose.replaced(edits)
    return prose


def _formula(formula: re.Match[str]) -> str:
    """Plain words between two prices stay, and so does a letter that is part of a word: "$k$-means"."""
    inside = formula[0].strip("$")
    if re.search(r" [a-z]{3,} ", inside) and not re.search(r"[\\^_=]", inside):
        return formula[0]
    return inside if len(inside) == 1 and formula.string.startswith("-", formula.end()) else _GAP


_INLINE = "a|span|code|mark|small|abbr|cite|font|tt|q|s|del|ins|kbd|var|time|label"
_BLOCK = (
    "p|div|li|html|head|body|main|article|section|header|footer|nav|aside|blockquote|pre|figure|figcaption|hr"
    "|caption|table|thead|tbody|tr|td|th|dl|dt|dd|img|meta|link|input|button|form|select|option|iframe|center"
    "|details|summary"
)
_ATTRIBUTES = r"(?:\s+[\w:-]+\s?=[^<>]{0,2000}+)?\s*/?>"
_HTML: list[Rule] = [
    # <!-- a comment -->, <!doctype html>
    (re.compile(r"<!--(?:(?!<!--).)*?-->|<[!?](?:doctype|xml)[^<>]*>", re.I | re.S), " "),
    (re.compile(r"<(script|style|svg)\b[^<>]*>(?:(?!<\1).)*?</\1>", re.I | re.S), _BREAK),
    # reefs<sup>12</sup>, but not km<sup>2</sup>
    (re.compile(r"(?:(?<=[a-z]{3})|(?<=[.,;]))<sup\b[^<>]*>(?:<[^<>]*>|[\d,–\[\] -]){1,60}?</sup>"), ""),
    (markup.INLINE_TAG, ""),
    (re.compile(rf"</?(?:{_INLINE}){_ATTRIBUTES}", re.I), ""),
    (markup.BLOCK_TAG, _BREAK),
    (re.compile(rf"</?(?:{_BLOCK}){_ATTRIBUTES}", re.I), _BREAK),
]
_CHARACTERS: list[Rule] = [
    (markup.ENTITY, lambda entity: html.unescape(entity[0])),
    # What cannot be seen, a terminal's colour codes too
    (re.compile(rf"{markup.SOFT_HYPHEN.pattern}|[\x00\u200b\u2060\ufeff]|\x1b\[[\d;]*m"), ""),
]

_TARGET = r"\((?:[^()\s]|\([^()\s]*\)){0,500}(?: \"[^\"\n]*\")?\)"
_CODE_AND_LINKS: list[Rule] = [
    # A fenced block of code
    (re.compile(r"^ {0,3}(```|~~~)(?:(?!\1).)*\1", re.M | re.S), _BREAK),
    # ![an image](target), and [a label]: target
    (re.compile(rf"!\[[^\[\]]*\]{_TARGET}|^\[[^\[\]\n]+\]: \S+.*", re.M), _BREAK),
    # [1](target), and all of [a link](target) but its words
    (re.compile(rf"\[\^?\d+\]{_TARGET}|\[(?=[^\[\]]{{1,300}}\]{_TARGET})|\]{_TARGET}"), ""),
]
_MARKDOWN: list[Rule] = [
    # The end of a heading
    (re.compile(r"^ {0,3}#{1,6} .*(?P<cut>\n)", re.M), _BREAK),
    # The mark of a heading or an item, and a ruled line
    (re.compile(r"^[^\S\n]*+(?:#{1,6}|[-*+•◦·]|\d{1,2}[.)])[^\S\n]+|^[-=|: ]{3,}\r?$", re.M), _BREAK),
    # > quoted, `code`, ~~struck~~, and the marks that open and close emphasis, but not that of A*
    (re.compile(r"^(?:> ?)+|~~|`|(?<![\w*])[*_]{1,3}(?=[^\s\d])", re.M), ""),
    (re.compile(r"(?<=[^\s*])(?:\*{2,3}|(?<!\b[A-Z])\*|_{1,3})(?![\w*])"), ""),
]

_ARGUMENTS = r"\*?(?:\[[^\[\]]{0,100}\]){0,2}\{[^{}]*\}"
_DISPLAYS = "equation|align|eqnarray|gather|verbatim"
_LATEX: list[Rule] = [
    # Formulas on lines of their own, and \( inline \). The search for one's end stops where another opens.
    (
        re.compile(
            rf"\\begin\{{({_DISPLAYS})\*?\}}(?:(?!\\begin\{{\1\*?\}}).){{0,5000}}?\\end\{{\1\*?\}}", re.S
        ),
        _GAP,
    ),
    (re.compile(r"\$\$[^$]{1,2000}\$\$"), _GAP),
    (re.compile(r"(?<!\\)\\\[(?:(?!(?<!\\)\\\[).){1,2000}?\\\]|\\\((?:(?!\\\().){1,500}?\\\)", re.S), _GAP),
    (markup.ACCENT, markup.accented),
    (markup.LETTER, markup.greek),
    (re.compile(r"(?<!\\)\$(?=\S)[^$]{1,300}(?<=[^\s\\])\$(?!\d)"), _formula),
    # Commands whose first argument is no part of the sentence
    (re.compile(rf"[~ ]?\\(?:\w{{0,9}}cite\w*|label|footnote){_ARGUMENTS}"), ""),
    (re.compile(rf"\\(?:href|\w{{0,4}}color\w*|[hv]space){_ARGUMENTS}"), ""),
    (re.compile(rf"~?\\(?:\w{{0,5}}ref|url){_ARGUMENTS}"), f" {_GAP}"),
    (re.compile(rf"\\(?:begin|end|documentclass|usepackage|include\w*|input|biblio\w+){_ARGUMENTS}"), _BREAK),
    # The end of a heading, an item, a forced line break, and a comment
    (re.compile(r"\\(?:(?:sub)*section|chapter|paragraph|title|caption)\*?\{[^{}]*(?P<cut>\})"), _BREAK),
    (re.compile(r"\\item\b|\\\\(?=\s)|^%.*", re.M), _BREAK),
    # Any other command leaves its argument.
    (re.compile(r"\\[A-Za-z]+\*?|\\(?=[%&#_$])|(?<=\S)\}|\{(?=\S)"), ""),
    (re.compile(r"(?<=\S)~|\\[ ,;]"), " "),
]

_NAME = r"(?:(?:van|von|der?|den|di|du|la|le) ){0,2}[A-Z][\w'’-]{1,30}"
_AUTHORS = rf"{_NAME}(?: (?:and|&) {_NAME}| et al ?\.?)?"
_YEAR = r"(?:19|20)\d\d[a-z]?"
_NUMBERS = r"\d{1,3}(?: ?[,;–-] ?\d{1,3}){0,20}"
_REPORTS = (
    "argu|demonstrat|describ|develop|find|found|introduc|note|observ|present|propos|report|show|suggest"
)
ASIDES: list[Rule] = [
    # https://example.org/a, name@example.org, example.org/a
    (re.compile(r"\b(?:https?://|ftp://|www\.|doi: ?(?=10\.))[^\s<>]*[\w/]", re.I), _GAP),
    (re.compile(rf"(?<![\w.+-])[\w.+-]{{1,64}}(?:@[\w-]+\.[\w.-]*\w|\.(?:{WEB_ENDINGS})/\S*[\w/])"), _GAP),
    # [1, 2], [^note], [Ito19]
    (
        re.compile(rf" ?\[ ?\^?{_NUMBERS} ?\]|\[(?:\^\w{{1,20}}|citation needed)\]| \[[A-Z]\w{{1,20}}\d\d\]"),
        "",
    ),
    # reefs¹², and reefs.3,4 at a sentence's end
    (re.compile(rf"(?:(?<=[a-z]{{3}})|(?<=[.,;)]))[¹²³⁰⁴-⁹]+|(?<=[a-z]{{4}}\.){_NUMBERS}(?= [A-Z]|$)"), ""),
    # (Ito and Meyer, 2019; ...)
    (re.compile(rf" ?[(\[] ?(?:e\.g\.,? |see )?{_AUTHORS} ?,? {_YEAR}\b[^()\[\]]{{0,300}}[)\]]"), ""),
    # Ito et al., and Ito (2019) showed; but not the Paris Agreement (2015)
    (re.compile(rf"\b(?:{_NAME} et al\b\.?|{_AUTHORS}(?= \( ?{_YEAR} ?\) (?:{_REPORTS})))"), _GAP),
]


def without_markup(text: str) -> Traced:
    """Its lines are left as they are. `ASIDES` may span them, and so are taken out later."""
    html_rules = _HTML if "<" in text else []
    latex_rules = _LATEX if "\\" in text or "$" in text else []
    return edited(Traced.of(text), [*html_rules, *_CHARACTERS, *_CODE_AND_LINKS, *latex_rules, *_MARKDOWN])
