"""A search request's filter, as the server parses it."""

import json

import pytest

from segments import found, index_of, segment_of
from silversmith import SilversmithError
from silversmith.server.routes.retrieval import SearchOne


def answer(index, where):
    try:
        return found(index.search("ice", where=where))
    except SilversmithError as error:
        return str(error)


@pytest.mark.parametrize("where", [{"x": 1.234}, {"x": "1.234"}, {"x": ">=2"}, {"x": [3, True]}, ["x>2,5"]])
def test_a_request_to_the_server_means_what_the_same_call_does(tmp_path, where):
    index = index_of(segment_of([{"text": "ice", "x": value} for value in ("1,234", "2,5", "3")], tmp_path))
    body = SearchOne.model_validate_json(json.dumps({"text": "ice", "where": where}))
    assert answer(index, body.model_dump()["where"]) == answer(index, where)
