"""The analyser under its former names. Delete this module once nothing imports it."""

from types import SimpleNamespace
from typing import Any

from silversmith.models.retrieval.text.analyser import NAME, phrase_stems, spellings, stems
from silversmith.models.text.markup import plain

SCIENTIFIC = NAME


def analyser_named(name: str) -> Any:
    return SimpleNamespace(stems=stems, phrase=phrase_stems, spellings=spellings, cleaned=plain)
