"""Check that the column which was taken for the text is the one that holds it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from silversmith.errors import SilversmithError
from silversmith.tasks.common.readers.fields import Field, is_kept

# A wrong column is reported after this many records, and otherwise at the end of its file.
FIRST_RECORDS = 200

# In words: a label such as "CNN", a sentence, a text that needs no second look, and a paragraph.
_LABEL, _SENTENCE, _LONG_ENOUGH, _PARAGRAPH = 4, 8, 25, 30
_TIMES_LONGER = 3
_GLANCE_WORDS, _DEEPEST, _MOST_ITEMS = 100, 4, 20
# A record with no text at all counts as this many with a short one, so a tenth of the records is enough.
_BLANK_WEIGHT = 5
# Columns that say something about a document, at any length and perhaps in whole sentences. The name's head
# decides, so "Funding Text 1" is one of them, and "Funding proposal" is not.
_METADATA = re.compile(
    r"\b(?:author|editor|contributor|affiliation|institution|address(?:es)?|correspondence|reference|ref"
    r"|bib|bibliography|citation|funding|funder|grants|sponsor|acknowledge?ment|copyright|rights|licen[cs]e"
    r"|disclaimer|conflict|coi|keyword|keyphrase|(?:sub)?title)s?"
    r"(?: (?:text|statement|notice|note|detail|info|information|list|entries|contribution|of interest)s?)*$"
)
# Beside a claim or a label, these columns say why it was given.
_REASONS = re.compile(r"(?i)explanation|rationale|reason")
# Chinese and Japanese have no spaces, and about two letters to a word. Thai and its neighbours have four.
_HAN_AND_KANA = "\u3040-\u30ff\u3400-\u9fff"
_SOUTHEAST_ASIAN = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
_WORD = re.compile(
    rf"(?:[{_HAN_AND_KANA}]{{1,2}}|[{_SOUTHEAST_ASIAN}]{{1,4}})[^\w\s]*|[^\s{_HAN_AND_KANA}{_SOUTHEAST_ASIAN}]+"
)


@lru_cache(maxsize=4096)
def _is_metadata(column: str, has_labels: bool) -> bool:
    """A nested column is metadata if any name on its path is."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column).lower()
    names = (" ".join(re.findall(r"[^\W\d_]+", name)) for name in spaced.split("."))
    is_about = any(map(_METADATA.search, names)) or (has_labels and bool(_REASONS.search(column)))
    return is_about and not re.search("abstract|summary", spaced)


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


def first_words(text: str, count: int = _GLANCE_WORDS) -> list[str]:
    start = text[: 20 * _GLANCE_WORDS]
    return (start.split(None, count) if start.isascii() else _WORD.findall(start))[:count]


def _is_prose(words: list[str]) -> bool:
    """Running text has few capitalised words and few separators, unlike lists of names or references."""
    if len(words) < _PARAGRAPH and not re.search(r"[.!?。！？؟।]\W*(?:</[\w:]+>)*$", words[-1]):
        return False
    is_in_capitals = "".join(words).isupper()
    ordinary = sum(word[0].isalpha() and (is_in_capitals or not word[0].isupper()) for word in words)
    separators = sum(word[-1] in ",;|，；、،" for word in words)
    return ordinary >= len(words) / 2 and separators <= len(words) / 4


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
        own = sum(len(first_words(text, _LONG_ENOUGH)) for _, text in own_texts)
        if own >= _LONG_ENOUGH or (self.may_lack_text and taken == "text"):
            return
        fewest = max(_SENTENCE if own < _LABEL else _PARAGRAPH, _TIMES_LONGER * own)
        used = {column for field, column in columns.items() if not is_kept(field)}
        others = (name for name in record if name not in used and not _is_metadata(name, self.may_lack_text))
        for column, text in (pair for name in others for pair in _texts(record[name], name)):
            words = first_words(text)
            if len(words) >= fewest and not _is_metadata(column, self.may_lack_text) and _is_prose(words):
                self.weights[column] += 1 if own or self.may_lack_text else _BLANK_WEIGHT
                self.columns = dict(columns)
                if (
                    self.examples.setdefault(column, opening := " ".join(text[: 20 * _GLANCE_WORDS].split()))
                    != opening
                ):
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
