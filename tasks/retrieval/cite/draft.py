"""Find the sentences of a draft, in plain text, Markdown or LaTeX, that may want a citation."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from markdown_it import MarkdownIt
from pylatexenc import latexwalker

from silversmith.errors import SilversmithError
from silversmith.infra.urls import redact
from silversmith.models.text.markup import PLACEHOLDER, without_markup
from silversmith.models.text.sentences import split_sentences
from silversmith.models.text.spans import Span
from silversmith.tasks.common.readers import decoding
from silversmith.tasks.common.readers.discovery import find_files
from silversmith.tasks.retrieval.frieren.citations import without_markers

_MIN_WORDS, _MAX_SENTENCES, _MAX_CHARACTERS = 5, 5000, 1_000_000
_SUFFIXES = (".txt", ".md", ".markdown", ".tex", ".qmd", ".rmd")
_FRONT_MATTER = re.compile(r"---\r?\n.*?\n---", re.S)
_REFERENCES = re.compile(r"(?i)[\W\d_]*(?:references|bibliography|(?:works|literature) cited)\W*(?:\{.*\})?")
# Pandoc's citations, [see @ek] and @ek, and its footnote marks.
_PANDOC_MARKER = re.compile(r" ?\[(?:[^\[\]]{0,100}@|\^)[^\[\]]{1,300}\]|(?<!\w)@\w(?:[\w:-]*\w)?")
# The parts of a LaTeX draft that are not its running prose.
_LATEX_COMMANDS = re.compile(r"(?:sub)*(?:section|paragraph)|chapter|title|author|date|footnote|thanks")
_LATEX_ENVIRONMENTS = re.compile(
    r"tab\w+|longtable|figure|lstlisting|minted|verbatim|algorithm\w*|thebiblio\w+"
)


class Sentence(NamedTuple):
    """A sentence without markup or citation markers, with its span in the draft and its line, from 1."""

    text: str
    span: Span
    line: int


def _blanked(text: str, spans: Iterable[Span]) -> str:
    """Replace some spans with spaces, which keeps every offset and line."""
    characters = list(text)
    for start, end in spans:
        characters[start:end] = re.sub(r"[^\r\n]", " ", text[start:end])
    return "".join(characters)


def _latex_asides(nodes: Iterable[Any]) -> Iterator[Span]:
    """Yield the spans of the comments, headings, footnotes, tables, listings and references."""
    for node in filter(None, nodes):
        command, environment = getattr(node, "macroname", ""), getattr(node, "environmentname", "")
        is_comment = isinstance(node, latexwalker.LatexCommentNode)
        if is_comment or _LATEX_COMMANDS.fullmatch(command) or _LATEX_ENVIRONMENTS.match(environment):
            yield node.pos, node.pos + node.len
        else:
            yield from _latex_asides(getattr(node, "nodelist", None) or ())


def _latex_prose(draft: str) -> str:
    nodes, *_ = latexwalker.LatexWalker(draft).get_latex_nodes()
    documents = [node for node in nodes if getattr(node, "environmentname", "") == "document"]
    preamble = [(0, documents[0].pos)] if documents else []
    return _blanked(draft, [*preamble, *_latex_asides(nodes)])


def _markdown_prose(draft: str, is_plain: bool) -> str:
    """Keep only the paragraphs, except those between a heading such as "References" and the next heading."""
    draft = _blanked(draft, [front.span()] if (front := _FRONT_MATTER.match(draft)) else [])
    # In plain text, an indented paragraph is not code.
    tokens = MarkdownIt().enable("table").disable(["code"] * is_plain).parse(draft)
    lines, kept, in_references = re.findall(r"[^\r\n]*(?:\r\n?|\n|$)", draft), set[int](), False
    for opening, inline in pairwise(tokens):
        is_references = bool(_REFERENCES.fullmatch(inline.content.partition("\n")[0]))
        if opening.type == "heading_open":
            in_references = is_references
        elif opening.type == "paragraph_open" and opening.map:
            in_references |= is_references and opening.level == 0
            kept.update(() if in_references else range(*opening.map))
    return "".join(line if at in kept else _blanked(line, [(0, len(line))]) for at, line in enumerate(lines))


def sentences_of(draft: str, suffix: str) -> list[Sentence]:
    """Return the sentences of five words or more in a draft's prose. `suffix` is that of the draft's file."""
    prose = without_markup(
        _latex_prose(draft) if suffix == ".tex" else _markdown_prose(draft, suffix == ".txt")
    )
    sentences = []
    for span in split_sentences(prose.text):
        text = without_markers(_PANDOC_MARKER.sub("", prose.text[slice(*span)]).replace(PLACEHOLDER, ""))
        if len(text.split()) >= _MIN_WORDS:
            origin = prose.origin(span)
            sentences.append(Sentence(text, origin, draft.count("\n", 0, origin[0]) + 1))
    return sentences


def read_draft(url: str, encoding: str | None) -> list[Sentence]:
    """Read a draft's file, and raise an error if it has no sentence, or too many."""
    file, *others = find_files([url], _SUFFIXES)
    if others:
        raise SilversmithError(f"{redact(url)} holds {len(others) + 1} drafts. Give one.")
    with decoding.open_text(file, encoding) as stream:
        draft = decoding.whole_text(stream, file)
    if len(draft) > _MAX_CHARACTERS or len(sentences := sentences_of(draft, file.suffix)) > _MAX_SENTENCES:
        raise SilversmithError(
            f"{file.shown} has over {_MAX_SENTENCES:,} sentences or {_MAX_CHARACTERS:,} characters. "
            "Give it a chapter at a time."
        )
    if not sentences:
        raise SilversmithError(f"{file.shown} has no sentence of {_MIN_WORDS} words or more. Give prose.")
    return sentences
