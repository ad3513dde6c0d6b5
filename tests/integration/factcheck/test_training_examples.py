"""Choosing and labelling the examples to train on, and the layers to train."""

from collections import Counter

import pytest

from silversmith.flows.factcheck import TrainConfig
from silversmith.models.factcheck.scoring.copy_rates import CopyRates
from silversmith.models.factcheck.scoring.weights import ScoreWeights
from silversmith.models.factcheck.verdicts import Assessment
from silversmith.tasks.factcheck.train import finetune, trainer
from silversmith.tasks.factcheck.train.examples import Backbone, equal_shares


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


def test_an_nli_model_stays_frozen_by_default_and_a_plain_encoder_does_not(tiny_encoder):
    def checker(**settings):
        config = TrainConfig(articles=["a.jsonl"], max_length=128, **settings)
        return trainer.new_checker(Backbone.pinned(config), CopyRates(), config)

    nli = "cross-encoder/nli-deberta-v3-xsmall"
    frozen = checker(encoder=nli)
    trained = {
        name.partition(".")[0] for name, weight in frozen.network.named_parameters() if weight.requires_grad
    }
    assert (trained, frozen.pretrained_weights) == ({"tagger"}, {})
    assert not checker(encoder=tiny_encoder).network.is_frozen
    assert not checker(encoder=nli, frozen_share=0.9).network.is_frozen
