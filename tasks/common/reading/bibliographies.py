"""What reference managers and literature databases export, as records of one shape."""

import csv
import logging
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import IO, Any

from silversmith.errors import SilversmithError
from silversmith.tasks.common.reading.fields import MAX_CHARACTERS, Unusable
from silversmith.tasks.common.reading.files import File
from silversmith.tasks.common.reading.formats import Parsed, bounded_lines, too_long, whole_text

Parser = Callable[[IO[str], File], Parsed]

_COLUMNS = ("id", "title", "abstract", "keywords", "authors", "year", "journal", "doi")
# For each of the columns, the format's names for it. The first that a record has is used.
_RIS = ("AN DO ID", "TI T1 CT BT", "AB N2", "KW", "AU A1", "PY Y1 DA", "JF JO T2 JA J2", "DO")
_MEDLINE = ("PMID", "TI BTI TT", "AB OAB", "OT", "FAU AU", "DP", "JT TA", "AID LID")
_WEB_OF_SCIENCE = ("UT", "TI", "AB", "DE", "AF AU", "PY", "SO", "DI")
_BIBTEX = (
    "@",
    "title",
    "abstract",
    "author_keywords keywords",
    "author",
    "year date",
    "journal journaltitle booktitle",
    "doi",
)
_PUBMED = (
    "*/PMID",
    ".//ArticleTitle .//BookTitle .//VernacularTitle",
    ".//Abstract/AbstractText .//OtherAbstract/AbstractText",
    ".//KeywordList/Keyword",
    ".//AuthorList/Author",
    ".//PubDate/Year .//PubDate/MedlineDate",
    ".//Journal/Title",
    "*/ArticleIdList/ArticleId[@IdType='doi'] .//ELocationID[@EIdType='doi']",
)
# As in pandoc, a formula's dollars touch it, and no digit follows the last. Any other is money.
_NO_MARKUP = re.compile(r"\\.|\$(?=\S)(?:[^$\\]|\\.)+(?<=\S)\$(?!\d)|([%&#$])", re.S)


def _first_match(pattern: str, text: str) -> str:
    return found[0] if (found := re.search(pattern, text)) else ""


def _record(names: Sequence[str], values_of: Callable[[str], Sequence[str] | None]) -> dict[str, Any]:
    values = {
        column: next((found for name in choices.split() if any(found := values_of(name) or ())), ())
        for column, choices in zip(_COLUMNS, names, strict=True)
    }
    texts = {column: " ".join(" ".join(parts).split()) for column, parts in values.items()}
    record: dict[str, Any] = texts | {
        "keywords": _items(values["keywords"], ";"),
        "authors": _items(values["authors"], ";"),
        "year": _first_match(r"\d{4}", texts["year"]),
        "doi": _first_match(r"10\.\d+/\S+", texts["doi"]),
    }
    return {column: value or None for column, value in record.items()}


def _items(parts: Sequence[str], separator: str) -> list[str]:
    return [" ".join(item.split()) for part in parts for item in re.split(separator, part) if item.strip()]


def _entries(stream: IO[str], file: File, first_tag: str) -> Iterator[tuple[int, str]]:
    """Each record's line and text. The parser would lose a record whose end is not marked."""
    start, lines, size = 0, list[str](), 0
    for number, line in enumerate(bounded_lines(stream, file), 1):
        # Exports that were joined end to end have a byte order mark each.
        if re.match(first_tag, line := line.lstrip("\ufeff").rstrip()):
            if lines:
                yield start, "\n".join(lines)
            start, lines, size = number, [], 0
        if (size := size + len(line)) > MAX_CHARACTERS:
            raise too_long(file, f"the record at line {start or 1}")
        lines += [line] if start and line else []
    if lines:
        yield start, "\n".join(lines)


