"""The network and the ranker are chosen by name, and no other setting changes them."""

import pytest

from silversmith.flows.configs.keyphrases import TrainConfig

TRANSFORMER = {"network": "transformer", "ranker": "weights"}


@pytest.mark.parametrize(
    ("settings", "chosen"),
    [
        ({}, ("table", "silver", None, 1e-4)),
        ({"labelled": "gold.jsonl", "keep": 0.5}, ("table", "silver", 0.5, 1e-4)),
        ({"ranker": "weights", "signals": ["idf"], "candidates": "chunks"}, ("table", "weights", 0.68, 1e-4)),
        (TRANSFORMER | {"learning_rate": 3e-5, "head": "random"}, ("transformer", "weights", 0.68, 1e-3)),
        ({"profile": "paper"}, ("transformer", "weights", None, 2e-5)),
    ],
)
def test_only_the_profile_and_their_own_flags_choose_the_network_and_the_ranker(settings, chosen):
    config = TrainConfig(documents=["a.jsonl"], **settings)
    assert (config.network, config.ranker, config.keep, config.head_learning_rate) == chosen
    assert TrainConfig(**config.model_dump()) == config


@pytest.mark.parametrize(
    ("settings", "fix"),
    [
        ({"learning_rate": 3e-5}, "give --network transformer"),
        ({"freeze_embeddings": False}, "give --network transformer"),
        ({"signals": ["idf"]}, "give --ranker weights"),
        ({"candidates": "chunks"}, "needs --candidates terms.*give --ranker weights"),
        ({"network": "transformer"}, "give --ranker weights"),
        ({"head": "random"}, "Give --network transformer"),
        ({"pooling": "sum"}, "give --head random"),
        ({"parser": "other"}, "give --candidates benepar"),
        ({"balance_topics": True}, "give --topic-model corex"),
        (TRANSFORMER | {"labelled": "gold.jsonl"}, "give --ranker silver"),
        (TRANSFORMER | {"silver_phrases": 500}, "give --ranker silver"),
        (TRANSFORMER | {"candidates": "patterns"}, "'terms', 'chunks' or 'benepar'"),
    ],
)
def test_a_setting_of_another_method_is_refused_with_the_flag_to_give(settings, fix):
    with pytest.raises(ValueError, match=fix):
        TrainConfig(documents=["a.jsonl"], **settings)
