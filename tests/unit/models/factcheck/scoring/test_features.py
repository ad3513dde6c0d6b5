"""The lexical features. The texts are model-written."""

import pytest

from silversmith.models.factcheck.evidence.source_index import index_passages
from silversmith.models.factcheck.scoring.copy_rates import CopyRates
from silversmith.models.factcheck.scoring.features import compare_words, lexical_features


def features(claim, text, rates=None):
    source = index_passages((text,))
    return lexical_features(
        compare_words(claim, source, source.select_evidence(claim, 4)), rates or CopyRates()
    )


@pytest.mark.parametrize(
    ("claim", "doubts"),
    [
        ("It has a sauna.", set()),
        ("It has no gym.", set()),
        ("A gym is not available.", set()),
        ("Although it has no gym, guests can use the sauna.", set()),
        ("It has a gym.", {"opposed_field"}),
        ("It offers neither a gym nor a sauna.", {"opposed_field"}),
        ("It has a lift.", {"unknown_field"}),
        ("It has no lift.", {"unknown_field"}),
    ],
)
def test_a_claim_is_compared_with_the_flags_that_it_names(claim, doubts):
    found = features(claim, '{"hasSauna": true, "gym": false, "lift": null}')
    assert {name for name, value in found.items() if value and name.endswith("field")} == doubts


def test_one_is_a_number_only_against_another_count():
    source = "The inn has 2 saunas. Guests liked it."
    assert not features("One of the guests liked it, and one guest said so.", "Guests liked it.")[
        "wrong_number"
    ]
    assert features("The inn has one sauna.", source)["wrong_number"]


def test_a_word_that_responses_always_bring_themselves_is_no_surprise():
    rates = CopyRates({"report": (100, 95), "burst": (100, 1)})
    claims = ["The dam held.", "The dam reportedly held.", "The dam creaked.", "The dam burst."]
    doubts = [features(claim, "The dam held.", rates)["new_words"] for claim in claims]
    assert 0 == doubts[0] < doubts[1] < doubts[2] < doubts[3]
