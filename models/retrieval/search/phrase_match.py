"""Find the documents that contain a quoted phrase.

The postings store no word positions, so each document that has all the words is read to check their order.
"""

import re
from itertools import product

import numpy as np

from silversmith.models.retrieval.index.segment import Segment
from silversmith.models.retrieval.text import analyser
from silversmith.models.retrieval.text.passages import with_title
from silversmith.models.text.markup import DOUBTFUL_HYPHEN

# Matches "no" and "not". The index omits these stop words, so a search for a phrase that contains one must
# check the original text. Otherwise the phrase "no effect" would match "an effect".
_NEGATION = re.compile(r"\W*(?:[Nn]ot?|NOT)\W*")
_HAS_NEGATION, _HAS_BROKEN_WORD = r"(?i)\bnot?\b", rf"-\s*\n|{DOUBTFUL_HYPHEN}"
_MAX_BREAKS = 3


def _spellings(chunk: str) -> set[str]:
    """Return the possible spellings of a word that was hyphenated at a line break.

    The hyphen may belong to the word or may only mark the break, so "co-" followed by "operate" on the next
    line gives both "co-operate" and "cooperate".
    """
    first, *rest = chunk.split(DOUBTFUL_HYPHEN, _MAX_BREAKS)
    endings = product(*((piece, f"-{piece}") for piece in rest))
    return {first + "".join(pieces) for pieces in endings}


def _terms(chunk: str, keep_negations: bool) -> list[str]:
    if keep_negations and _NEGATION.fullmatch(chunk):
        return [re.sub(r"\W", "", chunk).lower()]
    return analyser.chunk_stems(chunk)


def _text_contains(text: str, phrase: list[str], keep_negations: bool) -> bool:
    """Return whether the stems in `phrase` occur consecutively in the text.

    A word that is hyphenated at a line break is tried both with and without the hyphen. Stop words are
    skipped, except for "no" and "not" if `keep_negations` is set.
    """
    # The lengths of the partial matches so far. It holds n if the text up to here ends with the first n stems
    # of the phrase.
    prefixes = {0}
    for chunk in analyser.chunks(text):
        reached = set[int]()
        for spelling in _spellings(chunk) if DOUBTFUL_HYPHEN in chunk else (chunk,):
            lengths = prefixes
            for term in _terms(spelling, keep_negations):
                lengths = {0, *(length + 1 for length in lengths if phrase[length] == term)}
                if len(phrase) in lengths:
                    return True
            reached |= lengths
        prefixes = reached
    return False


def contains_phrase(segment: Segment, phrase: str) -> np.ndarray:
    """Return a mask of the documents in `segment` (a part of the index) that contain the phrase.

    First, the postings narrow the search to documents that have all the phrase's stems. Next, the phrase is
    looked up in each remaining document's stored sequence of stems. The original text is searched only where
    stems are not enough: for a phrase with the unindexed stop word "no" or "not", and for a document with a
    word hyphenated at a line break.
    """
    stems, chunks = analyser.phrase_stems(phrase), analyser.chunks(phrase)
    is_negated = any(map(_NEGATION.fullmatch, chunks))
    found = segment.has_stems(stems)
    if not found.any() or not (" " in stems or is_negated):
        return found
    # Imported here because the import takes as long as a whole search, and most searches do not need it.
    import pyarrow.compute as pc

    rows = segment.table.select(["title", "text", "stems"]).filter(found)
    padded_stems = pc.binary_join_element_wise("", rows["stems"], "", " ")
    is_match = pc.match_substring(padded_stems, f" {stems} ").to_numpy() & (not is_negated)
    unmatched = rows.filter(~is_match)
    pattern = _HAS_NEGATION if is_negated else _HAS_BROKEN_WORD
    in_title, in_text = (pc.match_substring_regex(unmatched[name], pattern) for name in ("title", "text"))
    is_doubtful = pc.or_(in_title, in_text).to_numpy()
    terms = [term for chunk in chunks for term in _terms(chunk, is_negated)]
    texts = (with_title(row["title"], row["text"]) for row in unmatched.filter(is_doubtful).to_pylist())
    is_match[np.flatnonzero(~is_match)[is_doubtful]] = [
        _text_contains(text, terms, is_negated) for text in texts
    ]
    found[found] = is_match
    return found
