"""The file extensions that can be read, and how to convert the kinds of file that cannot."""

import re
from collections.abc import Collection

JSON, TABLES, PARQUET = (".json", ".jsonl", ".jsonlines", ".ndjson"), (".csv", ".tsv"), (".parquet", ".pq")
WORKBOOKS, PAGES = (".xlsx", ".xlsm", ".xls", ".ods"), (".html", ".htm", ".xhtml")
TEXTS, BIBLIOGRAPHIES = (".txt", ".text", ".md", ".story"), (".ris", ".bib", ".nbib", ".ciw", ".xml", ".atom")
PDF, WORD, ARTICLES = ".pdf", ".docx", (".nxml", ".tei", ".jats")
DOCUMENTS = (PDF, WORD, *ARTICLES)
SUFFIXES = (*JSON, *TABLES, *PARQUET, *TEXTS, *WORKBOOKS, *PAGES, *BIBLIOGRAPHIES, *DOCUMENTS, ".zip")
TREEBANKS = (".conllu", ".conllup", ".conll", ".conllx", ".tsv", ".json")
ENTITY_FILES = (*JSON, ".conll", ".tsv", ".txt", ".iob", ".iob2", ".bio", ".spacy")
# Extensions of files that often duplicate a CSV or text file of the same name. For example, `papers.xlsx`
# beside `papers.csv` probably holds the same records.
OFTEN_COPIES = (*WORKBOOKS, *PAGES, *BIBLIOGRAPHIES)

COMPRESSED = re.compile(r"\.(?:gz|gzip|zst|zstd|bz2|xz|zip)$", re.I)
ARCHIVE = re.compile(r"\.(?:bz2|xz|zip)$", re.I)
# Matches files that are never read as data: hidden files, the `_manifest` and `_rejects` files that
# Silversmith writes, macOS metadata, Office's lock files, READMEs and licences.
NOT_DATA = re.compile(
    r"(?:^|/)(?:\.|_(?:manifest|rejects)\.|__MACOSX/|~\$|(?:(?:\w+-)?readme|licen[cs]e)(?:\.\w+)?$)", re.I
)
PAGE_START = re.compile(r"(?:\s|<!--.*?-->|<\?xml.*?>)*+<(?:!doctype html|html)", re.I | re.S)
PDF_START = re.compile(rb"\s*%PDF-")
# The starts of the XML that can be read. JATS shares <article> with HTML, so its first child tells them
# apart.
ARTICLE_XML = re.compile(
    r"<article\b[^>]*>(?:\s|<[?!][^>]*>)*+<(?:front|processing-meta)\b|<(?:pmc-articleset|TEI|teiCorpus)[\s>]"
)
ATOM_XML, PUBMED_XML = re.compile(r"<feed[\s>]"), re.compile(r"<(?:!DOCTYPE\s+)?Pubmed(?:Book)?Article")

_PANDOC = "Convert it to text, for instance with `pandoc -t plain --wrap none`"
# For each kind of file that cannot be read as text: its description, and advice on how to convert it.
UNREADABLE = {
    PDF: ("a PDF", "Give a text file here"),
    WORD: ("a Word file", "End its name in .docx where documents are read, and elsewhere give a text file"),
    ".doc": ("an older Word or Office file", "Convert it, for instance with `soffice --convert-to docx`"),
    ".rtf": ("an RTF file", _PANDOC),
    ".odt": ("an OpenDocument text", _PANDOC),
    ".epub": ("an EPUB book", _PANDOC),
    ".pptx": ("a PowerPoint file", "Convert it to text, for instance with `markitdown`"),
    ".tar": ("a tar archive", "Unpack it with `tar -xf`, and give the folder"),
    ".xlsx": ("a workbook", "Save it as CSV, or end its name in .xlsx where rows are read"),
}
_MAGIC_NUMBERS = {
    ".pdf": rb"\s*%PDF-?",
    ".rtf": rb"\s*{\\rtf",
    ".doc": rb"\xd0\xcf\x11\xe0",
    ".tar": rb".{257}ustar[\0 ]",
}
_TELLTALE_MEMBERS = {
    "word/document.xml": ".docx",
    "ppt/presentation.xml": ".pptx",
    "xl/workbook.xml": ".xlsx",
    "META-INF/container.xml": ".epub",
    "content.xml": ".odt",
}


def unreadable_by_start(start: bytes) -> str | None:
    """Recognise an unsupported format by a file's first bytes. Return its extension, like ".pdf", or None."""
    return next((kind for kind, magic in _MAGIC_NUMBERS.items() if re.match(magic, start, re.S)), None)


def unreadable_by_members(names: Collection[str]) -> str | None:
    """Detect whether a zip file is really an Office document or an EPUB, given its members' `names`.

    Return that format's extension, such as ".docx", or None for an ordinary zip archive.
    """
    return next((kind for name, kind in _TELLTALE_MEMBERS.items() if name in names), None)


def conversion_advice(suffixes: Collection[str]) -> str | None:
    """Return a message that tells the user how to convert an unsupported file format, such as RTF.

    `suffixes` are the input files' extensions. The message covers one format. Return None if no extension has
    a known conversion.
    """
    found = (UNREADABLE[suffix] for suffix in UNREADABLE if suffix in suffixes and suffix not in SUFFIXES)
    return next((f"{what[0].upper()}{what[1:]} cannot be read as it is. {fix}." for what, fix in found), None)


# The name of a folder that Silversmith writes inside a search index.
INDEX_PART = r"(?:data|model|citations)-[0-9a-f]{24}"
