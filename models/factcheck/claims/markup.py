"""Find the markup in a response: HTML tags, Markdown, citation markers, bullets and headings."""

import re
from collections.abc import Iterator
from itertools import pairwise

from silversmith.models.factcheck.claims.clauses import has_finite_verb
from silversmith.models.text.sentences import split_sentences
from silversmith.models.text.spans import Span

# Tags that end a sentence, such as <t>, <br/> and <li>. The list is separate from the one in
# `models/text/markup.py`, because a claim may mention a tag like "<table>" or "<select>" as an ordinary word.
_BREAK = re.compile(r"</?(?:[tnsp]|br|li|[uo]l|div|h[1-6]|summary|answer)(?:\s[^<>]{0,200})?\s?/?>", re.I)
_NUMBERED = r"(?:passage|source|doc(?:ument)?|context|chunk|ref)s?\ ?\#?\d"
_MARKUP = re.compile(
    rf"""^[*\#\ ]{{0,9}}(?:sources?|references?|citations?)[*:\ ]{{0,9}}(?:\s++\[\^?\d.*+)++  # a source list
      | \[\^?\d{{1,3}}(?:\ ?[,–-]\ ?\d{{1,3}}){{0,20}}\](?:\([^()\s]*\))?                   # [1], [2, 3](url)
      | \[\^\w{{1,20}}\] | 【[^【】]{{0,60}}】
      | (?:(?<=[a-z]{{3}})|(?<=[.,;)]))[¹²³⁰⁴-⁹]+                                         # but not km²
      | [(\[](?P<remark>(?:[a-z ]{{0,30}}{_NUMBERED}|(?:sources?|citation|ref)\ ?:)[^()\[\]\n]{{0,120}})[)\]]
      | (?<=\])\(https?://[^()\s]*\) | </?(?:b|i|u|em|strong|a|span|code|mark)(?:\s[^<>]{{0,200}})?>
      | \*{{2,3}} | (?<!\w)__ | __(?!\w) | `{{3}}\w*
      | ^[^\S\n]*+(?:(?:[-*+•–◦·>]|\d{{1,2}}[.)](?=[^\S\n]++\S)|[a-z]\)|step\ \d{{1,2}}[:.])  # bullets
                     (?:[^\S\n]++|$))++""",
    re.I | re.M | re.VERBOSE,
)
_ITEM = re.compile(r"\n(?=[^\S\n]*+(?:[-*+•–◦·#]+|\d{1,2}[.)])\s|\*\*)")
_LINE = re.compile(
    r"^(?P<indent>[^\S\n]*+)(?:(?P<bullet>[-*•] +)|(?P<number>\d{1,2}[.)] +))?(?P<rest>.+)", re.M
)
_BOLD = re.compile(r"\*\*[^*]{1,80}(?<![.!])\*\*:?")
_TABLE_RULE = re.compile(r"\|? ?:?-{2,}:? ?\|[-|: ]*")


def _is_heading(line: re.Match[str], following: re.Match[str]) -> bool:
    """Return whether a line is a Markdown heading, a table's header, or a bold line that acts as a heading.

    A bold list item is a heading only if it ends in a colon or the next line is indented under it.
    """
    text = line["rest"].rstrip()
    if re.match(r"#{1,6}\s", text) or _TABLE_RULE.fullmatch(following["rest"].rstrip()):
        return True
    if not _BOLD.fullmatch(text):
        return False
    if text.rstrip("*").endswith(":") or len(following["indent"]) > len(line["indent"]):
        return True
    return not (line["bullet"] or (line["number"] and following["number"]))


def headings(claim: str) -> Iterator[Span]:
    """Yield the spans of the lines that are formatted as headings."""
    return (
        line.span() for line, following in pairwise(_LINE.finditer(claim)) if _is_heading(line, following)
    )


def _blank(match: re.Match[str]) -> str:
    return " " * len(match[0])


def _blank_markup(match: re.Match[str]) -> str:
    """Replace matched markup with as many spaces.

    A citation that contains a clause, like "(passage 2 says that it sank)", asserts something and is kept.
    """
    return match[0] if match["remark"] and has_finite_verb(match["remark"]) else _blank(match)


def split_without_markup(claim: str) -> tuple[str, list[Span]]:
    """Return the claim with its markup replaced by spaces, and the spans of its sentences.

    Offsets do not change. A block tag, a heading or a list item always starts a new sentence.
    """
    cuts = {0, len(claim), *(at for heading in headings(claim) for at in heading)}
    cuts.update(match.start() for pattern in (_BREAK, _ITEM) for match in pattern.finditer(claim))
    bare = _MARKUP.sub(_blank_markup, _BREAK.sub(lambda tag: _blank(tag)[1:] + "\n", claim))
    blocks = pairwise(sorted(cuts))
    return bare, [(at + a, at + b) for at, end in blocks for a, b in split_sentences(bare[at:end])]
