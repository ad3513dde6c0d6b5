"""Parse and edit entity tags that have no column of their own: in CoNLL-U's MISC, and in `word|tag` lines."""

import re
from collections import Counter
from collections.abc import Iterator

from silversmith.models.treebank.formats.entity_files import DOCSTART, EntityFile, entity_word, is_tag
from silversmith.models.treebank.formats.sentence_blocks import LINE, Line, blocks
from silversmith.models.treebank.formats.tag_schemes import OUTSIDE
from silversmith.models.treebank.sentences import NONE, Broken, Sentence, Word

_SAMPLED_CHARACTERS = 1_000_000
_CONLLU_COLUMNS = 10
_MISC = re.compile(r"(?<![^\r\n])\d+(?:\t[^\t\r\n]*){8}\t([^\t\r\n]*)(?![^\r\n])")
_TAG_IN_MISC = re.compile(r"(?:^|\|)(\w+)=[BIESLU]-")
# These come before others that may have such tags, such as Chunk.
_ENTITY_KEYS = ("ner", "ne", "entity", "name", "ner_tag")
_TAGGED_WORD = re.compile(r"\S+\|(?:O|[BIESLU]-[^\s|]+)")


def misc_key(text: str) -> str | None:
    """Return the attribute of a CoNLL-U file's MISC that has entity tags, such as "NER", if one has."""
    keys = Counter(
        key for cell in _MISC.findall(text, 0, _SAMPLED_CHARACTERS) for key in _TAG_IN_MISC.findall(cell)
    )
    return max(keys, key=lambda key: (key.lower() in _ENTITY_KEYS, keys[key]), default=None)


def has_tagged_words(text: str) -> bool:
    words = text[:_SAMPLED_CHARACTERS].split(maxsplit=1000)[:1000]
    return 2 * sum(bool(_TAGGED_WORD.fullmatch(word)) for word in words) > len(words)


class MiscTags(EntityFile):
    """A CoNLL-U file with a tag under `key` in each word's MISC. A word that lacks one is in no entity."""

    def __init__(self, text: str, key: str) -> None:
        super().__init__(text)
        self.key, self._attribute = key, re.compile(rf"(?<![^|]){key}=([^|]*)")

    def _sentence(self, sent_id: str, lines: list[Line], document: str) -> Sentence | Broken:
        words = []
        for number, line in lines:
            if len(cells := line[1].rstrip().split("\t")) != _CONLLU_COLUMNS:
                return Broken(number, sent_id, f"{len(cells)} columns where {_CONLLU_COLUMNS} are expected")
            tag = found[1] if (found := self._attribute.search(cells[-1])) else OUTSIDE
            if not is_tag(tag):
                return Broken(number, sent_id, f"the tag is {tag[:20]!r}, and not O or one like B-PER")
            end = line.start(1) + len(line[1].rstrip())
            # A multiword token and an empty node have no plain number.
            if cells[0].isdecimal():
                words.append(entity_word(number, cells[1], tag, (end - len(cells[-1]), end), cells[4]))
        return (
            Sentence(sent_id, words, document=document)
            if words
            else Broken(lines[0][0], sent_id, "there are no words")
        )

    def raw_sentences(self) -> Iterator[Sentence | Broken]:
        for sent_id, lines in blocks(self.text, lambda line: False):
            yield self._sentence(sent_id, lines, self.document_at(lines[0][0]))

    def serialize_tag(self, tag: str, word: Word) -> str:
        cell = self.text[slice(*word.place)]
        if found := self._attribute.search(cell):
            return cell[: found.start(1)] + tag + cell[found.end(1) :]
        return cell if tag == OUTSIDE else f"{cell}|{self.key}={tag}".removeprefix(f"{NONE}|")


class TaggedLines(EntityFile):
    """spaCy's IOB format, with a sentence on each line, and each word as `word|tag` or `word|POS|tag`."""

    def _sentence(self, sent_id: str, number: int, line: re.Match[str]) -> Sentence | Broken:
        cells = list(re.compile(r"\S+").finditer(self.text, *line.span(1)))
        if wrong := next((cell[0] for cell in cells if not _TAGGED_WORD.fullmatch(cell[0])), None):
            return Broken(number, sent_id, f"{wrong[:20]!r} is not a word and its tag, such as Oslo|B-LOC")
        # A word may be a bar itself.
        has_pos = all(cell[0][1:].count("|") > 1 for cell in cells)
        words = []
        for cell in cells:
            form, *pos, tag = cell[0].rsplit("|", 1 + has_pos)
            words.append(entity_word(number, form, tag, (cell.end() - len(tag), cell.end()), *pos))
        return Sentence(sent_id, words, document=self.document_at(number))

    def raw_sentences(self) -> Iterator[Sentence | Broken]:
        lines = enumerate(LINE.finditer(self.text), 1)
        kept = (
            (number, line) for number, line in lines if line[1].strip() and not line[1].startswith(DOCSTART)
        )
        return (self._sentence(str(count), *found) for count, found in enumerate(kept, 1))
