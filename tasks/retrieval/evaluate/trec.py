"""Parse TREC's files of topics (queries) and of qrels (relevance judgements), which have no header."""

import re
from collections.abc import Iterator
from typing import IO, Any

from silversmith.models.text.markup import unescaped
from silversmith.tasks.common.readers.columns import Unusable
from silversmith.tasks.common.readers.decoding import bounded_lines, start_of, whole_text
from silversmith.tasks.common.readers.formats import Parsed
from silversmith.tasks.common.readers.opening import File

_TOPIC = re.compile(r"""<top(?:ic)?(?:\s[^<>]*?\bnumber=["']([^"'<>]*)["'][^<>]*|\s[^<>]*)?>""", re.I)
# Matches one field of a TREC topic, such as "<num> Number: 051", without its label "Number:". The field ends
# at the next tag, because older TREC tracks have no closing tags.
_PART = re.compile(
    r"<(num|title|query|desc|description)>\s*(?:(?:Number|Topic|Description):)?(.*?)(?=</?[a-z]+[ >]|\Z)",
    re.I | re.S,
)
_COLUMNS = {
    2: ("query_id", "paper_id"),
    3: ("query_id", "paper_id", "relevance"),
    4: ("query_id", "iteration", "paper_id", "relevance"),
}


def _topics(text: str) -> Iterator[tuple[int, Any]]:
    """Yield (line number, record) for each topic (query) in a TREC topics file.

    For a topic that lacks its number or its text, an `Unusable` error is yielded in place of the record.
    """
    openings, line, counted_to = list(_TOPIC.finditer(text)), 1, 0
    for opening, end in zip(openings, [*(later.start() for later in openings[1:]), len(text)], strict=True):
        line, counted_to = line + text.count("\n", counted_to, opening.start()), opening.start()
        found = _PART.findall(text, opening.end(), end)
        parts = {tag.lower(): " ".join(unescaped(content).split()) for tag, content in found}
        query = next(filter(None, map(parts.get, ("title", "query", "desc", "description"))), None)
        if not ((number := opening[1] or parts.get("num")) and query):
            yield line, Unusable("the topic needs a <num> and a <title>")
        else:
            # Leading zeros are removed, because qrels files write topic 051 as 51.
            yield line, {"id": re.sub(r"^0+(?=\d+$)", "", number), "text": query}


def parse_topics(stream: IO[str], file: File) -> Parsed | None:
    """Parse a file of TREC topics (queries), or return None if the file has another format.

    A topic's title is used as the query. If it has no title, its description is used.
    """
    start = start_of(stream).lstrip()
    return _topics(whole_text(stream, file)) if start.startswith("<") and _TOPIC.search(start) else None


def _cells(line: str) -> list[str]:
    """Split a line of relevance judgements at tabs, or else at spaces, or else at semicolons or commas.

    The order matters: ids may contain spaces in a tab-separated file, and commas in a space-separated file.
    """
    line = line.strip()
    by_tab = line.split("\t")
    if len(by_tab) > 2 or (len(by_tab) == 2 and len(line.split()) not in (3, 4)):
        return [cell.strip('" ') for cell in by_tab]
    cells = line.split() if len(line.split()) > 1 else line.split(";" if ";" in line else ",")
    return [cell.strip('",') for cell in cells]


def _judgements(stream: IO[str], file: File, names: tuple[str, ...]) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(bounded_lines(stream, file), 1):
        if len(cells := _cells(line)) == len(names):
            yield number, dict(zip(names, cells, strict=True))
        elif line.strip():
            yield number, Unusable(f"{len(cells)} cells, where the first line has {len(names)}")


def parse_qrels(stream: IO[str], file: File) -> Parsed | None:
    """Parse relevance judgements that have no header, or return None if the first line seems to be a header.

    The first line counts as data if its last cell has a digit. In a file of two columns, a digit in either
    cell is enough.
    """
    cells = _cells(next(iter(start_of(stream).strip().splitlines()), ""))
    has_no_header = len(cells) in _COLUMNS and re.search(
        r"\d", "".join(cells) if len(cells) == 2 else cells[-1]
    )
    return _judgements(stream, file, _COLUMNS[len(cells)]) if has_no_header else None
