"""The operators in a query."""

from silversmith.models.retrieval.search.query import Query


def test_a_querys_operators():
    query = Query.parse('“sea ice” -albedo -"model output" co-located -5 a 3" pipe')
    assert (query.required, query.excluded) == (("sea ice",), ("albedo", "model output"))
    assert query.text.split() == ["sea", "ice", "co-located", "-5", "a", '3"', "pipe"]
