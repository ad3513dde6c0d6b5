"""Turn a query's text into weighted BM25 terms, with the other spellings of its compounds."""

from collections import Counter

from silversmith.models.retrieval.index.collection import Collection, QueryTerms
from silversmith.models.retrieval.search.phrase_match import phrase_mask
from silversmith.models.retrieval.text import analyser

# A query of up to this many words depends on each of them, so it is also searched in other spellings, such as
# "wastewater" for "waste water". A longer one has enough other words to match.
_MOST_WORDS = 12
# In a longer query, the weight of a variant such as "nonlinear", whose parts "non" and "linear" count too.
_VARIANT_WEIGHT = 0.3
_SHORTEST_PART, _LONGEST_COMPOUND = 3, 40


def _is_indexed(collection: Collection, word: str) -> bool:
    return bool(collection.look_up(word, Counter(analyser.phrase_stems(word).split())).stems)


def _parts(collection: Collection, word: str) -> list[str]:
    """Split a word into two that stand side by side in some document, or else return nothing."""
    for at in range(_SHORTEST_PART, len(word) - _SHORTEST_PART + 1):
        parts = [word[:at], word[at:]]
        are_words = all(_is_indexed(collection, part) for part in parts)
        if are_words and (phrase_mask(collection, " ".join(parts)) & collection.live).any():
            return parts
    return []


def _other_spellings(collection: Collection, chunks: list[str]) -> list[str]:
    """Return the other spellings of a query's compounds.

    Two adjacent words are joined, and a word that no document has is split in two.
    """
    bare = (chunk.strip('"“”„()?.,;:') for chunk in chunks)
    words = [word if word.isalpha() and word not in analyser.STOP_WORDS else "" for word in bare]
    pairs = zip(chunks, words, words[1:], strict=False)
    joined = [first + second for chunk, first, second in pairs if first and second and chunk[-1].isalpha()]
    unknown = (
        word for word in words if 0 < len(word) <= _LONGEST_COMPOUND and not _is_indexed(collection, word)
    )
    return [*joined, *(part for word in unknown for part in _parts(collection, word))]


def query_terms(collection: Collection, query: str) -> QueryTerms:
    """Return the stems by which BM25 searches for a query, with their weights."""
    chunks = query.lower().split(maxsplit=_MOST_WORDS)
    if len(chunks) <= _MOST_WORDS:
        query = " ".join([query, *_other_spellings(collection, chunks)])
        return collection.look_up(query, Counter(analyser.stems(query).split()))
    stems, variants = analyser.stems_and_variants(query)
    weights: dict[str, float] = dict(Counter(stems.split()))
    for variant in variants.split():
        weights[variant] = weights.get(variant, 0) + _VARIANT_WEIGHT
    return collection.look_up(query, weights)
