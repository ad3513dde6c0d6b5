"""Parse a response as Markdown, into the blocks of plain text that a reader would see."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.token import Token

from silversmith.models.factcheck.evidence.structured_data import parse_json
from silversmith.models.text.offsets import TracedText
from silversmith.models.text.spans import Span, trim

# Three kinds of block are switched off, since in a response they are nearly always plain text: indented code,
# a line above "---" as a heading, and "[1]: text" as the target of a link. Without `text_join`, an escape
# such as "\*" keeps its original spelling, by which it is found in the response.
_PARSER = (
    MarkdownIt("commonmark", {"html": False})
    .enable("table")
    .disable(["code", "lheading", "reference", "text_join", "image"])
)
# The tags of reasoning models. Some chat templates put the opening tag in the prompt, so it may be missing.
_REASONING = re.compile(r"<(/?)(?:think|thinking|thought|reasoning|scratchpad)>", re.I)
_TAG = re.compile(r"<(?P<closes>/?)(?P<name>[a-z][\w-]{0,30})(?:\s[^<>]{0,200}?)?(?P<void>/?)>", re.I)
_INLINE_TAGS = frozenset("a b code em i mark span strong sub sup td th u".split())
# Tags that need no closing tag. The summariser PEGASUS writes <n> for a line break.
_BREAK_TAGS = frozenset("br hr li n p".split())
# Citation markers, such as [1], [2, 3](url), [^note], 【4:0†source】, and the ² of "held.²" but not of "km²".
_MARKER = re.compile(
    r"""\[\^?\d{1,3}(?:\ ?[,–-]\ ?\d{1,3}){0,20}\](?:\([^()\s]{0,500}\))? | \[\^\w{1,20}\] | 【[^【】]{0,60}】
      | (?:(?<=[a-z]{3})|(?<=[.,;)]))[¹²³⁰⁴-⁹]+""",
    re.VERBOSE,
)
_OTHER_BULLET = re.compile(r"^[^\S\n]*+(?P<cut>[•–◦·]|[a-z]\)|[Ss]tep \d{1,2}[:.])(?= )", re.M)
_NUMBERED = re.compile(r"^[^\S\n]*+(?P<number>\d++)(?P<cut>[.)])(?=(?P<text>[^\S\n]++\S)|\s|$)", re.M)
_LINE_END = re.compile(r"\r\n?|\n")


@dataclass(frozen=True)
class Block:
    """A part of a response that is judged apart from the others.

    Attributes:
        kind: "prose", "heading", "row" of a table, or "json".
        parts: The text without its markup, traced to the response. A row has a part for each cell, and any
            other block has one part.
        depth: The number of lists that the block is in.
        header: The names of a row's columns.
    """

    kind: Literal["prose", "heading", "row", "json"]
    parts: tuple[TracedText, ...]
    depth: int = 0
    header: tuple[str, ...] = ()


def _without_reasoning(response: TracedText) -> TracedText:
    """Remove the blocks in which a model thinks aloud, unless they are unclosed or are all that it says."""
    edits, start = list[tuple[Span, str]](), 0
    for tag in _REASONING.finditer(response.text):
        if not tag[1]:
            start = tag.start()
        elif not edits or edits[-1][0][1] <= start:
            edits.append(((start, tag.end()), "\n\n"))
    answer = response.replaced(edits)
    return answer if answer.text.strip() else response


def _without_tags(response: TracedText) -> TracedText:
    """Remove HTML and XML tags. One that is never closed is a word, as in "the <select> element"."""
    known = _BREAK_TAGS | {tag["name"].lower() for tag in _TAG.finditer(response.text) if tag["closes"]}

    def replacement(tag: re.Match[str]) -> str:
        if (name := tag["name"].lower()) not in known and not tag["void"]:
            return tag[0]
        is_in_row = response.text.startswith("|", response.text.rfind("\n", 0, tag.start()) + 1)
        return " " if name in _INLINE_TAGS or is_in_row else "\n\n"

    return response.sub(_TAG, replacement)


def _with_numbers_escaped(response: TracedText) -> TracedText:
    """Keep the parser from taking an answer such as "1901." or "7. It is long" for a list's number."""
    numbers = {match["number"] for match in _NUMBERED.finditer(response.text)}

    def replacement(match: re.Match[str]) -> str:
        is_listed = match["text"] and len(match["number"]) < 3 and (len(numbers) > 1 or numbers == {"1"})
        return match["cut"] if is_listed else f"\\{match['cut']}"

    return response.sub(_NUMBERED, replacement)


