"""The ids of papers that have none, and whether two records with one id are the same paper."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import pairwise, product
from typing import Any, NamedTuple

from silversmith.errors import SilversmithError
from silversmith.infra.engine import Row
from silversmith.infra.engine.hashing import fingerprint
from silversmith.models.retrieval.text.analysers import SCIENTIFIC, analyser_named
from silversmith.models.retrieval.text.doi import normal_doi
from silversmith.models.text.markup import plain
from silversmith.tasks.common.readers.fields import OTHERS, PLACE, Field
from silversmith.tasks.common.readers.files import File
from silversmith.tasks.common.readers.text_column import first_words

# A regular expression for the ids that are made here: a DOI, or a digest of the content.
MADE_ID = r"^(?:10\.\d[\d.]*/\S+|paper-[0-9a-f]{16})$"

_DOI = Field("doi", (("item_doi", "article_doi", "doi_url", "doi_link", "di"),))
# These tell one "Editorial" from another.
_CREDITS = (
    Field("authors", (("author", "author_string", "au"),)),
    Field("year", (("publication_year", "pub_year", "py"),)),
)
# A corrected text keeps half of the earlier one. Chunks may overlap as much, so a copy must keep more.
_SAME_TITLE, _SAME_TEXT, _COPIED_TEXT = 0.9, 0.5, 0.8
_TITLE_CHARACTERS = 300
# Different papers may share a text of fewer words, such as "Letter to the editor".
_TELLING_WORDS = 10
_PLACEHOLDER_WORDS = 15
# A note in brackets, a missing value, or a sentence which says that there is no abstract.
_PLACEHOLDER = re.compile(
    r"(?is)\s*\[[^]]*\]\W*$|\W*(?:n\W?a|nan|none|null)?\W*$"
    r"|(?=.*\b(?:abstract|summary)\b).*\b(?:no|not|without|unavailable)\b"
)
_NUMERAL = re.compile(r"\d+|\b(?:[ivx]+|[b-z])\b")


@lru_cache(maxsize=256)
def _column(field: Field, columns: tuple[str, ...]) -> str | None:
    return next(iter(field.matches(columns)), None)


def _value(field: Field, record: Mapping[str, Any]) -> str:
    column = _column(field, tuple(record))
    return str(record[column] or "") if column else ""


def letters(text: str) -> str:
    """The text without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", text).casefold()


def doi_of(record: Mapping[str, Any]) -> str | None:
    return normal_doi(_value(_DOI, record))


def credits_of(record: Mapping[str, Any]) -> list[str]:
    """The authors and the year, each blank if the record lacks it."""
    return [letters(_value(field, record)) for field in _CREDITS]


def _content_id(title: str, text: str, record: Mapping[str, Any], *more: str) -> str:
    """An id that stays the same when the file is renamed or sorted, or a count of citations changes."""
    parts = [" ".join(part.split()).casefold() for part in (title, text)]
    return f"paper-{fingerprint(*parts, *credits_of(record), *more)[:16]}"


def is_made_id(name: str) -> bool:
    return re.match(MADE_ID, name) is not None


def paper_ids(file: File) -> Callable[[Row, Mapping[str, Any]], str]:
    """A function that gives each record of the file its id: its own, else its DOI, else its content's."""
    first_with_id: dict[str, int] = {}

    def id_of(values: Row, record: Mapping[str, Any]) -> str:
        own, doi = values["id"], doi_of(record)
        # A bibliography's reader puts the file's name before a key, which means nothing in another export.
        if own and not own.startswith(f"{file.name}:"):
            return own
        if doi:
            return doi
        title, text = values["title"] or "", values["text"] or ""
        made = _content_id(title, text, record)
        others = values.get(OTHERS.name) or ""
        # Rows of one file with the same text may still differ in a column that a filter asks for.
        is_first = first_with_id.setdefault(made, hash(others)) == hash(others)
        return made if is_first else _content_id(title, text, record, others)

    return id_of


class PaperText(NamedTuple):
    title: str
    text: str


def real_text(text: str) -> str:
    """The text, or nothing for a placeholder such as Scopus's "[No abstract available]"."""
    is_short = len(text) < 10 * _PLACEHOLDER_WORDS and len(first_words(text)) < _PLACEHOLDER_WORDS
    return "" if is_short and _PLACEHOLDER.match(text) else text


def titles_agree(first: str, second: str) -> bool:
    """Titles agree but for markup, a misprint or a subtitle."""
    shorter, longer = sorted((plain(title)[:_TITLE_CHARACTERS] for title in (first, second)), key=len)
    main_title = re.split(r"[:.?(\[]| [-–—] ", longer)[0]
    if letters(shorter) in (letters(longer), letters(main_title)):
        return True
    # "Part 1" and "Part 2" are no misprints of each other, nor are "type I" and "type II".
    if _NUMERAL.findall(shorter.casefold()) != _NUMERAL.findall(longer.casefold()):
        return False
    return SequenceMatcher(None, letters(shorter), letters(longer), autojunk=False).ratio() >= _SAME_TITLE


def _shingles(text: str) -> set[tuple[str, ...]]:
    stems = analyser_named(SCIENTIFIC).phrase(text).split() or [text]
    return {*zip(stems), *pairwise(stems)}


