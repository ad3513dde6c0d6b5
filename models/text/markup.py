"""Strip HTML, JATS (the XML of journal articles), LaTeX and Markdown from a text.

The function `plain` prepares a paper for a search index, and removes only the markup that publishers use. The
function `without_markup` also handles web pages, Markdown and LaTeX source, and keeps each character's
offset.

Both use regular expressions and not a parser. A parser gives no offsets, and mistakes text such as
"List<String>" or "$5 or $7" for markup. Every pattern takes linear time, even on markup that never closes.
"""

import html
import re
import unicodedata
from itertools import groupby, islice

from silversmith.models.text.offsets import Rule, TracedText

# Marks a hyphen that stood at the end of a line, and is inserted by the function `plain`. Such a hyphen may
# belong to the word ("low-cost"), or may only have split the word across lines ("tur-bine").
DOUBTFUL_HYPHEN = "\u2010"
# The symbol that replaces a formula or a web address. It fills the gap so that the sentence stays grammatical
# for the tagger, and it never becomes part of a phrase.
PLACEHOLDER = "§"
_BREAK = "\n\n"

# Patterns for the tags of HTML and JATS (the XML of journal articles). They match only known tags, so that
# text such as List<String> is kept. The `_PAPER` patterns are for research papers and match fewer tags,
# because a paper may use <s> or <label> as ordinary text.
_QUOTED_ATTRIBUTES = r"""(?:\s+[\w:-]+=(?:"[^"<>]*"|'[^'<>]*'))*\s*/?>"""
_ANY_ATTRIBUTES = r"(?:\s+[\w:-]+\s?=[^<>]{0,2000}+)?\s*/?>"
_PAPER_INLINE_TAG = re.compile(
    r"</?(?:(?:jats:)?(?:a|b|i|u|em|strong|su[bp]|inf|sc|scp|span|bold|italic|underline|monospace|tex|math"
    rf"|ext-link|inline-formula|tex-math)|mml:\w+){_QUOTED_ATTRIBUTES}",
    re.I,
)
_PAPER_BLOCK_TAG = re.compile(
    rf"</?(?:p|br|div|li|[uo]l|h[1-6]|sec|title|abstract\w*|jats:[\w-]+){_QUOTED_ATTRIBUTES}", re.I
)
# A tag that may stand inside a sentence, such as <b> or <a href=x>.
INLINE_TAG = re.compile(
    rf"{_PAPER_INLINE_TAG.pattern}"
    rf"|</?(?:a|span|code|mark|small|abbr|cite|font|tt|q|s|del|ins|kbd|var|time|label){_ANY_ATTRIBUTES}",
    re.I,
)
# A tag that ends a sentence, such as <p> or <td>.
BLOCK_TAG = re.compile(
    rf"{_PAPER_BLOCK_TAG.pattern}"
    "|</?(?:p|div|li|html|head|body|main|article|section|header|footer|nav|aside|blockquote|pre|figure"
    "|figcaption|hr|caption|table|thead|tbody|tr|td|th|dl|dt|dd|img|meta|link|input|button|form|select"
    rf"|option|iframe|center|details|summary){_ANY_ATTRIBUTES}",
    re.I,
)
_ENTITY = re.compile(r"&(?:[A-Za-z]{2,8}|#\d{2,6}|#x[\dA-Fa-f]{2,5});")

# Maps the name of a Greek letter, as LaTeX spells it, to the letter: "alpha" to "α".
GREEK = {
    unicodedata.name(chr(code)).rpartition(" ")[2].lower().replace("lamda", "lambda"): chr(code)
    for code in range(ord("α"), ord("ω") + 1)
}
_GREEK_COMMAND = re.compile(rf"\\(?:var)?({'|'.join(GREEK)})(?![a-z])", re.I)
_COMBINING_MARKS = dict(
    zip("\"'`^~=.cvuH", "\u0308\u0301\u0300\u0302\u0303\u0304\u0307\u0327\u030c\u0306\u030b", strict=True)
)
_ACCENT_COMMAND = re.compile(r"""(\{)?\\(["'`^~=.]|[cvuH](?=\{))(\{)?\\?([A-Za-z])(?(3)\})(?(1)\})""")
_STYLE_COMMAND = re.compile(
    r"\\(?:text(?:it|bf|tt|sc|rm|su(?:b|per)script)?|emph|math(?:rm|bf|it|cal|bb))\{([^{}]*)\}"
)
# Matches a short LaTeX formula such as $x$ or $x^2$. A formula of several characters must contain _, ^, a
# backslash or a Greek letter, so that the prices in "$5 or $7" do not match.
_SHORT_FORMULA = re.compile(r"\$(\w|(?=[^$]{0,80}[_^\\α-ω])[^\s$](?:[^$]{0,80}[^\s$])?)\$")

