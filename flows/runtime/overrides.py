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
    """Build the signature of a flow whose config class is `kind`, such as `(config, *, seed=None, ...)`.

    Each field of the config becomes an optional keyword parameter of the same type. Constraints such as
    minimum values are not copied, because `overridden` validates the whole config afterwards.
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

    The copy is built only from the fields that the user set, so the defaults are computed again. This matters
    when `profile` is overridden, because many defaults depend on the profile.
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
    """A Prefect flow that keeps clutter and credentials out of the parameters that Prefect stores for a run.

    The flow has an optional parameter for each field of its config, and most of them are None in any one run.
    """

    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        """Return a run's parameters for Prefect to store, omitting None values and any passwords in URLs."""
        given = {name: _without_credentials(value) for name, value in parameters.items() if value is not None}
        return super().serialize_parameters(given)

    def with_options(self, **options: Any) -> Any:
        """Return a copy with other options, keeping this class. Prefect's method gives a plain `Flow`."""
        flow = super().with_options(**options)
        flow.__class__ = OverridableFlow
        return flow
