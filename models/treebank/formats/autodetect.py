"""Detect a file's format from its content."""

import re
from collections.abc import Sequence

from silversmith.errors import SilversmithError
from silversmith.models.treebank.columns import ENTITIES, ROLES, TAGS, TREE
from silversmith.models.treebank.formats.conllu import Conll
from silversmith.models.treebank.formats.conllu_labels import ConllFeature, ConllRoles, ConllTags
from silversmith.models.treebank.formats.entity_files import EntityColumns, EntityFile, EntityRecords
from silversmith.models.treebank.formats.nikl import Nikl

Document = Conll | Nikl | EntityFile


def parse(text: str, column: str = TREE, tag_names: Sequence[str] = ()) -> Document:
    """Detect a treebank file's format from its text, and return a `Document` for reading and correcting it.

    `column` is the kind of annotation to read, such as "tree" or "ner". `Document.sentences()` yields the
    sentences. `Document.edits(sentence, changes)` yields the text replacements that write corrections back.
    """
    is_json = re.match(r"\s*[{\[]\s*[\"{}\]]", text)
    has_records = re.search(r'"(?:tokens|ner_tags)"\s*:\s*\[', text[:100_000])
    if column == ENTITIES:
        return EntityRecords(text, tag_names) if has_records or is_json else EntityColumns(text)
    if is_json and has_records:
        raise SilversmithError("these are entity tags. Give --column ner.")
    if column == TREE:
        return Nikl(text) if is_json else Conll(text)
    if is_json:
        raise SilversmithError(f"JSON has no {column}. Give CoNLL-U.")
    if column == ROLES:
        return ConllRoles(text)
    return ConllTags(text, column.upper()) if column in TAGS else ConllFeature(text, column)