@cache
def _tag_parser(kind: str, names: Sequence[str]) -> Any:
    """rispy's parser of this kind, which gives each of the tags as a list of lines."""
    import rispy

    class MedlineParser(rispy.RisParser):
        START_TAG = "PMID"

        def parse_line(self, line: str) -> tuple[str, str]:
            return line[:4].strip(), line[5:].strip()

    parser = {"ris": rispy.RisParser, "wos": rispy.WokParser, "medline": MedlineParser}[kind]
    tags = [parser.START_TAG, *" ".join(names).split()]
    mapping = dict(zip(tags, tags, strict=True))
    return parser(mapping=mapping, list_tags=tags, delimiter_tags_mapping={}, skip_unknown_tags=True)


def _ris(stream: IO[str], file: File) -> Parsed:
    for line, text in _entries(stream, file, r"TY +-"):
        # Some publishers put one space before the dash.
        (tags,) = _tag_parser("ris", _RIS).parse(re.sub(r"(?m)^([A-Z]\w) -", r"\1  -", f"{text}\nER  -"))
        yield line, _record(_RIS, tags.get)


def _medline(stream: IO[str], file: File) -> Parsed:
    for line, text in _entries(stream, file, r"PMID-"):
        (tags,) = _tag_parser("medline", _MEDLINE).parse(re.sub(r"\n +", " ", text) + "\nER")
        yield line, _record(_MEDLINE, (tags | {"PMID": [tags["PMID"]]}).get)


def _web_of_science(stream: IO[str], file: File) -> Parsed:
    for line, text in _entries(stream, file, r"PT "):
        (tags,) = _tag_parser("wos", _WEB_OF_SCIENCE).parse(f"{text}\nER")
        # A line may end within a keyword, but each author has one.
        yield line, _record(_WEB_OF_SCIENCE, (tags | {"DE": [" ".join(tags.get("DE", ()))]}).get)


def _cell(cells: Mapping[str, str], name: str) -> list[str]:
    return [cells.get(name) or ""]


def _web_of_science_table(stream: IO[str], file: File) -> Parsed:
    """It has no quoting, so a quote is text. A spreadsheet that saves it again quotes those cells."""
    csv.field_size_limit(MAX_CHARACTERS)
    rows = csv.DictReader(bounded_lines(stream, file), delimiter="\t", quoting=csv.QUOTE_NONE)
    for row in rows:
        cells = {name: _unquoted(cell) for name, cell in row.items() if name and cell}
        if cells and cells.get("TI") != "TI":
            yield rows.line_num, _record(_WEB_OF_SCIENCE, partial(_cell, cells))


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if re.fullmatch(r'"(?:[^"]|"")*+"', cell) else cell


def _from_latex(value: str) -> str:
    """Databases leave a per cent sign unescaped, which LaTeX would take for the start of a comment."""
    from pylatexenc.latex2text import LatexNodes2Text

    if not re.search(r"[\\{}$~]|--|``", value):
        return value
    return LatexNodes2Text().latex_to_text(_NO_MARKUP.sub(lambda one: "\\" * bool(one[1]) + one[0], value))


def _of_entry(entry: Any, name: str) -> list[str]:
    value = next((str(field.value) for field in entry.fields if field.key.lower() == name), "")
    if name in ("@", "doi"):
        return [entry.key if name == "@" else value.replace("\\", "")]
    separators = {"author": r"\sand\s", "keywords": ";" if ";" in value else ","}
    parts = _items([value], separators[name]) if name in separators else [value]
    return list(map(_from_latex, parts))


