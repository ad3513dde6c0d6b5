"""The names of the ranking methods: BM25, an index's model alone, and the hybrid of the two."""

from silversmith.errors import SilversmithError

BM25 = "bm25"
# The ranking methods of an index with no model, with a dense model, and with a sparse model. Each tuple
# starts with BM25, followed by the model alone and then the hybrid. Its last method is the default.
BM25_ONLY = (BM25,)
DENSE = (BM25, "dense", "hybrid")
SPARSE = (BM25, "casper", "casper++")

MODEL_ONLY = DENSE[1], SPARSE[1]
TITLES = {BM25: "BM25", "dense": "Dense", "hybrid": "Hybrid", "casper": "CASPER", "casper++": "CASPER++"}

# Fallbacks for a method that the index lacks: each name maps to its counterpart for the other kind of model
# (dense or sparse). For example, "casper++" on a dense index runs "hybrid".
_SYNONYMS = {"casper": "dense", "casper++": "hybrid", "hybrid": "casper++"}


def resolve(wanted: str | None, available: tuple[str, ...]) -> str:
    """Return the ranking method to run, given the user's choice and the methods that the index supports.

    None selects the default, which is the last in `available`. An unsupported name is replaced by its
    equivalent if it has one, such as "hybrid" for "casper++" on a dense index, and otherwise raises an error.
    """
    for method in (wanted or available[-1], _SYNONYMS.get(wanted or "")):
        if method in available:
            return method
    fix = ", or index the corpus again with a --model" if available == BM25_ONLY else ""
    raise SilversmithError(f"This index has no method {wanted!r}. Choose {', '.join(available)}{fix}.")
