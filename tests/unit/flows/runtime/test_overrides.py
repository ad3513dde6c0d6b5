"""The flow parameters that override a config's fields."""

import pytest

from silversmith import SilversmithError
from silversmith.flows.configs.factcheck import TrainConfig
from silversmith.flows.runtime.overrides import OverridableFlow, overridden


def test_an_override_keeps_what_was_given_and_works_the_defaults_out_again():
    config = TrainConfig(articles=["a.jsonl"], batch_size=3)
    assert overridden(config, profile="quick", seed=None) == TrainConfig(
        articles=["a.jsonl"], batch_size=3, profile="quick"
    )
    with pytest.raises(SilversmithError, match="Cannot override batch_size: Input should be greater"):
        overridden(config, batch_size=0)


def test_a_runs_page_shows_only_the_overrides_given_and_no_password():
    train = OverridableFlow(lambda seed, articles: None, "train")
    shown = train.with_options(name="other").serialize_parameters(
        {"seed": None, "articles": ["https://me:secret@host/a"]}
    )
    assert shown == {"articles": ["https://host/a"]}