def _texts_agree(first: str, second: str, share: float = _SAME_TEXT) -> bool:
    """Texts agree if the longer has this share of the shorter one's stems and pairs of stems."""
    if first == second:
        return True
    shorter, longer = sorted(map(_shingles, (first, second)), key=len)
    return len(shorter & longer) >= share * len(shorter)


def are_different_papers(first: PaperText, second: PaperText) -> bool:
    """Whether the texts of two records are unrelated, or else their titles are, where the texts tell little.

    A corrected record keeps much of its text. Like titles prove nothing, since many papers are "Editorial".
    """
    texts = real_text(first.text), real_text(second.text)
    if all(texts) and not _texts_agree(*texts):
        return True
    if all(len(first_words(text)) >= _TELLING_WORDS for text in texts):
        return False
    if first.title and second.title and titles_agree(first.title, second.title):
        return False
    # A title may also have been cut short.
    words = (re.findall(r"\w+", wording.title.casefold()) for wording in (first, second))
    return any(own != other for own, other in zip(*words, strict=False))


def opening(wording: PaperText) -> str:
    """A few words by which a message names a paper. Two papers may have the same title."""
    return repr(" ".join(": ".join(part[:60] for part in wording if part).split()))


def _cannot_join(key: str, first: PaperText, second: PaperText) -> bool:
    """Joining keeps one text. Under a made id both can be kept, so there the other must be a copy of it."""
    if is_made_id(key) and first.text and second.text:
        return not _texts_agree(first.text, second.text, _COPIED_TEXT) or are_different_papers(first, second)
    return are_different_papers(first, second)


def _originals(texts: Iterable[str]) -> dict[str, str]:
    """For each text, the longer one of which it is a copy, or else itself.

    Each is compared only with the likeliest, because a book may have thousands of chunks.
    """
    originals, holders = dict[str, str](), dict[tuple[str, ...], str]()
    for text in sorted(set(texts), key=lambda own: (-len(own), own)):
        shingles = _shingles(text)
        shared = Counter(holders[shingle] for shingle in shingles if shingle in holders)
        likeliest = max(shared, key=lambda other: (shared[other], other), default=text)
        originals[text] = likeliest if _texts_agree(likeliest, text, _COPIED_TEXT) else text
        if originals[text] == text:
            holders |= dict.fromkeys(shingles, text)
    return originals


def _by_text(key: str, parts: list[Row], text_column: str) -> dict[str, list[Row]]:
    """Group the records of one title by their texts. A record with no text belongs to each group."""
    texts = [real_text(part[text_column] or "") for part in parts]
    originals, groups = _originals(filter(None, texts)), defaultdict[str, list[Row]](list)
    for text, part in zip(texts, parts, strict=True):
        groups[originals.get(text, "")].append(part)
    textless = groups.pop("", [])
    if len(groups) < 2:
        return {key: _without_placeholders(parts, text_column)}
    return {
        derived_id(key, text): _without_placeholders([*own, *textless], text_column)
        for text, own in sorted(groups.items())
    }


def _without_placeholders(parts: list[Row], text_column: str) -> list[Row]:
    """A placeholder must not be chosen over the text that another record of its paper has."""
    cleared = [part | {text_column: real_text(part[text_column] or "")} for part in parts]
    return cleared if any(part[text_column] for part in cleared) else parts


def separate_papers(key: str, parts: list[Row], text_column: str) -> dict[str, list[Row]]:
    """Group the records that share the id `key` into papers, by the id that each paper gets.

    They are usually parts of one paper. A volume of abstracts has one DOI for all, as do a paper's sections,
    and then each is known by its content. Different papers with one of the user's own ids are refused.
    """
    if len(parts) == 1:
        return {key: parts}
    wordings = [PaperText(part["title"] or "", real_text(part[text_column] or "")) for part in parts]
    # What a parser made of a PDF is too noisy to compare.
    places = {own: part[PLACE.name] for own, part in zip(wordings, parts, strict=True) if not part["parsed"]}
    if not (clash := _clash(key, sorted(places))):
        return {key: _without_placeholders(parts, text_column)}
    if not is_made_id(key):
        both = " and ".join(f"{opening(wording)} ({places[wording]})" for wording in clash)
        raise SilversmithError(
            f"The id {key!r} is given to two different papers or texts: {both}. Give each its own id, "
            "name another column with --id-field, or take the ids out, so that DOIs or the content give them."
        )
    by_title = defaultdict[str, list[Row]](list)
    for wording, part in zip(wordings, parts, strict=True):
        by_title[derived_id(key, wording.title or wording.text)].append(part)
    papers = (_by_text(name, own_parts, text_column) for name, own_parts in sorted(by_title.items()))
    return {name: own_parts for some in papers for name, own_parts in some.items()}


def derived_id(shared_id: str, wording: str) -> str:
    """The id of one of several papers: by its title under a shared DOI, and then by its text if need be."""
    return f"paper-{fingerprint(shared_id, letters(wording))[:16]}"


def _clash(key: str, wordings: Sequence[PaperText]) -> tuple[PaperText, PaperText] | None:
    """Two that are not one paper. Each is compared with the longest title's record and the longest text's."""
    if len(wordings) < 2:
        return None
    fullest = max(wordings, key=lambda own: len(own.title)), max(wordings, key=lambda own: len(own.text))
    pairs = product(dict.fromkeys(fullest), wordings)
    return next((pair for pair in pairs if _cannot_join(key, *pair)), None)
