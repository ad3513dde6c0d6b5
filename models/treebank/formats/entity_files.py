"""Parse and edit files of entity tags: CoNLL-2003's columns, and JSON records of `tokens` and `ner_tags`."""

import json
import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from statistics import mode
from typing import Any

from silversmith.errors import SilversmithError
from silversmith.models.text.spans import Span
from silversmith.models.treebank.formats.json_places import json_records, json_values, place_at
from silversmith.models.treebank.formats.nikl import as_unicode
from silversmith.models.treebank.formats.sentence_blocks import LINE, Line, blocks
from silversmith.models.treebank.formats.tag_schemes import OUTSIDE, TAG, recode, scheme_of
from silversmith.models.treebank.sentences import Broken, Changes, Edit, Note, Sentence, Word

_CELL, _TAB_CELL = re.compile(r"[^ ]+"), re.compile(r"[^\t ](?:[^\t]*[^\t ])?")
# A type with no prefix, and no mark of another scheme, as in "B", "B_PER" or "PER-B".
_BARE_TYPE = re.compile(r"(?!O$|[BIESLU](?:[-_ .]|$))[^\W\d].*(?<![-_][BI])")
DOCSTART = "-DOCSTART-"
_NEW_DOCUMENT = re.compile(rf"{DOCSTART}|#\s*newdoc\b")
_TAG_KEYS = ("ner_tags", "tags", "labels")
_WORD_HEADING = re.compile(r"(?i)(?:word|token|form|text)s?")
_SAMPLED_LINES = 5000


def entity_word(line: int, form: str, tag: str, place: Span, xpos: str = "_") -> Word:
    return Word(line, form, "_", "_", xpos, "_", 0, tag, place)


def document_of(record: dict[str, Any]) -> str:
    """Return the id of a JSON record's document, or "" if it names none."""
    return as_unicode(record.get("document_id", record.get("doc_id")))


def _without_spaces(tag: str) -> str:
    """Return a tag as the audit has it, in which "B-Place Name" is "B-Place_Name"."""
    return "_".join(tag.split())


def is_tag(text: str) -> bool:
    return bool(TAG.fullmatch(_without_spaces(text)))


class EntityFile:
    """The base class for files of named entities. It converts between a file's tagging scheme and BIO."""

    def __init__(self, text: str) -> None:
        self.text = text

    def raw_sentences(self) -> Iterator[Sentence | Broken]:
        """Yield the sentences with their tags as the file has them, in the file's own scheme."""
        raise NotImplementedError

    def serialize_tag(self, tag: str, word: Word) -> str:
        """Return the text that replaces a word's tag in the file."""
        return tag

    @cached_property
    def _document_starts(self) -> list[int]:
        return [
            number for number, line in enumerate(LINE.finditer(self.text), 1) if _NEW_DOCUMENT.match(line[1])
        ]

    def document_at(self, line: int) -> str:
        """Return the number of a line's document, by the -DOCSTART- or "# newdoc" lines.

        A file with only one such line has no documents, because annotation tools put one above an export of
        unrelated sentences.
        """
        return str(bisect(self._document_starts, line)) if len(self._document_starts) > 1 else ""

    @cached_property
    def _spellings(self) -> dict[str, str]:
        valid = (sentence for sentence in self.raw_sentences() if isinstance(sentence, Sentence))
        types = sorted({word.label[2:] for sentence in valid for word in sentence.words})
        return {_without_spaces(name): name for name in types}

    def as_spelled(self, tag: str) -> str:
        """Return one of the audit's tags with the spaces that its type has in the file."""
        return tag[:2] + self._spellings.get(tag[2:], tag[2:])

    @cached_property
    def scheme(self) -> str:
        """The file's tagging scheme: IOB1, BIO, BIOES or BILOU."""
        valid = (sentence for sentence in self.raw_sentences() if isinstance(sentence, Sentence))
        return scheme_of([word.label for word in sentence.words] for sentence in valid)

    def sentences(self) -> Iterator[Sentence | Broken]:
        """Yield the sentences with BIO tags, and a warning for each tag that breaks the file's scheme."""
        for sentence in self.raw_sentences():
            if isinstance(sentence, Broken):
                yield sentence
                continue
            tags = [word.label for word in sentence.words]
            notes = sentence.notes + tuple(
                Note(word.line, f"word {number} has {word.label}, where {self.scheme} would have {tag}")
                for number, (word, tag) in enumerate(
                    zip(sentence.words, recode(tags, self.scheme), strict=True), 1
                )
                if word.label != tag
            )
            bio = map(_without_spaces, recode(tags))
            words = [word._replace(label=tag) for word, tag in zip(sentence.words, bio, strict=True)]
            yield sentence._replace(words=words, notes=notes)

    def edits(self, sentence: Sentence, changes: Changes) -> Iterator[Edit]:
        """Yield the text replacements that apply corrected BIO tags, converted to the file's tagging scheme.

        The next word's tag may change too, because IOB1 uses B- only directly after an entity of the same
        type.
        """
        before = [word.label for word in sentence.words]
        after = [changes[number][1] if number in changes else tag for number, tag in enumerate(before, 1)]
        rows = zip(sentence.words, recode(before, self.scheme), recode(after, self.scheme), strict=True)
        for number, (word, old, new) in enumerate(rows, 1):
            if new != old or number in changes or number - 1 in changes:
                yield word.place, self.serialize_tag(self.as_spelled(new), word)


