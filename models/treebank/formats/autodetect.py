"""Detect a file's format from its content."""

import re
from collections.abc import Sequence

from silversmith.errors import SilversmithError
from silversmith.models.treebank.columns import ENTITIES, ROLES, TAGS, TREE
from silversmith.models.treebank.formats.conllu import Conll
from silversmith.models.treebank.formats.conllu_labels import ConllFeature, ConllRoles, ConllTags
from silversmith.models.treebank.formats.entity_files import EntityColumns, EntityFile, EntityRecords
from silversmith.models.treebank.formats.entity_spans import EntitySpans
from silversmith.models.treebank.formats.inline_tags import MiscTags, TaggedLines, has_tagged_words, misc_key
from silversmith.models.treebank.formats.nikl import Nikl

Document = Conll | Nikl | EntityFile

# A list of triples such as [0, 9, "PER"], an object with offsets, or Label Studio's list of results.
_OFFSETS = re.compile(
    r'\[\s*\[\s*[\d.]+\s*,\s*[\d.]+\s*,\s*"|"(?:start_offset|start)"\s*:\s*\d|"result"\s*:\s*\['
)
_LIST_OF_WORDS = re.compile(r'"tokens"\s*:\s*\[\s*"')


def _entity_file(text: str, is_json: bool, tag_names: Sequence[str]) -> EntityFile:
    if is_json:
        has_offsets = _OFFSETS.search(text) and not _LIST_OF_WORDS.search(text)
        return EntitySpans(text) if has_offsets else EntityRecords(text, tag_names)
    if key := misc_key(text):
        return MiscTags(text, key)
    return TaggedLines(text) if has_tagged_words(text) else EntityColumns(text)


def parse(text: str, column: str = TREE, tag_names: Sequence[str] = ()) -> Document:
    """Detect a treebank file's format from its text, and return a `Document` for reading and correcting it.

    `column` is the kind of annotation to read, such as "tree" or "ner". `Document.sentences()` yields the
    sentences. `Document.edits(sentence, changes)` yields the text replacements that write corrections back.
    """
    is_json = re.match(r"\s*[{\[]\s*[\"{}\]]", text)
    has_records = re.search(r'"(?:tokens|ner_tags)"\s*:\s*\[', text[:100_000])
    if column == ENTITIES:
        return _entity_file(text, bool(has_records or is_json), tag_names)
    has_entities = has_records or _OFFSETS.search(text, 0, 100_000)
    if is_json and has_entities and not (column == TREE and '"word_id"' in text):
        raise SilversmithError("these are entity tags. Give --column ner.")
    if column == TREE:
        return Nikl(text) if is_json else Conll(text)
    if is_json:
        raise SilversmithError(f"JSON has no {column}. Give CoNLL-U.")
    if column == ROLES:
        return ConllRoles(text)
    return ConllTags(text, column.upper()) if column in TAGS else ConllFeature(text, column)
