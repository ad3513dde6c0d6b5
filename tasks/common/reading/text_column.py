"""Check that the column which was taken for the text is the one that holds it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from silversmith.errors import SilversmithError
from silversmith.tasks.common.reading.fields import Field, is_kept

# A wrong column is reported after this many records, and otherwise at the end of its file.
FIRST_RECORDS = 200

# In words: a label such as "CNN", a sentence, a text that needs no second look, and a paragraph.
_LABEL, _SENTENCE, _LONG_ENOUGH, _PARAGRAPH = 4, 8, 25, 30
_TIMES_LONGER = 3
_GLANCE_WORDS, _DEEPEST, _MOST_ITEMS = 100, 4, 20
# A record with no text at all counts as this many with a short one, so a tenth of the records is enough.
_BLANK_WEIGHT = 5
# Columns that say something about a document, at any length and perhaps in whole sentences.
_METADATA = re.compile(
    r"\b(?:author|editor|contributor|affiliation|institution|address|correspond|reference|ref\b|bib|cit[ae]"
    r"|fund|grant|sponsor|acknowledg|copyright|rights|licen[cs]|disclaimer|conflict|coi\b|keyword|keyphrase"
    r"|(?:sub)?title|journal|venue|conference|publisher|explanation|rationale|reason)"
)


@lru_cache(maxsize=4096)
def _is_metadata(column: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", column).lower()
    return bool(_METADATA.search(words)) and not re.search("abstract|summary", words)


def _texts(value: Any, column: str, depth: int = 0) -> Iterator[tuple[str, str]]:
    """The texts within a value, each after its column's name. A nested name has dots."""
    if isinstance(value, str):
        yield column, value
    elif isinstance(value, dict) and depth < _DEEPEST:
        for name, inner in value.items():
            yield from _texts(inner, f"{column}.{name}", depth + 1)
    elif isinstance(value, list) and depth < _DEEPEST:
        items = defaultdict[str, list[str]](list)
        for item in value[:_MOST_ITEMS]:
            for name, text in _texts(item, column, depth + 1):
                items[name].append(text)
        yield from ((name, "; ".join(texts)) for name, texts in items.items())


def _first_words(text: str) -> list[str]:
    return text[: 20 * _GLANCE_WORDS].split()[:_GLANCE_WORDS]


def _is_prose(words: list[str]) -> bool:
    """Running text has mostly lower-case words and few separators, unlike lists of names or references."""
    if len(words) < _PARAGRAPH and not re.search(r"[.!?]\W*(?:</[\w:]+>)*$", words[-1]):
        return False
    lower_case = sum(word[0].islower() for word in words)
    separators = sum(word[-1] in ",;|" for word in words)
    return lower_case >= len(words) / 2 and separators <= len(words) / 4


class TextColumnCheck:
    """Watches a file's records, and refuses the file if their long text lies in a column that nobody reads.

    A record counts against a column if its own text is blank or short, and that column has much longer prose.
    `may_lack_text` is for records with claims or labels, in which a blank or short text is ordinary.
    """

    def __init__(self, place: str, text: Field, may_lack_text: bool) -> None:
        self.place, self.text, self.may_lack_text = place, text, may_lack_text
        self.records, self.columns = 0, dict[str, str]()
        self.weights, self.examples = Counter[str](), dict[str, str]()
        # A sentence that every record repeats is a notice, and not their text.
        self.varied = set[str]()

    def add(self, record: Mapping[str, Any], columns: Mapping[str, str]) -> None:
        """`columns` has the column of each field."""
        self.records += 1
        self._weigh(record, columns)
        if self.records == FIRST_RECORDS:
            self.conclude()

    def _weigh(self, record: Mapping[str, Any], columns: Mapping[str, str]) -> None:
        taken = columns.get("text")
        own_texts = _texts(record.get(taken), taken) if taken else ()
        own = sum(len(text.split(None, _LONG_ENOUGH)) for _, text in own_texts)
        if own >= _LONG_ENOUGH or (self.may_lack_text and taken == "text"):
            return
        fewest = max(_SENTENCE if own < _LABEL else _PARAGRAPH, _TIMES_LONGER * own)
        used = {column for field, column in columns.items() if not is_kept(field)}
        others = (name for name in record if name not in used and not _is_metadata(name))
        for column, text in (pair for name in others for pair in _texts(record[name], name)):
            words = _first_words(text)
            if len(words) >= fewest and not _is_metadata(column) and _is_prose(words):
                self.weights[column] += 1 if own or self.may_lack_text else _BLANK_WEIGHT
                self.columns = dict(columns)
                if self.examples.setdefault(column, opening := " ".join(words)) != opening:
                    self.varied.add(column)

    def conclude(self) -> None:
        for column, weight in self.weights.most_common():
            if 2 * weight > self.records and (column in self.varied or self.records == 1):
                raise SilversmithError(self._message(column))

    def _message(self, column: str) -> str:
        flag, taken = self.text.flag, self.columns.get("text")
        problem = f"{taken!r}, which is short or blank, is taken for the text" if taken else "it is not read"
        if not flag:
            fix = "Call that column 'text', and no other."
        elif "." in column:
            fix = f"Give it a column of its own at the top of each record, and name that with {flag}."
        else:
            fix = f"Give {flag} {column!r}."
        if flag and (short := taken or self.columns.get("title")):
            fix += f" If {short!r} is all that you want, give {flag} {short!r}."
        opening = self.examples[column][:40]
        return (
            f"{self.place}: the long text lies in the column {column!r} ({opening!r}…), but {problem}. {fix}"
        )
