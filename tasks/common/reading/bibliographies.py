"""What reference managers and literature databases export, as records of one shape."""

import logging
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import IO, Any

from silversmith.errors import LOG, SilversmithError
from silversmith.tasks.common.reading.fields import MAX_CHARACTERS, Field, Unusable
from silversmith.tasks.common.reading.files import File
from silversmith.tasks.common.reading.formats import Parsed, bounded_lines, too_long, whole_text
from silversmith.tasks.common.reading.kinds import TABLES
from silversmith.tasks.common.reading.latex import from_latex
from silversmith.tasks.common.reading.tables import parse_table

Parser = Callable[[IO[str], File], Parsed]

_JOINT = re.compile(r"(?=TY  - \w+$|PMID- \d+$)")
_DOI = r"10\.\d+/\S+"
_COLUMNS = ("id", "title", "abstract", "keywords", "authors", "year", "journal", "doi")
# For each of the columns, the format's names for it. The first that a record has is used.
_RIS = ("DO AN ID", "TI T1 CT BT", "AB N2", "KW", "AU A1", "PY Y1 DA", "JF JO T2 JA J2", "DO")
_MEDLINE = ("PMID", "TI BTI TT", "AB OAB", "OT", "FAU AU", "DP", "JT TA", "AID")
_WEB_OF_SCIENCE = ("UT", "TI", "AB", "DE", "AF AU", "PY", "SO", "DI")
_BIBTEX = (
    "doi @",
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
        "doi": _first_match(_DOI, texts["doi"]),
    }
    return {column: value or None for column, value in record.items()}


def _items(parts: Sequence[str], separator: str) -> list[str]:
    return [" ".join(item.split()) for part in parts for item in re.split(separator, part) if item.strip()]


def _entries(stream: IO[str], file: File, first_tag: str) -> Iterator[tuple[int, str]]:
    """Each record's line and text. The parser would lose a record whose end is not marked."""
    start, lines, size = 0, list[str](), 0
    for number, whole_line in enumerate(bounded_lines(stream, file), 1):
        # Exports that were joined end to end have a byte order mark each, and may share a line.
        for line in re.split(_JOINT, whole_line.replace("\ufeff", "").rstrip()):
            if re.match(first_tag, line):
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
    for line, text in _entries(stream, file, r" *TY\s+[-–—]"):
        # Some publishers put one space before the dash. In other files, such a line is an abstract's.
        spaces = r"[^\S\n]{2}" if "TY  " in text[:20] else r"[^\S\n]{1,2}"
        text = re.sub(rf"(?m)^ *([A-Z]\w){spaces}[-–—]", r"\1  -", f"{text}\nER  -")
        (tags,) = _tag_parser("ris", _RIS).parse(text.lstrip())
        # An ID is a number in one person's library.
        own = {"ID": [f"{file.name}:{one}" for one in tags.get("ID", ()) if one]}
        yield (
            line,
            _record(_RIS, (tags | own | {"DO": [_first_match(_DOI, " ".join(tags.get("DO", ())))]}).get),
        )


def _medline(stream: IO[str], file: File) -> Parsed:
    for line, text in _entries(stream, file, r"PMID-"):
        (tags,) = _tag_parser("medline", (*_MEDLINE, "LID")).parse(re.sub(r"\n +", " ", text) + "\nER")
        yield (
            line,
            _record(
                _MEDLINE,
                (tags | {"PMID": [tags["PMID"]], "AID": [*tags.get("AID", ()), *tags.get("LID", ())]}).get,
            ),
        )


def _web_of_science(stream: IO[str], file: File) -> Parsed:
    for line, text in _entries(stream, file, r"PT "):
        (tags,) = _tag_parser("wos", _WEB_OF_SCIENCE).parse(f"{text}\nER")
        # A line may end within a keyword, but each author has one.
        yield line, _record(_WEB_OF_SCIENCE, (tags | {"DE": [" ".join(tags.get("DE", ()))]}).get)


def _cells(row: Mapping[str, str | None], tag: str) -> list[str]:
    return [cell or "" for name, cell in row.items() if name.strip().upper() == tag]


def _web_of_science_table(stream: IO[str], file: File) -> Parsed:
    for line, row in parse_table(stream, file, (Field("PT"), Field("TI"))):
        yield line, _record(_WEB_OF_SCIENCE, partial(_cells, row)) if isinstance(row, dict) else row


def _of_entry(entry: Any, file: File, name: str) -> list[str]:
    if name == "@":
        return [f"{file.name}:{entry.key}"]
    value = next((str(field.value) for field in entry.fields if field.key.lower() == name), "")
    if name == "doi":
        return [_first_match(_DOI, value.replace("\\", ""))]
    # An "and" within braces is part of a name.
    separators = {"author": r"(?i)\sand\s(?![^{]*\})", "keywords": ";" if ";" in value else ","}
    parts = _items([value], separators[name]) if name in separators else [value]
    return list(map(from_latex, parts))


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
            entry = _resolved(block, library.strings_dict)
            try:
                yield line, _record(_BIBTEX, partial(_of_entry, entry, file))
            except Unusable as error:
                yield line, error
        elif isinstance(block, ParsingFailedBlock):
            yield line, Unusable("not a whole BibTeX entry: check its braces, quotes and commas")


