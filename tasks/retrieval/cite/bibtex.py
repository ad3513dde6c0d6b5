"""Add the suggested papers to a BibTeX file, which keeps all that it has."""

import re
from collections.abc import Iterable, Mapping
from itertools import count
from typing import Any
from unicodedata import normalize
from urllib.parse import quote

import bibtexparser
from bibtexparser.model import Block, Entry, Field
from pylatexenc.latexencode import UnicodeToLatexEncoder

from silversmith.infra import storage
from silversmith.infra.urls import absolute
from silversmith.models.retrieval.search.hits import Hit
from silversmith.models.retrieval.text.doi import normal_doi
from silversmith.models.text.function_words import FUNCTION_WORDS
from silversmith.models.text.markup import plain
from silversmith.tasks.common.readers import columns, decoding
from silversmith.tasks.common.readers.discovery import find_files
from silversmith.tasks.retrieval.data.paper_ids import alphanumerics, doi_of

# The columns of a paper's record that give each field of its entry, in order of priority.
_COLUMNS = {
    "author": ("authors", "author_full_names", "author_string", "au"),
    "year": ("publication_year", "pub_year", "py", "date", "published"),
    "journal": ("journal_name", "publication_title", "source_title", "container_title"),
    "booktitle": ("venue",),
    "volume": (),
    "number": ("issue",),
    "pages": (),
    "publisher": (),
    "url": (),
}
_LATEX = UnicodeToLatexEncoder(unknown_char_policy="keep", unknown_char_warning=False)
_ADDRESS_CHARACTERS = "/:?#[]@!$&'()*+,;=%<>"


def _value(fields: Mapping[str, Any], name: str) -> Any:
    column = columns.Field(name, tuple((alias,) for alias in _COLUMNS[name]))
    return next((fields[found] for found in column.matches(list(fields)) if fields[found]), None)


def _name(author: Any) -> str:
    """Return an author's name, which S2ORC and CSL give in parts."""
    if not isinstance(author, dict):
        return str(author).strip()
    family = author.get("last") or author.get("family") or author.get("name") or ""
    given = [author.get("first") or author.get("given"), *(author.get("middle") or [])]
    return ", ".join(filter(None, (family, " ".join(filter(None, given)))))


def _authors(value: Any) -> list[str]:
    if isinstance(value, str):
        names = re.split(r";| and ", value)
        # "Ek A, Ode B" lists two authors, and "Ek, Anna" one.
        parts = value.split(",")
        value = parts if len(names) == 1 and all(len(part.split()) > 1 for part in parts) else names
    return list(filter(None, map(_name, value if isinstance(value, list) else [value])))


def _fields(hit: Hit) -> dict[str, str]:
    """Return the fields of a hit's entry, as LaTeX. The title is in braces, so that its capitals are kept."""
    values = {name: value for name in _COLUMNS if (value := _value(hit.fields, name))}
    values["author"] = " and ".join(_authors(values.get("author", [])))
    values["year"] = "".join(re.findall(r"\b\d{4}\b", str(values.get("year")))[:1])
    addresses = {"doi": doi_of(hit.fields) or normal_doi(hit.id), "url": values.pop("url", None)}
    scalars = {name: value for name, value in values.items() if value and not isinstance(value, dict | list)}
    return {
        "title": f"{{{_LATEX.unicode_to_latex(hit.title)}}}",
        **{name: _LATEX.unicode_to_latex(plain(str(value))) for name, value in scalars.items()},
        **{name: quote(str(value), _ADDRESS_CHARACTERS) for name, value in addresses.items() if value},
    }


def _key(hit: Hit, year: str, taken: set[str]) -> str:
    """Return a key such as "ek2019tidal" that is not yet `taken`."""
    first_author = "".join(_authors(_value(hit.fields, "author") or [])[:1]).partition(",")[0]
    surname = [word for word in first_author.split() if not word.isupper()][-1:]
    word = [word for word in re.findall(r"\w+", hit.title.lower()) if word not in FUNCTION_WORDS][:1]
    key = re.sub(r"[^a-z0-9]", "", normalize("NFKD", "".join([*surname, year, *word])).lower()) or "paper"
    return next(
        free for number in count(1) if (free := f"{key}-{number}" if number > 1 else key) not in taken
    )


def _identities(fields: Mapping[str, str]) -> list[str]:
    """Return the DOI and the title with its year, by which a file's entry is recognised."""
    title = alphanumerics(plain(fields.get("title", "")))
    return list(
        filter(None, (normal_doi(fields.get("doi", "")), title and f"{title} {fields.get('year', '')}"))
    )


def _stored_text(url: str) -> str:
    if not storage.exists(absolute(url)):
        return ""
    (file,) = find_files([url], (".bib",))
    with decoding.open_text(file) as stream:
        return decoding.whole_text(stream, file)


def add_entries(url: str, hits: Iterable[Hit]) -> dict[str, str]:
    """Append an entry for each paper that the file lacks, and return each paper's key by its id."""
    stored = _stored_text(url)
    entries = bibtexparser.parse_string(stored).entries
    taken, keys, new = {entry.key.lower() for entry in entries}, dict[str, str](), list[Block]()
    known = {
        identity: entry.key
        for entry in entries
        for identity in _identities({field.key.lower(): str(field.value) for field in entry.fields})
    }
    for hit in {hit.id: hit for hit in hits}.values():
        fields = _fields(hit)
        if not (key := next(filter(None, map(known.get, _identities(fields))), None)):
            taken.add(key := _key(hit, fields.get("year", ""), taken))
            kind = "article" if "journal" in fields else "inproceedings" if "booktitle" in fields else "misc"
            new.append(Entry(kind, key, [Field(*pair) for pair in fields.items()]))
        keys[hit.id] = key
    if new:
        separator = "\n\n" * bool(stored.strip())
        storage.write_bytes(
            url, (stored + separator + bibtexparser.write_string(bibtexparser.Library(new))).encode()
        )
    return keys
