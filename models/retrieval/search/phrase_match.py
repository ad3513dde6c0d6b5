"""Find the documents that contain a phrase."""

import re
from itertools import product

import numpy as np

from silversmith.models.retrieval.index.segment import Segment
from silversmith.models.retrieval.text.analysers import Analyser
from silversmith.models.retrieval.text.passages import document
from silversmith.models.text.markup import DOUBTFUL_HYPHEN

# These stop words are not indexed, but "no effect" is not "an effect".
_NEGATION = re.compile(r"\W*(?:[Nn]ot?|NOT)\W*")
_HAS_NEGATION, _HAS_BROKEN_WORD = r"(?i)\bnot?\b", rf"-\s*\n|{DOUBTFUL_HYPHEN}"
_MOST_BREAKS = 3


def _spellings(chunk: str) -> set[str]:
    """A hyphen at a line's end may be a real one, or may only break a word."""
    first, *rest = chunk.split(DOUBTFUL_HYPHEN, _MOST_BREAKS)
    joints = product(*((piece, f"-{piece}") for piece in rest))
    return {first + "".join(pieces) for pieces in joints}


def _terms(chunk: str, analyser: Analyser, with_negations: bool) -> list[str]:
    if with_negations and _NEGATION.fullmatch(chunk):
        return [re.sub(r"\W", "", chunk).lower()]
    return analyser.chunk_stems(chunk).split()


def _text_contains(text: str, phrase: list[str], analyser: Analyser, with_negations: bool) -> bool:
    """`lengths` has how many of the phrase's terms may just have been read, by any spelling of the text."""
    lengths = {0}
    for chunk in analyser.chunks(text):
        reached = set[int]()
        for spelling in _spellings(chunk) if DOUBTFUL_HYPHEN in chunk else (chunk,):
            own = lengths
            for term in _terms(spelling, analyser, with_negations):
                own = {0, *(length + 1 for length in own if phrase[length] == term)}
                if len(phrase) in own:
                    return True
            reached |= own
        lengths = reached
    return False


def containing(segment: Segment, phrase: str, analyser: Analyser) -> np.ndarray:
    """Whether each document has the phrase's stems in a row. Only those that have them all are read.

    The stored stems settle most. A text is analysed again if it has a broken word, or the phrase a negation.
    """
    stems, chunks = analyser.phrase(phrase), analyser.chunks(phrase)
    with_negations = any(map(_NEGATION.fullmatch, chunks))
    found = segment.having_all(stems)
    if not found.any() or not (" " in stems or with_negations):
        return found
    # Arrow's compute functions take as long to import as a search does.
    import pyarrow.compute as pc

    rows = segment.table.select(["title", "text", "stems"]).filter(found)
    padded = pc.binary_join_element_wise("", rows["stems"], "", " ")
    in_a_row = pc.match_substring(padded, f" {stems} ").to_numpy() & (not with_negations)
    others = rows.filter(~in_a_row)
    pattern = _HAS_NEGATION if with_negations else _HAS_BROKEN_WORD
    doubtful = pc.or_(
        *(pc.match_substring_regex(others[name], pattern) for name in ("title", "text"))
    ).to_numpy()
    terms = [term for chunk in chunks for term in _terms(chunk, analyser, with_negations)]
    texts = (document(row["title"], row["text"]) for row in others.filter(doubtful).to_pylist())
    verdicts = [_text_contains(text, terms, analyser, with_negations) for text in texts]
    in_a_row[np.flatnonzero(~in_a_row)[doubtful]] = verdicts
    found[found] = in_a_row
    return found
