"""Parse and edit files of entity tags: CoNLL-2003's columns, and JSON records of `tokens` and `ner_tags`."""

import json
import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

from silversmith.errors import SilversmithError
from silversmith.models.text.spans import Span
from silversmith.models.treebank.formats.nikl import as_unicode
from silversmith.models.treebank.formats.sentence_blocks import LINE, Line, blocks
from silversmith.models.treebank.formats.tag_schemes import OUTSIDE, TAG, recode, scheme_of
from silversmith.models.treebank.sentences import Broken, Changes, Edit, Note, Sentence, Word

_CELL, _TAB_CELL = re.compile(r"[^ ]+"), re.compile(r"[^\t ](?:[^\t]*[^\t ])?")
_GAP = re.compile(r"[\s,:\ufeff]*")
_DOCUMENT = "-DOCSTART-"
_NEW_DOCUMENT = re.compile(rf"{_DOCUMENT}|#\s*newdoc\b")
_TAG_KEYS = ("ner_tags", "tags", "labels")
_SAMPLED_LINES = 5000


def _word(line: int, form: str, tag: str, place: Span, xpos: str = "_") -> Word:
    return Word(line, form, "_", "_", xpos, "_", 0, tag, place)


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
            notes = tuple(
                Note(word.line, f"word {number} has {word.label}, where {self.scheme} would have {tag}")
                for number, (word, tag) in enumerate(
                    zip(sentence.words, recode(tags, self.scheme), strict=True), 1
                )
                if word.label != tag
            )
            words = [word._replace(label=tag) for word, tag in zip(sentence.words, recode(tags), strict=True)]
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
                yield word.place, self.serialize_tag(new, word)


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


class EntityColumns(EntityFile):
    """A file in the style of CoNLL-2003, with a word and its tags on each line.

    The word is in the first column, or in the second after a number. If several columns hold entity tags, the
    first is audited, because the others are nested entities or a tagger's predictions.
    """

    def __init__(self, text: str) -> None:
        super().__init__(text)
        lines = (line for line in LINE.finditer(text) if line[1].strip() and line[1][0] != "#")
        rows = [[cell[0].strip() for cell in _cells(line)] for line in islice(lines, _SAMPLED_LINES)]
        rows = [row for row in rows if row and row[0] != _DOCUMENT]
        self.width = Counter(map(len, rows)).most_common(1)[0][0] if rows else 2
        columns = list(zip(*(row for row in rows if len(row) == self.width), strict=True))
        self.form_at = int(self.width > 2 and all(map(str.isdigit, columns[0])))
        tag_like = [
            at
            for at, cells in enumerate(columns)
            if at > self.form_at and sum(bool(TAG.fullmatch(cell)) for cell in cells) > len(cells) / 2
        ]
        if rows and not tag_like:
            raise SilversmithError(
                "no column has entity tags, such as B-PER and O. Give a word and its tag on each line, "
                "or JSONL of tokens and ner_tags."
            )
        last = max(tag_like, default=1)
        self.tag_at = next((at for at in tag_like if _is_entity_column(columns[at], columns[last])), last)

    def _is_word(self, line: re.Match[str]) -> bool:
        """Return whether a line that begins with # is a word with its tag, rather than a comment."""
        cells = _cells(line)
        return len(cells) == self.width and bool(TAG.fullmatch(cells[self.tag_at][0].strip()))

    def _sentence(self, sent_id: str, lines: list[Line], document: str) -> Sentence | Broken:
        words = []
        for number, line in lines:
            if len(cells := _cells(line)) != self.width:
                return Broken(number, sent_id, f"{len(cells)} columns where {self.width} are expected")
            tag, form = cells[self.tag_at][0].strip(), cells[self.form_at][0].strip()
            if not TAG.fullmatch(tag):
                return Broken(number, sent_id, f"the tag is {tag[:20]!r}, and not O or one like B-PER")
            start = self.text.index(tag, cells[self.tag_at].start())
            xpos = cells[self.form_at + 1][0] if self.tag_at > self.form_at + 1 else "_"
            words.append(_word(number, form, tag, (start, start + len(tag)), xpos))
        return Sentence(sent_id, words, document=document)

    def raw_sentences(self) -> Iterator[Sentence | Broken]:
        numbered = enumerate(LINE.finditer(self.text), 1)
        starts = [number for number, line in numbered if _NEW_DOCUMENT.match(line[1])]
        for sent_id, lines in blocks(self.text, self._is_word, _DOCUMENT):
            # Number the documents by their -DOCSTART- or "# newdoc" lines. A file with only one such line is
            # treated as having no documents, because annotation tools put one above an export of unrelated
            # sentences.
            document = str(bisect(starts, lines[0][0])) if len(starts) > 1 else ""
            yield self._sentence(sent_id, lines, document)


def _json_values(text: str, opening: int) -> Iterator[tuple[Any, Span]]:
    """Yield each value of a JSON array or object in `text`, with the value's character span.

    `opening` is the index of the opening bracket. The JSON must be valid. For an object, keys and values
    alternate.
    """
    decoder, end = json.JSONDecoder(), opening + 1
    while text[start := _GAP.match(text, end).end()] not in "]}":  # type: ignore[union-attr]
        value, end = decoder.raw_decode(text, start)
        yield value, (start, end)


class EntityRecords(EntityFile):
    """Reads and edits entity tags in JSON Lines or a JSON array, with one record for each sentence.

    A tag may be a number, which is then an index into the list of tag names, `names`.
    """

    def __init__(self, text: str, names: Sequence[str]) -> None:
        super().__init__(text)
        self.names = list(names)

    def _records(self) -> Iterator[tuple[int, int, Any]]:
        """Yield (line number, character offset, parsed JSON) for each record.

        For a line that is not valid JSON, the exception takes the place of the parsed value.
        """
        if self.text.lstrip()[:1] != "[":
            for number, line in enumerate(LINE.finditer(self.text), 1):
                if line[1].strip():
                    yield number, self.text.find("{", line.start()), _json_or_error(line[1])
            return
        if isinstance(error := _json_or_error(self.text), Exception):
            raise SilversmithError(f"not valid JSON ({error}). Mend it there.")
        number, counted = 1, 0
        for record, (start, _) in _json_values(self.text, self.text.index("[")):
            number, counted = number + self.text.count("\n", counted, start), start
            yield number, start, record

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
        if wrong := [name for name in names if not TAG.fullmatch(name)]:
            return Broken(line, sent_id, f"the tag {wrong[0][:20]!r} is not O or one like B-PER")
        members = list(_json_values(self.text, start))
        openings = {name: span[0] for (name, _), (_, span) in zip(members[::2], members[1::2], strict=True)}
        rows = zip(forms, names, _json_values(self.text, openings[key]), strict=True)
        words = [_word(line, as_unicode(form), name, span) for form, name, (_, span) in rows]
        return Sentence(sent_id, words, document=as_unicode(record.get("document_id", record.get("doc_id"))))

    def raw_sentences(self) -> Iterator[Sentence | Broken]:
        return (self._sentence(*found, count) for count, found in enumerate(self._records(), 1))

    def serialize_tag(self, tag: str, word: Word) -> str:
        old = self.text[slice(*word.place)]
        if old[0] == '"':
            return old if json.loads(old) == tag else json.dumps(tag, ensure_ascii=False)
        if tag not in self.names:
            raise SilversmithError(
                f"line {word.line}: {tag} has no number. Add it to the end of --tag-names."
            )
        return str(self.names.index(tag))


def _json_or_error(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        return error