def _bibtex(stream: IO[str], file: File) -> Parsed:
    import bibtexparser
    from bibtexparser.model import Entry, ParsingFailedBlock

    # What they log is either a reject below, or a macro that they read as its text.
    for name in ("bibtexparser", "pylatexenc"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    library = bibtexparser.parse_string(re.sub(r"\r\n?", "\n", whole_text(stream, file)), parse_stack=[])
    # An entry that repeats a key, or one of its own fields, is whole all the same.
    for block in (getattr(one, "ignore_error_block", None) or one for one in library.blocks):
        line = (block.start_line or 0) + 1
        if isinstance(block, Entry):
            yield line, _record(_BIBTEX, partial(_of_entry, _resolved(block, library.strings_dict)))
        elif isinstance(block, ParsingFailedBlock):
            yield line, Unusable("not a whole BibTeX entry: check its braces, quotes and commas")


def _resolved(entry: Any, strings: Mapping[str, Any]) -> Any:
    """The entry with its @strings filled in, and its values' outer braces or quotes taken off."""
    for field in entry.fields:
        value = strings[field.value].value if field.value in strings else field.value
        field.value = value[1:-1] if value.startswith(("{", '"')) else value
    return entry


def _of_article(article: Any, path: str) -> list[str]:
    if path.endswith("Author"):
        names = (
            [one.findtext(part) for part in ("CollectiveName", "LastName", "ForeName")]
            for one in article.iterfind(path)
        )
        return [", ".join(filter(None, parts)) for parts in names]
    return [
        (f"{label}: " if (label := one.get("Label")) else "") + "".join(one.itertext())
        for one in article.iterfind(path)
    ]


def _pubmed_xml(stream: IO[str], file: File) -> Parsed:
    from lxml import etree

    tags = ("PubmedArticle", "PubmedBookArticle")
    parser = etree.XMLPullParser(tag=tags, encoding="utf-8", resolve_entities=False, no_network=True)
    try:
        for number, block in enumerate(iter(partial(stream.read, 2**16), "")):
            parser.feed((block if number else block.lstrip()).encode())
            for _, article in parser.read_events():
                yield article.sourceline, _record(_PUBMED, partial(_of_article, article))
                article.clear()
        parser.close()
    except etree.XMLSyntaxError as error:
        raise SilversmithError(f"{file.shown} is not whole XML: {error.msg}. Export it again.") from error


# How each format starts. RIS may follow a publisher's few lines, and BibTeX comments or Scopus's heading.
_STARTS: dict[str, Parser] = {
    r"(?:.{0,200}\n){0,12}?TY  ?- \w+ *\n+[A-Z]\w  ?-": _ris,
    r"PMID- *\d+ *\n": _medline,
    r"FN .*\n+VR 1|PT [A-Z] *\n[A-Z]{2} ": _web_of_science,
    r"(?=.*\bTI\t)(?=.*\b(?:UT|AB)\b)PT\t": _web_of_science_table,
    r"(?:%.*\n|Scopus\nEXPORT DATE.*\n|\n)*+@\w+ *\{ *(?:[^\s,]*,\s*[\w-]+ *=|\w+ *= *[\"{])": _bibtex,
    r"(?:<[?!][^>]*>\s*)*+<PubmedArticleSet": _pubmed_xml,
}
_BY_SUFFIX: dict[str, Parser] = {".ris": _ris, ".nbib": _medline, ".ciw": _web_of_science, ".bib": _bibtex}


def _with_own_ids(parsed: Parsed) -> Parsed:
    """Records of one id are joined into one paper, but a volume of abstracts has one DOI for all."""
    titles: dict[str, int] = {}
    for line, record in parsed:
        if isinstance(record, dict) and record["id"]:
            title = hash(record["title"])
            record["id"] = record["id"] if titles.setdefault(record["id"], title) == title else None
        yield line, record


def parse_bibliography(stream: IO[str], file: File, start: str) -> Parsed | None:
    """None for any other file. Databases name their exports .txt, so the content counts before the name."""
    start = re.sub(r"\r\n?", "\n", start).lstrip()
    by_content = (parser for pattern, parser in _STARTS.items() if re.match(pattern, start))
    parser = next(by_content, _BY_SUFFIX.get(file.suffix))
    return _with_own_ids(parser(stream, file)) if parser and file.suffix != ".md" else None
