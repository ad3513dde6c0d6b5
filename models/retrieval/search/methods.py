"""The names of the ranking methods: BM25, an index's model alone, and the hybrid of the two."""

from silversmith.errors import SilversmithError

BM25 = "bm25"
# The ranking methods that each kind of index supports. The order is BM25, the model alone, and the hybrid of
# both and of any citations. The last in a tuple is the default.
BM25_ONLY = (BM25,)
BM25_AND_CITATIONS = (BM25, "hybrid")
DENSE = (BM25, "dense", "hybrid")
SPARSE = (BM25, "casper", "casper++")

MODEL_ONLY = DENSE[1], SPARSE[1]
TITLES = {BM25: "BM25", "dense": "Dense", "hybrid": "Hybrid", "casper": "CASPER", "casper++": "CASPER++"}

# The ranking method to use when an index does not support the requested one. Dense and sparse models name
# their methods differently, so "casper++" on a dense index runs "hybrid".
_SYNONYMS = {"casper": "dense", "casper++": "hybrid", "hybrid": "casper++"}


def resolve(wanted: str | None, available: tuple[str, ...]) -> str:
    """Return the ranking method to run, given the user's choice and the methods that the index supports.

    If `wanted` is None, return the last of `available`. An unsupported name is replaced by its equivalent, so
    "casper++" becomes "hybrid" on a dense index. If it has no equivalent, raise an error.
    """
    for method in (wanted or available[-1], _SYNONYMS.get(wanted or "")):
        if method in available:
            return method
    fix = ", or index the corpus again with a --model" if len(available) < len(DENSE) else ""
    raise SilversmithError(f"This index has no method {wanted!r}. Choose {', '.join(available)}{fix}.")
