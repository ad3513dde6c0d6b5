"""Expose each field of a flow's config as a parameter of the flow, which overrides the field for one run.

This is what makes `train(config, seed=1)` and `prefect deployment run ... -p seed=1` work.
"""

from inspect import Parameter, Signature
from typing import Annotated, Any

from prefect import Flow
from pydantic import Field, ValidationError

from silversmith.errors import SilversmithError
from silversmith.infra.urls import redact
from silversmith.tasks.common.settings import Settings


def signature_for(kind: type[Settings]) -> Signature:
    """Return a flow's signature: `config`, then an optional keyword parameter for each of its fields.

    The parameters have the fields' types but not their constraints, which `overridden` checks on the whole
    config.
    """
    settings = [
        Parameter(
            name,
            Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[
                field.annotation | None,  # type: ignore[operator]
                Field(description=f"Overrides the config's {name}."),
            ],
        )
        for name, field in kind.model_fields.items()
    ]
    return Signature([Parameter("config", Parameter.POSITIONAL_OR_KEYWORD, annotation=kind), *settings])


def overridden(config: Any, **overrides: Any) -> Any:
    """Return the config with the overrides applied. An override of None is ignored.

    Fields that the user never set get their defaults anew, because overriding `profile` changes those
    defaults.
    """
    if not (given := {name: value for name, value in overrides.items() if value is not None}):
        return config
    try:
        return type(config)(**{name: getattr(config, name) for name in config.model_fields_set} | given)
    except ValidationError as error:
        problem = error.errors()[0]
        names = ", ".join(map(str, problem["loc"][:1] or given))
        raise SilversmithError(f"Cannot override {names}: {problem['msg']}.") from None


def _without_credentials(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_without_credentials, value))
    return redact(value) if isinstance(value, str) else value


class OverridableFlow(Flow[..., Any]):
    """A Prefect flow whose runs record only the overrides that were given, without credentials."""

    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """Return the parameters for Prefect to store, without unset overrides or passwords in URLs."""
        given = {name: _without_credentials(value) for name, value in parameters.items() if value is not None}
        return super().serialize_parameters(given)

    def with_options(self, **options: Any) -> Any:
        """Return a copy with other options, keeping this class. Prefect's method gives a plain `Flow`."""
        flow = super().with_options(**options)
        flow.__class__ = OverridableFlow
        return flow
