"""Each setting of a flow's config is also a parameter of the flow, which overrides it for one run."""

from inspect import Parameter, Signature
from typing import Annotated, Any

from prefect import Flow
from pydantic import Field, ValidationError

from silversmith.errors import SilversmithError
from silversmith.infra.urls import redact
from silversmith.tasks.common.config import Settings


def signature_for(kind: type[Settings]) -> Signature:
    """None leaves a setting as it is. The config checks each value, once it has them all."""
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
    """The defaults are worked out again, since a new profile changes them."""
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
    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """A run's page lists only the overrides that it was given."""
        given = {name: _without_credentials(value) for name, value in parameters.items() if value is not None}
        return super().serialize_parameters(given)

    def with_options(self, **options: Any) -> Any:
        """Prefect's own would give a plain flow."""
        flow = super().with_options(**options)
        flow.__class__ = OverridableFlow
        return flow