# Matches a hyphen at the end of a line, with the line break. It does not match before "and", "or" or "to",
# since the hyphen in "pre-\nand post-war" does not split a word.
LINE_END_HYPHEN = re.compile(r"[-‐](?<=\w.)[^\S\n]*\r?\n\s*(?!(?:and|or|to)\b)(?=\w)")
_SOFT_HYPHEN = re.compile(r"\u00ad\s*")
# The most combining marks (accents) to keep on one letter. Unicode normalisation takes quadratic time in
# their number. The Unicode standard suggests the same limit.
_MAX_MARKS = 30
# Matches more than `_MAX_MARKS` non-Latin characters in a row. Only such a stretch can pile too many
# combining marks (accents) on one letter. The character class is written twice for speed: a pattern that
# starts with a plain class lets the regex engine skip quickly over Latin text.
_LONG_NON_LATIN_RUN = re.compile(rf"[^\x00-\u02ff][^\x00-\u02ff]{{{_MAX_MARKS},}}")


def _entity_character(entity: re.Match[str]) -> str:
    return html.unescape(entity[0])


def _accented_letter(command: re.Match[str]) -> str:
    return unicodedata.normalize("NFC", command[4] + _COMBINING_MARKS[command[2]])


def _greek_letter(command: re.Match[str]) -> str:
    return GREEK[command[1].lower()]


def _is_combining_mark(character: str) -> bool:
    return unicodedata.combining(unicodedata.normalize("NFKD", character)[0]) > 0


def _limit_marks(run: re.Match[str]) -> str:
    groups = groupby(run[0], _is_combining_mark)
    return "".join("".join(islice(group, _MAX_MARKS if are_marks else None)) for are_marks, group in groups)


def unescaped(text: str) -> str:
    """Replace HTML entities with their characters, and keep at most 30 combining marks on a letter."""
    text = _ENTITY.sub(_entity_character, text) if "&" in text else text
    return text if text.isascii() else _LONG_NON_LATIN_RUN.sub(_limit_marks, text)


def plain(text: str) -> str:
    """Strip HTML, JATS XML and LaTeX from a paper's text, and return the text as one line.

    A formula keeps its letters, so "$CO_2$" becomes "CO2". A hyphen at a line's end becomes
    `DOUBTFUL_HYPHEN`.

    Do not change this function's output: existing search indexes hold ids and hashes that depend on it.
    """
    text = unescaped(text)
    # Most texts have no markup. Looking for "<" first is far quicker than running the regular expressions.
    if "<" in text:
        text = _PAPER_BLOCK_TAG.sub(" ", _PAPER_INLINE_TAG.sub("", text))
    if "\\" in text or "$" in text:
        text = _STYLE_COMMAND.sub(r"\1", _ACCENT_COMMAND.sub(_accented_letter, text))
        text = _GREEK_COMMAND.sub(_greek_letter, text)
        text = _SHORT_FORMULA.sub(lambda formula: re.sub(r"[_^{}]", "", formula[1]), text)
    if "\u00ad" in text:
        text = _SOFT_HYPHEN.sub("", text)
    if "\n" in text:
        text = LINE_END_HYPHEN.sub(DOUBTFUL_HYPHEN, text)
    # Collapse white space. `isprintable` is false for tabs, newlines and all other white space except " ", so
    # a printable text without double spaces can skip the slower split and join.
    return text.strip() if text.isprintable() and "  " not in text else " ".join(text.split())


def _formula_replacement(formula: re.Match[str]) -> str:
    """Return the text that replaces a $...$ match, which is normally `PLACEHOLDER`.

    There are two exceptions. A match that looks like ordinary words between two dollar signs is left as it
    is, and the single letter in "$k$-NN" is kept to give "k-NN".
    """
    inside = formula[0].strip("$")
    if re.search(r" [a-z]{3,} ", inside) and not re.search(r"[\\^_=]", inside):
        return formula[0]
    return inside if len(inside) == 1 and formula.string.startswith("-", formula.end()) else PLACEHOLDER


# The (pattern, replacement) rules that `without_markup` applies. Within each list, they run in order.
_HTML: list[Rule] = [
    # Remove HTML comments, and declarations such as <!doctype html>.
    (re.compile(r"<!--(?:(?!<!--).)*?-->|<[!?](?:doctype|xml)[^<>]*>", re.I | re.S), " "),
    (re.compile(r"<(script|style|svg)\b[^<>]*>(?:(?!<\1).)*?</\1>", re.I | re.S), _BREAK),
    # Remove a footnote number, as in reefs<sup>12</sup>, but keep the exponent in km<sup>2</sup>.
    (re.compile(r"(?:(?<=[a-z]{3})|(?<=[.,;]))<sup\b[^<>]*>(?:<[^<>]*>|[\d,–\[\] -]){1,60}?</sup>"), ""),
    (INLINE_TAG, ""),
    (BLOCK_TAG, _BREAK),
]
_CHARACTERS: list[Rule] = [
    (_ENTITY, _entity_character),
    # Remove invisible characters and ANSI colour codes.
    (re.compile(rf"{_SOFT_HYPHEN.pattern}|[\x00\u200b\u2060\ufeff]|\x1b\[[\d;]*m"), ""),
]