def _cells(line: re.Match[str]) -> list[re.Match[str]]:
    """Split a line at tabs if it has any, so that a word may contain a space, and otherwise at spaces."""
    return list((_TAB_CELL if "\t" in line[1].strip() else _CELL).finditer(line.string, *line.span(1)))


def _is_entity_column(tags: Sequence[str], last: Sequence[str]) -> bool:
    """Return whether `tags`, a file's column of BIO tags, holds named entities and not chunks such as B-NP.

    `last` is the file's last column of BIO tags, which is assumed to hold entities. `tags` qualifies if the
    two columns share an entity type, such as PER. If `last` is all "O", then `tags` qualifies by being mostly
    "O", because chunk tags would cover most words.
    """
    types, last_types = ({tag[2:] for tag in column} - {""} for column in (tags, last))
    return bool(types & last_types) if last_types else tags.count(OUTSIDE) > len(tags) / 2


def _is_numbering(cells: Sequence[str]) -> bool:
    """Return whether a column numbers the words. A few cells may not, such as a title or the range 3-4."""
    return sum(cell.removesuffix(".0").isdigit() for cell in cells) > 0.75 * len(cells)


def _has_header(rows: Sequence[Sequence[str]]) -> bool:
    """Return whether the first row names a column of words, and has no tag, with a prefix or without."""
    if not rows or not any(map(_WORD_HEADING.fullmatch, rows[0])) or any(map(is_tag, rows[0])):
        return False
    return not any(row[-1:] == rows[0][-1:] for row in rows[1:] if row != rows[0])


def _word_column(header: Sequence[str], columns: Sequence[Sequence[str]]) -> int:
    """Return the place of the words: where the header says, or else first, or second after their numbers."""
    for at, (heading, cells) in enumerate(zip(header, columns, strict=False)):
        if _WORD_HEADING.fullmatch(heading) and not _is_numbering(cells):
            return at
    return int(len(columns) > 2 and _is_numbering(columns[0]))


class EntityColumns(EntityFile):
    """A file in the style of CoNLL-2003, with a word and its tags on each line.

    The file may start with a header. If several columns hold entity tags, the first is audited, because the
    others are nested entities or a tagger's predictions.
    """

    def __init__(self, text: str) -> None:
        super().__init__(text)
        lines = (line for line in LINE.finditer(text) if line[1].strip() and line[1][0] != "#")
        sampled = list(islice(lines, _SAMPLED_LINES))
        rows = [[cell[0].strip() for cell in _cells(line)] for line in sampled]
        header = rows.pop(0) if _has_header(rows) else []
        self.header_end = sampled[0].end() if header else 0
        rows = [row for row in rows if row and row[0] != DOCSTART]
        self.width = Counter(map(len, rows)).most_common(1)[0][0] if rows else 2
        columns = list(zip(*(row for row in rows if len(row) == self.width), strict=True))
        self.form_at = _word_column(header if len(header) == self.width else [], columns)
        tag_like = [
            at
            for at, cells in enumerate(columns)
            if at > self.form_at and sum(map(is_tag, cells)) > len(cells) / 2
        ]
        # Tags without a prefix, such as PERSON, are known by the O of the other words.
        if not tag_like and self.width > 1 and columns and mode(columns[-1]) == OUTSIDE:
            tag_like = [self.width - 1]
        if rows and not tag_like:
            raise SilversmithError(
                "no column has entity tags, such as B-PER and O. Give a word and its tag on each line, "
                "or JSONL of tokens and ner_tags."
            )
        last = max(tag_like, default=1)
        self.tag_at = next((at for at in tag_like if _is_entity_column(columns[at], columns[last])), last)
        self.tags = {row[self.tag_at] for row in rows if len(row) == self.width}
        tags = [row[self.tag_at] for row in rows if len(row) > self.tag_at and row[self.tag_at] != OUTSIDE]
        self.has_prefixes = 2 * sum(bool(_BARE_TYPE.fullmatch(tag)) for tag in tags) <= len(tags)

    def _is_word(self, line: re.Match[str]) -> bool:
        """Return whether a line that begins with # is a word with its tag, rather than a comment."""
        if len(cells := _cells(line)) < self.width:
            return False
        tag = cells[self.tag_at][0].strip()
        if len(cells) > self.width:
            return self._has_spaced_type(cells)
        return is_tag(tag) or (not self.has_prefixes and (tag in self.tags or len(cells[0][0]) > 1))

    def _has_spaced_type(self, cells: list[re.Match[str]]) -> bool:
        """Return whether a line's extra cells are the rest of its type, as in "B-Place Name".

        They are not if the type is also used without them.
        """
        tag, *more = (cell[0] for cell in cells[self.width - 1 :])
        is_whole = any(f"{prefix}-{tag[2:]}" in self.tags for prefix in "BIESLU")
        is_rest = all(word.isalpha() and word != OUTSIDE for word in more)
        return self.tag_at == self.width - 1 and tag[1:2] == "-" and is_rest and not is_whole

    def _sentence(self, sent_id: str, lines: list[Line], document: str) -> Sentence | Broken:
        words = []
        for number, line in lines:
            cells = _cells(line)
            more = cells[self.width :]
            if len(cells) < self.width or (more and ("\t" in line[1] or not self._has_spaced_type(cells))):
                return Broken(number, sent_id, f"{len(cells)} columns where {self.width} are expected")
            written = self.text[cells[self.tag_at].start() : cells[-1 if more else self.tag_at].end()].strip()
            tag = f"I-{written}" if not self.has_prefixes and _BARE_TYPE.fullmatch(written) else written
            if not is_tag(tag):
                return Broken(number, sent_id, f"the tag is {tag[:20]!r}, and not O or one like B-PER")
            start, form = self.text.index(written, cells[self.tag_at].start()), cells[self.form_at][0].strip()
            xpos = cells[self.form_at + 1][0] if self.tag_at > self.form_at + 1 else "_"
            words.append(entity_word(number, form, tag, (start, start + len(written)), xpos))
        return Sentence(sent_id, words, document=document)

    def raw_sentences(self) -> Iterator[Sentence | Broken]:
        for sent_id, lines in blocks(self.text, self._is_word, DOCSTART):
            if words := [(number, line) for number, line in lines if line.end() > self.header_end]:
                yield self._sentence(sent_id, words, self.document_at(words[0][0]))

    def serialize_tag(self, tag: str, word: Word) -> str:
        if self.has_prefixes or tag == OUTSIDE:
            return tag
        if not tag.startswith("I-"):
            raise SilversmithError(
                f"line {word.line}: tags without B- and I- cannot separate two entities of one type. "
                "Undo that decision, or convert the file to BIO."
            )
        return tag[2:]


