"""The settings of `retrieval train` that each head uses."""

import pytest

from silversmith.flows.configs.retrieval import (
    TrainConfig,
)
from silversmith.tasks.common.config import Training

CASPER = {
    "learning_rate": 3e-5,
    "head_learning_rate": 1e-2,
    "training_length": 32,
    "dropout": True,
    "phrase_inputs": True,
    "phrase_pooling": "max",
    "pretraining_steps": 5,
    "pretraining_batch_size": 2,
    "pretraining_learning_rate": 1e-3,
    "token_weight": 3,
    "phrase_weight": 3,
    "query_flops": 1,
    "document_flops": 1,
    "freeze_embeddings": False,
    "processes": 2,
    "splits": 2,
}
DENSE = {"crops": 2, "table_learning_rate": 0.1, "table_width": 8}
TRANSFORMER = {"encoder": "my-encoder", "max_length": 64}
USED = {
    "blend": DENSE | TRANSFORMER,
    "table": DENSE,
    "matcher": CASPER | TRANSFORMER,
    "mlm": CASPER | TRANSFORMER,
}


@pytest.mark.parametrize("head", USED)
def test_a_head_takes_its_own_settings_and_refuses_the_others(head):
    assert TrainConfig(papers=["a"], head=head, **USED[head]).model_dump().items() >= USED[head].items()
    for name, value in (CASPER | DENSE | TRANSFORMER).items():
        if name not in USED[head]:
            with pytest.raises(ValueError, match=f"-{name.replace('_', '-')} is not used with --head {head}"):
                TrainConfig(papers=["a"], head=head, **{name: value})


@pytest.mark.parametrize(("name", "value"), [("head", "mlm"), ("table_width", 8)])
def test_a_grown_model_is_dense_and_keeps_its_width(name, value):
    with pytest.raises(ValueError, match=r"--grow.* is not used|is not used with --grow"):
        TrainConfig(papers=["a"], grow="retrieval", **{name: value})


def test_a_setting_does_not_choose_the_head():
    with pytest.raises(
        ValueError, match=r"--head blend\. Leave it out, or give --head matcher or --head mlm"
    ):
        TrainConfig(papers=["a"], learning_rate=3e-5)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, ("blend", 512, 600, None, 0.02, False)),
        ({"head": "matcher"}, ("matcher", 32, 1600, 240, 1, False)),
        ({"profile": "paper"}, ("mlm", 16, 150_000, None, 0.25, True)),
        ({"profile": "paper", "head": "table"}, ("table", 512, 150_000, None, 0.02, False)),
    ],
)
def test_defaults_follow_the_head_and_the_profile(given, expected):
    config = TrainConfig(papers=["a"], **given)
    assert (
        config.head,
        config.batch_size,
        config.max_steps,
        config.max_minutes,
        config.beta,
        config.pretrains,
    ) == expected


def test_the_shared_training_settings_stay_unmarked():
    assert Training.model_fields["freeze_embeddings"].metadata == []
