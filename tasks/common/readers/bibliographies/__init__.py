"""Tell which reference manager or literature database exported a file, and read it as records."""

import re
from collections.abc import Callable
from typing import IO

from silversmith.errors import LOG, SilversmithError
from silversmith.tasks.common.readers.bibliographies.bibtex import OPENING, parse_bibtex
from silversmith.tasks.common.readers.bibliographies.pubmed import parse_pubmed_xml
from silversmith.tasks.common.readers.bibliographies.ris_medline import (
    parse_medline,
    parse_ris,
    parse_web_of_science,
    parse_web_of_science_table,
)
from silversmith.tasks.common.readers.file_types import TABLES
from silversmith.tasks.common.readers.files import File
from silversmith.tasks.common.readers.formats.parsers import Parsed

Parser = Callable[[IO[str], File], Parsed]


def _endnote(stream: IO[str], file: File) -> Parsed:
    raise SilversmithError(f"{file.shown} is in one of EndNote's own formats. Export it as RIS.")


_TAGS_AS_COLUMNS = r"(?i)(?:.*\n){0,5}?" + "".join(
    rf'(?=(?:.*[\t,;])?"? *{tag} *"?[\t,;\n])' for tag in ("PT", "TI", "(?:UT|AB)")
)
# What publishers and reference managers write above the first record.
_HEADING = (
    r"(?>(?:[\w -]{1,30}[:=].*|%.*|\d+\.|Record #\d.*|.*(?:Scopus|Mendeley|JabRef|BibTeX export).*|)\n){0,15}"
)
_STARTS: dict[str, Parser] = {
    rf"{_HEADING}TY  ?- \w+ *\n+[A-Z]\w  ?-": parse_ris,
    r"PMID- *\d+ *\n": parse_medline,
    r"FN .*\n+VR 1|PT [A-Z] *\n[A-Z]{2} ": parse_web_of_science,
    _TAGS_AS_COLUMNS: parse_web_of_science_table,
    rf"(?:%.*\n|\n)*+{_HEADING}(?:{OPENING})": parse_bibtex,
    r"(?:<[?!][^>]*>\s*)*?<(?:!DOCTYPE\s+)?Pubmed(?:Book)?Article": parse_pubmed_xml,
    r"%0 .*\n%\w |(?:<[?!][^>]*>\s*)*+<xml>\s*<records>": _endnote,
}
_BY_SUFFIX: dict[str, Parser] = {
    ".ris": parse_ris,
    ".nbib": parse_medline,
    ".ciw": parse_web_of_science,
    ".bib": parse_bibtex,
}


def _with_own_ids(parsed: Parsed, file: File) -> Parsed:
    """Records of one id are joined into one paper, but a volume of abstracts has one DOI for all."""
    titles, line = dict[str, int](), 0
    for line, record in parsed:
        if isinstance(record, dict) and record["id"]:
            title = hash(re.sub(r"\W", "", record["title"] or "").lower())
            if record["id"] == record["doi"]:
                record["id"] = record["id"].lower()
            record["id"] = record["id"] if titles.setdefault(record["id"], title) == title else None
        yield line, record
    if not line:
        LOG.warning(f"{file.shown} has no records of its format.")


def parse_bibliography(stream: IO[str], file: File, start: str) -> Parsed | None:
    """None for any other file. Databases name their exports .txt, so the content counts before the name."""
    start = re.sub(r"\r\n?", "\n", start).lstrip()
    by_content = (parser for pattern, parser in _STARTS.items() if re.match(pattern, start))
    parser = next(by_content, _BY_SUFFIX.get(file.suffix))
    if (
        not parser
        or file.suffix == ".md"
        or (file.suffix in TABLES and parser is not parse_web_of_science_table)
    ):
        return None
    return _with_own_ids(parser(stream, file), file)
