"""Match a compound that a query and a document write differently: "waste water" and "wastewater"."""

from silversmith.models.retrieval.index.collection import Collection
from silversmith.models.retrieval.search.phrase_match import phrase_mask
from silversmith.models.retrieval.text import analyser

# A longer query has enough other words to match, and would be slowed down.
_MOST_WORDS = 12
_SHORTEST_PART, _LONGEST_COMPOUND = 3, 40


def _is_indexed(collection: Collection, word: str) -> bool:
    return bool(collection.query_terms(analyser.phrase_stems(word)).stems)


def _parts(collection: Collection, word: str) -> list[str]:
    """Split a word into two that stand side by side in some document, or else return nothing."""
    for at in range(_SHORTEST_PART, len(word) - _SHORTEST_PART + 1):
        parts = [word[:at], word[at:]]
        are_words = all(_is_indexed(collection, part) for part in parts)
        if are_words and (phrase_mask(collection, " ".join(parts)) & collection.live).any():
            return parts
    return []


def with_compounds(collection: Collection, query: str) -> str:
    """Append to a short query the other spellings of its compounds.

    Two adjacent words are joined, and a word that no document has is split in two.
    """
    chunks = query.lower().split(maxsplit=_MOST_WORDS)
    if len(chunks) > _MOST_WORDS:
        return query
    bare = (chunk.strip('"“”„()?.,;:') for chunk in chunks)
    words = [word if word.isalpha() and word not in analyser.STOP_WORDS else "" for word in bare]
    pairs = zip(chunks, words, words[1:], strict=False)
    joined = [first + second for chunk, first, second in pairs if first and second and chunk[-1].isalpha()]
    unknown = (
        word for word in words if 0 < len(word) <= _LONGEST_COMPOUND and not _is_indexed(collection, word)
    )
    return " ".join([query, *joined, *(part for word in unknown for part in _parts(collection, word))])
