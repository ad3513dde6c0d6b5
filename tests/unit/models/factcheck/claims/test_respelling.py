"""Respelling a sentence as its source does. The texts are model-written."""

import pytest

from silversmith.models.factcheck.claims.respelling import respell_like_source
from silversmith.models.factcheck.evidence.source_index import index_passages
from silversmith.models.factcheck.evidence.terms import normalise_traced
from silversmith.models.text.offsets import TracedText


def reworded(claim, source):
    return [respell_like_source(normalise_traced(TracedText.of(claim)), index_passages((source,))).text]


def test_a_claim_takes_the_sources_spelling():
    source = 'Food was free. A ferry from Oban carried twelve cars.\n{"WiFi": true}'
    assert reworded("the oban ferry carried 12 cars , food and Wi-Fi .", source=source) == [
        "The Oban ferry carried twelve cars, food and Wifi."
    ]


@pytest.mark.parametrize(
    ("said", "read"),
    [
        ("about 60", "57"),
        ("more than 50", "57"),
        ("over fifty-seven", "over 57"),
        ("no more than 50", "no more than 50"),
    ],
)
def test_a_rough_number_gives_way_to_the_sources_with_its_hedge(said, read):
    assert reworded(f"It has {said} boats.", source="It has 57 boats.") == [f"It has {read} boats."]
