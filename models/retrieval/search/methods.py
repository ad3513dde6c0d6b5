"""The names of the ranking methods: BM25, an index's model alone, and the hybrid of the two."""

from silversmith.errors import SilversmithError

BM25 = "bm25"
# The methods of each kind of index, in that order. The last is the default.
BM25_ONLY = (BM25,)
DENSE = (BM25, "dense", "hybrid")
SPARSE = (BM25, "casper", "casper++")

MODEL_ONLY = DENSE[1], SPARSE[1]
TITLES = {BM25: "BM25", "dense": "Dense", "hybrid": "Hybrid", "casper": "CASPER", "casper++": "CASPER++"}

# These names are accepted for either kind of model.
_SYNONYMS = {"casper": "dense", "casper++": "hybrid", "hybrid": "casper++"}


def resolve(wanted: str | None, available: tuple[str, ...]) -> str:
    """Return the name of the method that runs when `wanted` is asked of an index with these methods."""
    for method in (wanted or available[-1], _SYNONYMS.get(wanted or "")):
        if method in available:
            return method
    fix = ", or index the corpus again with a --model" if available == BM25_ONLY else ""
    raise SilversmithError(f"This index has no method {wanted!r}. Choose {', '.join(available)}{fix}.")
