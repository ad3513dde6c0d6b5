"""A ranking method is reported under the name of what runs."""

import pytest

from silversmith import SilversmithError
from silversmith.models.retrieval.search.methods import BM25_ONLY, DENSE, SPARSE, resolve


def test_caspers_names_stand_for_a_dense_models_methods_too():
    wanted = ["bm25", "casper", "casper++", "hybrid", None]
    assert [resolve(name, DENSE) for name in wanted] == ["bm25", "dense", "hybrid", "hybrid", "hybrid"]
    assert [resolve(name, SPARSE) for name in wanted] == ["bm25", "casper", *["casper++"] * 3]
    assert resolve(None, BM25_ONLY) == "bm25"


@pytest.mark.parametrize(
    ("wanted", "available", "choices"),
    [("dense", SPARSE, "bm25, casper, casper"), ("casper", BM25_ONLY, "bm25, or index the corpus again")],
)
def test_a_method_that_the_index_lacks_is_refused(wanted, available, choices):
    with pytest.raises(SilversmithError, match=f"no method '{wanted}'. Choose {choices}"):
        resolve(wanted, available)
