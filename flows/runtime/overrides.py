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
    """Build the signature of a flow whose config class is `kind`. It looks like `(config, *, seed=None)`.

    Each field of the config becomes an optional keyword parameter of the same type. Constraints such as
    minimum values are not copied, because the whole config is validated again after any override.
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
        raise SilversmithError(f"Cannot override {names}: {problem['msg']}.") from None


def _without_credentials(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_without_credentials, value))
    return redact(value) if isinstance(value, str) else value


class OverridableFlow(Flow[..., Any]):
    """A Prefect flow that omits None values and credentials when Prefect records a run's parameters.

    Each field of the flow's config is also an optional parameter of the flow. Most of these are None in any
    one run, and would clutter Prefect's UI.
    """

    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """Return a run's parameters for Prefect to store, omitting None values and any passwords in URLs."""
        given = {name: _without_credentials(value) for name, value in parameters.items() if value is not None}
        return super().serialize_parameters(given)

    def with_options(self, **options: Any) -> Any:
        """Return a copy of the flow with other options. Unlike Prefect's method, keep this subclass."""
        flow = super().with_options(**options)
        flow.__class__ = OverridableFlow
        return flow