def _resolved(entry: Any, strings: Mapping[str, Any]) -> Any:
    """The entry with its @strings filled in, and its values' outer braces or quotes taken off."""
    for field in entry.fields:
        value = strings[field.value].value if field.value in strings else field.value
        field.value = value[1:-1] if value.startswith(("{", '"')) else value
    return entry


def _text_in(element: Any) -> str:
    """10<sup>3</sup> is not 103."""
    inner = "".join(_text_in(child) + (child.tail or "") for child in element)
    return ("^" if element.tag == "sup" else "") + (element.text or "") + inner


def _of_article(article: Any, path: str) -> list[str]:
    found = article.findall(path)
    if path.endswith("Author"):
        return [", ".join(map(_text_in, one.xpath("CollectiveName | LastName | ForeName"))) for one in found]
    labels = (one.get("Label", "").removeprefix("UNLABELLED") for one in found)
    return [
        f"{label}: {_text_in(one)}" if label else _text_in(one)
        for label, one in zip(labels, found, strict=True)
    ]


def _pubmed_xml(stream: IO[str], file: File) -> Parsed:
    from lxml import etree

    tags = ("PubmedArticle", "PubmedBookArticle")
    parser = etree.XMLPullParser(
        tag=tags, encoding="utf-8", resolve_entities=False, no_network=True, remove_comments=True
    )
    try:
        for number, block in enumerate(iter(partial(stream.read, 2**16), "")):
            parser.feed((block if number else block.lstrip()).encode())
            for _, article in parser.read_events():
                yield article.sourceline, _record(_PUBMED, partial(_of_article, article))
                article.clear()
        parser.close()
    except etree.XMLSyntaxError as error:
        raise SilversmithError(f"{file.shown} is not whole XML: {error.msg}. Export it again.") from error


def _endnote(stream: IO[str], file: File) -> Parsed:
    raise SilversmithError(f"{file.shown} is in one of EndNote's own formats. Export it as RIS.")


_TAGS_AS_COLUMNS = r"(?i)(?:.*\n){0,5}?" + "".join(
    rf'(?=(?:.*[\t,;])?"? *{tag} *"?[\t,;\n])' for tag in ("PT", "TI", "(?:UT|AB)")
)
# What publishers and reference managers write above the first record.
_HEADING = r"(?>(?:[\w -]{1,30}[:=].*|%.*|\d+\.|.*(?:Scopus|Mendeley|JabRef|BibTeX export).*|)\n){0,15}"
_STARTS: dict[str, Parser] = {
    rf"{_HEADING}TY  ?- \w+ *\n+[A-Z]\w  ?-": _ris,
    r"PMID- *\d+ *\n": _medline,
    r"FN .*\n+VR 1|PT [A-Z] *\n[A-Z]{2} ": _web_of_science,
    _TAGS_AS_COLUMNS: _web_of_science_table,
    _HEADING + r"@\w+ *\{ *(?:[^\n,]*,\s*[\w-]+ *=|\w+ *= *[\"{])": _bibtex,
    r"(?:<[?!][^>]*>\s*)*+<PubmedArticle": _pubmed_xml,
    r"%0 .*\n%\w |(?:<[?!][^>]*>\s*)*+<xml>\s*<records>": _endnote,
}
_BY_SUFFIX: dict[str, Parser] = {".ris": _ris, ".nbib": _medline, ".ciw": _web_of_science, ".bib": _bibtex}


def _with_own_ids(parsed: Parsed, file: File) -> Parsed:
    """Records of one id are joined into one paper, but a volume of abstracts has one DOI for all."""
    titles, line = dict[str, int](), 0
    for line, record in parsed:
        if isinstance(record, dict) and record["id"]:
            title = hash(re.sub(r"\W", "", record["title"] or "").lower())
            record["id"] = record["id"] if titles.setdefault(record["id"], title) == title else None
        yield line, record
    if not line:
        LOG.warning(f"{file.shown} has no records of its format.")


def parse_bibliography(stream: IO[str], file: File, start: str) -> Parsed | None:
    """None for any other file. Databases name their exports .txt, so the content counts before the name."""
    start = re.sub(r"\r\n?", "\n", start).lstrip()
    by_content = (parser for pattern, parser in _STARTS.items() if re.match(pattern, start))
    parser = next(by_content, _BY_SUFFIX.get(file.suffix))
    if not parser or file.suffix == ".md" or (file.suffix in TABLES and parser is not _web_of_science_table):
        return None
    return _with_own_ids(parser(stream, file), file)