class EntityRecords(EntityFile):
    """Reads and edits entity tags in JSON Lines or a JSON array, with one record for each sentence.

    A tag may be a number, which is then an index into the list of tag names, `names`.
    """

    def __init__(self, text: str, names: Sequence[str]) -> None:
        super().__init__(text)
        self.names = list(names)

    def _name(self, tag: Any, line: int) -> str:
        """Return a tag as a string such as "B-PER". A numeric tag is an index into the `--tag-names` list."""
        if type(tag) is not int:
            return as_unicode(tag)
        if not self.names:
            raise SilversmithError(
                f"line {line}: the tags are numbers. Give their names in order, "
                "as in --tag-names O B-PER I-PER B-ORG I-ORG B-LOC I-LOC B-MISC I-MISC."
            )
        return self.names[tag] if 0 <= tag < len(self.names) else str(tag)

    def _sentence(self, line: int, start: int, record: Any, count: int) -> Sentence | Broken:
        if not isinstance(record, dict):
            return Broken(line, str(count), "it is no valid JSON object")
        sent_id = as_unicode(record.get("id", record.get("sent_id"))).strip() or str(count)
        key = next((key for key in _TAG_KEYS if key in record), _TAG_KEYS[0])
        forms, tags = record.get("tokens"), record.get(key)
        if not (isinstance(forms, list) and isinstance(tags, list) and forms):
            return Broken(line, sent_id, "it lacks a list of tokens, or one of ner_tags")
        if len(forms) != len(tags):
            return Broken(line, sent_id, f"it has {len(forms)} tokens and {len(tags)} tags")
        names = [self._name(tag, line) for tag in tags]
        if wrong := [name for name in names if not is_tag(name)]:
            return Broken(line, sent_id, f"the tag {wrong[0][:20]!r} is not O or one like B-PER")
        rows = zip(forms, names, json_values(self.text, place_at(self.text, start, [key])[0]), strict=True)
        words = [entity_word(line, as_unicode(form), name, span) for form, name, (_, span) in rows]
        return Sentence(sent_id, words, document=document_of(record))

    def raw_sentences(self) -> Iterator[Sentence | Broken]:
        return (self._sentence(*found, count) for count, found in enumerate(json_records(self.text), 1))

    def serialize_tag(self, tag: str, word: Word) -> str:
        old = self.text[slice(*word.place)]
        if old[0] == '"':
            return old if json.loads(old) == tag else json.dumps(tag, ensure_ascii=False)
        if tag not in self.names:
            raise SilversmithError(
                f"line {word.line}: {tag} has no number. Add it to the end of --tag-names."
            )
        return str(self.names.index(tag))
