"""Tell a treebank's format from its text."""

import re

from silversmith.models.treebank.conll import Conll
from silversmith.models.treebank.nikl import Nikl


def parse(text: str) -> Conll | Nikl:
    """Either has `sentences()`, and `edits(sentence, changes)` to write changes back in place."""
    return Nikl(text) if re.match(r"\s*[{\[]\s*[\"{}\]]", text) else Conll(text)