def _plain(inline: Token, raw: TracedText, at: int) -> tuple[TracedText, int]:
    """Return the text of a paragraph or a cell without its markup, and the offset in `raw` where it ends.

    The parser gives no offsets within a line, so each piece of text is searched for, from offset `at` on.
    """
    pieces = []
    for child in inline.children or ():
        text = "\n" if child.type.endswith("break") else child.content
        written = child.markup if child.type == "text_special" else text
        if child.type == "link_close" and raw.text.startswith("](", at):
            at = max(raw.text.find(")", at), at)
        # Code may differ from its spelling in the response, so it is searched for word by word.
        for word in re.findall(r"\S+|\s", written) if child.type == "code_inline" else [written]:
            if word and (start := raw.text.find(word, at)) >= 0:
                at = start + len(word)
                piece = raw.cut((start, at))
                pieces.append(piece.rewritten(text) if child.type == "text_special" else piece)
    return TracedText.joined(pieces), at


def _is_bold(inline: Token) -> bool:
    """Return whether a line is wholly in bold and is no sentence, as a line that serves as a heading is."""
    children = [child for child in inline.children or () if child.type != "text" or child.content.strip(": ")]
    is_bold = [child.type for child in children] == ["strong_open", "text", "strong_close"]
    return is_bold and not children[1].content.endswith((".", "!"))


def _lines(inline: Token) -> list[Token]:
    """Split off a paragraph's first line if that is bold, and otherwise leave the paragraph whole."""
    children = inline.children or []
    end = next((at for at, child in enumerate(children) if child.type.endswith("break")), 0)
    first, rest = inline.copy(children=children[:end]), inline.copy(children=children[end + 1 :])
    return [first, rest] if end and _is_bold(first) else [inline]


def _blocks(response: TracedText) -> Iterator[Block]:
    starts = [0, *(end.end() for end in _LINE_END.finditer(response.text)), len(response.text)]
    tokens, header, cells, at = _PARSER.parse(response.text), tuple[str, ...](), list[TracedText](), 0
    depths = accumulate(token.nesting * token.type.startswith("list_item") for token in tokens)
    for number, (token, depth) in enumerate(zip(tokens, depths, strict=True)):
        opened = tokens[number - 1].type
        if token.map and token.type in ("tr_open", "paragraph_open", "heading_open"):
            at = starts[token.map[0]]
        if token.map and token.type == "fence":
            first, lines = token.map[0] + 1, len(re.findall(r"[^\n]*\n|[^\n]+", token.content))
            code = response.cut((starts[first], starts[first + lines]))
            yield Block("prose" if parse_json(code.text) is None else "json", (code,), depth)
        elif token.type == "inline" and opened in ("th_open", "td_open"):
            cell, at = _plain(token, response, at)
            cells.append(cell)
        elif token.type == "tr_close":
            if header:
                yield Block("row", tuple(cells), depth, header)
            header, cells = header or tuple(cell.text for cell in cells), []
        elif token.type == "table_close":
            header = ()
        elif token.type == "inline":
            for line in _lines(token):
                text, at = _plain(line, response, at)
                is_heading = opened == "heading_open" or (
                    _is_bold(line) and (not depth or tokens[number + 2].type.endswith("list_open"))
                )
                yield Block("heading" if is_heading else "prose", (text,), depth)


def read_blocks(response: str) -> list[Block]:
    """Split a response into its paragraphs, headings, list items, table rows and JSON.

    Reasoning in <think> tags, other tags, citation markers and Markdown's own marks are left out.
    """
    text = _without_reasoning(TracedText.of(response))
    if parse_json(text.text) is not None:
        return [Block("json", (text.cut(trim(text.text, (0, len(text.text)))),))]
    return list(_blocks(_with_numbers_escaped(_without_tags(text)).sub(_OTHER_BULLET, "-")))


def without_markers(text: TracedText) -> TracedText:
    """Remove citation markers such as "[1]" from prose."""
    return text.sub(_MARKER, " ")
