"""The flow parameters that override a config's fields."""

from pkgutil import resolve_name

import pytest
from prefect.utilities.schema_tools import ValidationError, validate

from silversmith import SilversmithError
from silversmith.flows.configs.factcheck import TrainConfig
from silversmith.flows.runtime.overrides import OverridableFlow, overridden, without_flags
from silversmith.pipelines import DEPLOYMENTS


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


@pytest.mark.parametrize("deployment", DEPLOYMENTS.values(), ids=DEPLOYMENTS)
def test_the_form_has_each_setting_once_and_names_no_flag(deployment):
    schema = resolve_name(deployment.flow).parameters.model_dump_for_openapi()
    fields = schema["properties"]
    assert not {"properties", "$ref"} & fields["config"].keys()
    assert [name for name, field in fields.items() if "--" in field["description"]] == []
    validate({"config": deployment.config} | dict.fromkeys(fields.keys() - {"config"}), schema, True)


@pytest.mark.parametrize("wrong", [{"folds": 1}, {"profile": "slow"}, {"name": "a/b"}])
def test_prefects_server_refuses_a_value_outside_a_settings_limits(wrong):
    deployment = DEPLOYMENTS["treebank"]
    schema = resolve_name(deployment.flow).parameters.model_dump_for_openapi()
    for parameters in ({"config": deployment.config} | wrong, {"config": deployment.config | wrong}):
        with pytest.raises(ValidationError, match=next(iter(wrong))):
            validate(parameters, schema, raise_on_error=True)


def test_the_form_states_a_numbers_limits():
    fields = resolve_name(DEPLOYMENTS["treebank"].flow).parameters.properties
    assert fields["folds"]["description"].endswith("It must be at least 2 and at most 100.")


def test_flags_become_parameters_except_in_commands_and_paths():
    text = "Give --text-field or --no-heads, not --other, for a/--out. Run `silversmith x --out b`."
    assert without_flags(text, ["text_field", "heads", "out"]) == (
        "Give text_field or heads false, not --other, for a/--out. Run `silversmith x --out b`."
    )
