"""Expose each field of a flow's config as a parameter of the flow, which overrides the field for one run.

This is what makes `train(config, seed=1)` and `prefect deployment run ... -p seed=1` work.
"""

import re
from collections.abc import Collection
from functools import partial
from inspect import Parameter, Signature
from typing import Annotated, Any, get_type_hints

from prefect import Flow
from prefect.exceptions import ParameterTypeError
from pydantic import Field, GetPydanticSchema, ValidationError, WithJsonSchema

from silversmith.errors import SilversmithError
from silversmith.flows.runtime.endings import despite_outage
from silversmith.infra.services import preflight
from silversmith.infra.urls import redact
from silversmith.tasks.common.settings import Settings, as_typed

_CONFIG = "The deployment's own settings, as JSON. Each field below overrides it, unless it is left as None."
# The form is long, so the input is followed by the settings that are changed most often.
_FIRST = ("profile", "max_minutes", "column", "by", "eval", "labelled", "model", "name", "out")
_BOUNDS = {
    "minimum": "at least",
    "exclusiveMinimum": "over",
    "maximum": "at most",
    "exclusiveMaximum": "under",
}
# A flag, or a command between backticks, whose flags are meant as flags.
_FLAG = re.compile(r"`[^`]*`|(?<![\w/-])--([a-z][a-z0-9-]*)")


def without_flags(text: str, settings: Collection[str]) -> str:
    """Reword a text for Prefect's UI: `--text-field` becomes `text_field`, and `--no-heads` `heads false`."""

    def as_parameter(match: re.Match[str]) -> str:
        name = (match[1] or "").replace("-", "_")
        if name in settings:
            return name
        return f"{name[3:]} false" if name.startswith("no_") and name[3:] in settings else match[0]

    return _FLAG.sub(as_parameter, text)


def _as_json_box(schema: Any, handler: Any) -> dict[str, Any]:
    """Put the config's JSON schema under `then`, where the server enforces it but the UI draws no fields."""
    return {"type": "object", "if": True, "then": handler(schema)}


def _override(name: str, kind: type[Settings], schema: dict[str, Any]) -> Parameter:
    """Return the optional parameter for a setting, given that setting's JSON schema.

    The setting's limits are only in the parameter's JSON schema, by which Prefect's server refuses a run. In
    Python, the whole config is validated again after any override.
    """
    description = without_flags(schema.get("description", ""), kind.model_fields)
    if schema.get("default") not in (None, [], ""):
        description += f" ({as_typed(schema['default'])})"
    limits = {key: value for key, value in schema.items() if key not in ("default", "description", "title")}
    choices = [choice for choice in limits.get("anyOf", [limits]) if choice != {"type": "null"}]
    # Prefect's refusal of a number does not say which limit it broke.
    if bounds := [
        f"{words} {each[key]}" for each in choices for key, words in _BOUNDS.items() if key in each
    ]:
        description += f" It must be {' and '.join(bounds)}."
    annotation: Any = Annotated[
        kind.model_fields[name].annotation | None,  # type: ignore[operator]
        WithJsonSchema({"anyOf": [*choices, {"type": "null"}]}),
        Field(description=description),
    ]
    return Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def signature_for(kind: type[Settings]) -> Signature:
    """Build the signature of a flow whose config class is `kind`. It looks like `(config, *, seed=None)`."""
    config: Any = Annotated[kind, GetPydanticSchema(None, _as_json_box), Field(description=_CONFIG)]
    fields = kind.model_json_schema()["properties"]
    names = dict.fromkeys([*list(fields)[:1], *(name for name in _FIRST if name in fields), *fields])
    settings = (_override(name, kind, fields[name]) for name in names)
    return Signature([Parameter("config", Parameter.POSITIONAL_OR_KEYWORD, annotation=config), *settings])


def overridden(config: Any, **overrides: Any) -> Any:
    """Return a copy of the config with the given fields replaced. An override of None is ignored.

    Defaults are recomputed for the fields that the user never set. So overriding `profile` with "quick" also
    changes every default that depends on the profile.
    """
    if not (given := {name: value for name, value in overrides.items() if value is not None}):
        return config
    try:
        return type(config)(**{name: getattr(config, name) for name in config.model_fields_set} | given)
    except ValidationError as error:
        problem = error.errors()[0]
        names = ", ".join(map(str, problem["loc"][:1] or given))
        cause = without_flags(problem["msg"].removeprefix("Value error, "), type(config).model_fields)
        raise SilversmithError(f"Cannot override {names}: {cause}.") from None


def _without_credentials(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_without_credentials, value))
    return redact(value) if isinstance(value, str) else value


class OverridableFlow(Flow[..., Any]):
    """A Prefect flow that has an optional parameter for each field of its config."""

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        # Prefect opens its database as the flow is called, before any code of the flow runs.
        preflight.check()
        return despite_outage(partial(super().__call__, *arguments, **named))

    def validate_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        try:
            return super().validate_parameters(parameters)
        except ParameterTypeError as error:
            settings = get_type_hints(self.fn)["config"].model_fields
            raise ParameterTypeError(without_flags(str(error), settings)) from None

    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """Return a run's parameters for Prefect to store, omitting None values and any passwords in URLs."""
        given = {name: _without_credentials(value) for name, value in parameters.items() if value is not None}
        return super().serialize_parameters(given)

    def with_options(self, **options: Any) -> Any:
        """Return a copy of the flow with other options. Unlike Prefect's method, keep this subclass."""
        flow = super().with_options(**options)
        flow.__class__ = OverridableFlow
        return flow
