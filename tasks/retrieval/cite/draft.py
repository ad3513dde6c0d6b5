"""Find the sentences of a draft, in plain text, Markdown or LaTeX, that may want a citation."""

import re
from typing import NamedTuple

from silversmith.errors import SilversmithError
from silversmith.infra.urls import redact
from silversmith.models.text.markup import PLACEHOLDER, without_markup
from silversmith.models.text.sentences import split_sentences
from silversmith.models.text.spans import Span, overlaps
from silversmith.tasks.common.readers import decoding
from silversmith.tasks.common.readers.discovery import find_files
from silversmith.tasks.retrieval.frieren.citations import without_markers

_MIN_WORDS, _MAX_SENTENCES = 5, 5000
_SUFFIXES = (".txt", ".md", ".markdown", ".tex", ".qmd", ".rmd", ".rst")
# The parts of a draft that are not its prose.
_NOT_PROSE = re.compile(
    r"""\A---\r?\n(?s:.*?)^---                                 # YAML front matter
    |\A(?s:.*?)\\begin\{document\}                             # a LaTeX preamble
    |^\ {0,3}\#{1,6}\ .*|\\(?:(?:sub)*section|chapter|title)\*?\{.*     # headings
    |^\s*\|.*                                                  # a table's rows
    """,
    re.M | re.X,
)
_REFERENCES = re.compile(
    r"(?im)^[#* ]*(?:\d+\.? )?(?:references|bibliography|works cited)[*: ]*\r?$|\\begin\{thebibliography\}"
)
_PANDOC_CITATION = re.compile(r" ?\[[^\[\]]{0,100}@[^\[\]]{1,300}\]")


class Sentence(NamedTuple):
    """A sentence without markup or citation markers, with its span in the draft and its line, from 1."""

    text: str
    span: Span
    line: int


def sentences_of(draft: str) -> list[Sentence]:
    """Return the draft's sentences of five words or more, up to its list of references."""
    body = draft[: references.start()] if (references := _REFERENCES.search(draft)) else draft
    skipped, prose = [match.span() for match in _NOT_PROSE.finditer(body)], without_markup(body)
    spans = split_sentences(prose.text)
    if len(spans) > _MAX_SENTENCES:
        raise SilversmithError(
            f"The draft has over {_MAX_SENTENCES:,} sentences. Give it a chapter at a time."
        )
    sentences = []
    for span in spans:
        text = without_markers(_PANDOC_CITATION.sub("", prose.text[slice(*span)]).replace(PLACEHOLDER, ""))
        origin = prose.origin(span)
        if len(text.split()) >= _MIN_WORDS and not any(overlaps(origin, part) for part in skipped):
            sentences.append(Sentence(text, origin, draft.count("\n", 0, origin[0]) + 1))
    return sentences


def read_draft(url: str, encoding: str | None) -> list[Sentence]:
    """Read a draft's file, and raise an error if it has no sentence."""
    file, *others = find_files([url], _SUFFIXES)
    if others:
        raise SilversmithError(f"{redact(url)} holds {len(others) + 1} drafts. Give one.")
    with decoding.open_text(file, encoding) as stream:
        sentences = sentences_of(decoding.whole_text(stream, file))
    if not sentences:
        raise SilversmithError(
            f"{file.shown} has no sentence of {_MIN_WORDS} words or more. Give a draft in prose."
        )
    return sentences