_LINK_TARGET = r"\((?:[^()\s]|\([^()\s]*\)){0,500}(?: \"[^\"\n]*\")?\)"
_CODE_AND_LINKS: list[Rule] = [
    # Replace a fenced Markdown code block with a paragraph break.
    (re.compile(r"^ {0,3}(```|~~~)(?:(?!\1).)*\1", re.M | re.S), _BREAK),
    # Replace Markdown images, ![alt](url), and link definitions, [label]: url, with a paragraph break.
    (re.compile(rf"!\[[^\[\]]*\]{_LINK_TARGET}|^\[[^\[\]\n]+\]: \S+.*", re.M), _BREAK),
    # Reduce a Markdown link, [some words](url), to its words. Remove it entirely if its text is only a
    # number, as in [1](url).
    (re.compile(rf"\[\^?\d+\]{_LINK_TARGET}|\[(?=[^\[\]]{{1,300}}\]{_LINK_TARGET})|\]{_LINK_TARGET}"), ""),
]
_MARKDOWN: list[Rule] = [
    # Turn the line break after a Markdown heading into a paragraph break.
    (re.compile(r"^ {0,3}#{1,6} .*(?P<cut>\n)", re.M), _BREAK),
    # Replace a heading's #, a list item's bullet or number, and a horizontal rule with a paragraph break.
    (re.compile(r"^[^\S\n]*+(?:#{1,6}|[-*+•◦·]|\d{1,2}[.)])[^\S\n]+|^[-=|: ]{3,}\r?$", re.M), _BREAK),
    # Remove the Markdown symbols of > quotations, `code`, ~~deletions~~ and *emphasis*. The star in a name
    # such as A* is kept.
    (re.compile(r"^(?:> ?)+|~~|`|(?<![\w*])[*_]{1,3}(?=[^\s\d])", re.M), ""),
    (re.compile(r"(?<=[^\s*])(?:\*{2,3}|(?<!\b[A-Z])\*|_{1,3})(?![\w*])"), ""),
]

_ARGUMENTS = r"\*?(?:\[[^\[\]]{0,100}\]){0,2}\{[^{}]*\}"
_DISPLAYS = "equation|align|eqnarray|gather|verbatim"
_LATEX: list[Rule] = [
    # Replace LaTeX's display formulas and \( inline formulas \) with a placeholder. The search for a
    # formula's end stops where the next formula opens. That keeps the time linear when many formulas are
    # never closed.
    (
        re.compile(
            rf"\\begin\{{({_DISPLAYS})\*?\}}(?:(?!\\begin\{{\1\*?\}}).){{0,5000}}?\\end\{{\1\*?\}}", re.S
        ),
        PLACEHOLDER,
    ),
    (re.compile(r"\$\$[^$]{1,2000}\$\$"), PLACEHOLDER),
    (
        re.compile(r"(?<!\\)\\\[(?:(?!(?<!\\)\\\[).){1,2000}?\\\]|\\\((?:(?!\\\().){1,500}?\\\)", re.S),
        PLACEHOLDER,
    ),
    (_ACCENT_COMMAND, _accented_letter),
    (_GREEK_COMMAND, _greek_letter),
    (re.compile(r"(?<!\\)\$(?=\S)[^$]{1,300}(?<=[^\s\\])\$(?!\d)"), _formula_replacement),
    # Remove LaTeX commands such as \cite{key} together with their first argument.
    (re.compile(rf"[~ ]?\\(?:\w{{0,9}}cite\w*|label|footnote){_ARGUMENTS}"), ""),
    (re.compile(rf"\\(?:href|\w{{0,4}}color\w*|[hv]space){_ARGUMENTS}"), ""),
    (re.compile(rf"~?\\(?:\w{{0,5}}ref|url){_ARGUMENTS}"), f" {PLACEHOLDER}"),
    (re.compile(rf"\\(?:begin|end|documentclass|usepackage|include\w*|input|biblio\w+){_ARGUMENTS}"), _BREAK),
    # Put a paragraph break in place of a LaTeX heading's closing brace, \item, a forced line break, and a %
    # comment.
    (re.compile(r"\\(?:(?:sub)*section|chapter|paragraph|title|caption)\*?\{[^{}]*(?P<cut>\})"), _BREAK),
    (re.compile(r"\\item\b|\\\\(?=\s)|^%.*", re.M), _BREAK),
    # Any other command is removed with its braces, and the text of its argument stays.
    (re.compile(r"\\[A-Za-z]+\*?|\\(?=[%&#_$])|(?<=\S)\}|\{(?=\S)"), ""),
    (re.compile(r"(?<=\S)~|\\[ ,;]"), " "),
]


def without_markup(text: str) -> TracedText:
    """Strip HTML, LaTeX and Markdown, and trace each remaining character to its offset in `text`.

    Line breaks stay. A heading, a list item or a tag such as <p> adds a blank line. A formula becomes the
    placeholder "§".
    """
    html_rules = _HTML if "<" in text else []
    latex_rules = _LATEX if "\\" in text or "$" in text else []
    return TracedText.of(text).edited([*html_rules, *_CHARACTERS, *_CODE_AND_LINKS, *latex_rules, *_MARKDOWN])
