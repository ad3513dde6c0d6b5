"""Choosing and labelling the examples to train on."""

from collections import Counter

import pytest

from silversmith.models.factcheck.scoring.weights import ScoreWeights
from silversmith.models.factcheck.verdicts import Assessment
from silversmith.tasks.factcheck.train import finetune
from silversmith.tasks.factcheck.train.examples import equal_shares


def test_kinds_get_equal_shares_and_a_small_one_leaves_the_rest_to_the_others():
    assert equal_shares(Counter(a=100, b=10, c=50), 90) == {"a": 40, "b": 10, "c": 40}


@pytest.mark.parametrize(
    ("row", "labels"),
    [
        ({"label": True}, [(0, True, None), (2, True, None)]),
        ({"label": False}, [(2, False, None)]),
        ({"label": False, "error_spans": [[2, 4]]}, [(0, False, (2, 4)), (2, True, None)]),
    ],
)
def test_a_claims_label_becomes_its_sentences(row, labels):
    sentences = [
        Assessment((0, 9), {"network": 1}),
        Assessment((10, 19)),
        Assessment((20, 29), {"network": -1}),
    ]
    assert list(finetune.sentence_labels(row, sentences, ScoreWeights())) == labels
