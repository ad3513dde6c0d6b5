"""How settings are declared: the base class, the markers, and defaults that depend on a profile or a method.

A step declares the group of settings that it uses, and a flow's config inherits from its steps' groups.
One setting never switches another. A method is chosen by name, and the settings of other methods are refused.
This module imports little, so that `--help` is quick.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_serializer, model_validator

PROFILES = ("quick", "standard", "paper")


@dataclass(frozen=True)
class Reads:
    """Marks a setting that names something to read. Runs are named after the flow's `main` input."""

    kind: Literal["data", "model", "index"] = "data"
    on_workers: bool = False
    main: bool = False


@dataclass(frozen=True)
class Writes:
    """Marks a setting that names a file or a folder to write.

    For a folder, `names` is a regular expression for the files in it that the command may replace.
    """

    names: str | None = None


class Only:
    """Marks a setting that only some methods use, as in `Annotated[float, Only("head", "matcher", "mlm")]`.

    `selector` is the setting that chooses the method, and `values` are its values that use the marked
    setting. `unless` gives instead the one value that does not. An unused setting must keep its default,
    and is left out of `--help-all`, `--dry-run` and MLflow's parameters.
    """

    def __init__(self, selector: str, *values: Any, unless: str | None = None) -> None:
        self.selector, self.values, self.unless = selector, values, unless

    def allows(self, chosen: Any) -> bool:
        return chosen in self.values if self.values else chosen != self.unless

    def refusal(self, name: str, chosen: Any) -> str:
        """Return the message for the setting `name`, which was given although `chosen` does not use it."""
        choices = [_as_flag(self.selector, value) for value in self.values if value is not None]
        other_way = f", or give {' or '.join(choices)}" if choices else ""
        return f"{flag(name)} is not used with {_as_flag(self.selector, chosen)}. Leave it out{other_way}"


@dataclass(frozen=True)
class DependentDefault:
    """A pydantic default factory that looks a default up by method and then by profile.

    If the default depends on the profile alone, `selector` is None and `values` has the one key None.
    """

    description: str
    selector: str | None
    values: Mapping[str | None, Mapping[str, Any]]

    def __call__(self, earlier: dict[str, Any]) -> Any:
        method = earlier[self.selector] if self.selector else None
        # A method that is not listed takes the defaults of the first one.
        profiles = self.values.get(method) or next(iter(self.values.values()))
        return profiles[earlier.get("profile", "standard")]


def flag(name: str) -> str:
    """Return the command-line flag of a setting."""
    return f"--{name.replace('_', '-')}"


def as_typed(value: Any) -> str:
    """Write a setting's value as a user would type it after its flag."""
    if isinstance(value, list):
        return " ".join(map(as_typed, value))
    return value if isinstance(value, str) else str(value).lower()


def _as_flag(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return flag(name if value else f"no_{name}")
    return f"{flag(name)} {as_typed(value)}"


def _summary(texts: Mapping[Any, str]) -> str:
    """List each text after its keys: "quick, standard: 1; paper: 10". If all are equal, return that text."""
    keys_of: dict[str, list[str]] = {}
    for key, text in texts.items():
        keys_of.setdefault(text, []).append(key)
    if len(keys_of) == 1:
        return next(iter(keys_of))
    return "; ".join(f"{', '.join(keys)}: {text}" for text, keys in keys_of.items())


def _dependent(default: DependentDefault, limits: dict[str, Any]) -> Any:
    # Prefect's form cannot show a computed default, so the description lists the defaults.
    defaults = _summary(
        {
            method: _summary({profile: as_typed(value) for profile, value in profiles.items()})
            for method, profiles in default.values.items()
        }
    )
    description = f"{default.description} ({defaults})"
    return Field(default_factory=default, description=description, kw_only=True, **limits)


def setting(default: Any, description: str, **limits: Any) -> Any:
    """Declare a setting that is given with a flag. `limits` are pydantic's constraints, such as `ge=1`."""
    return Field(default, description=description, kw_only=True, **limits)


def by_profile(quick: Any, standard: Any, paper: Any, description: str, **limits: Any) -> Any:
    """Declare a setting with a default for each profile. The config must have `Profiled` as its last base."""
    profiles = dict(zip(PROFILES, (quick, standard, paper), strict=True))
    return _dependent(DependentDefault(description, None, {None: profiles}), limits)


def by_method(selector: str, defaults: Mapping[str, Any], description: str, **limits: Any) -> Any:
    """Declare a setting with a default for each method that the earlier setting `selector` can choose.

    A key of `defaults` names one method, or several with spaces between. A value is one default, or a tuple
    with one for each profile: `by_method("head", {"blend table": 30, "mlm": (1, 1, 1000)}, "Epochs.")`.
    """
    values: dict[str | None, Mapping[str, Any]] = {}
    for methods, default in defaults.items():
        each = default if isinstance(default, tuple) else (default,) * len(PROFILES)
        values |= {method: dict(zip(PROFILES, each, strict=True)) for method in methods.split()}
    return _dependent(DependentDefault(description, selector, values), limits)


class Settings(BaseModel):
    """A frozen group of settings. Its fields become flags, Prefect's form and MLflow's parameters."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, validate_default=True, allow_inf_nan=False, defer_build=True
    )

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        """Put the positional settings before those with a flag, whatever the order of the base classes."""
        fields = cls.model_fields
        for name in [name for name, field in fields.items() if field.kw_only]:
            fields[name] = fields.pop(name)

    def unused(self) -> dict[str, Only]:
        """Return the settings that the chosen methods do not use, each with the marker that excludes it."""
        chosen = dict(self)
        return {
            name: marker
            for name, field in type(self).model_fields.items()
            for marker in field.metadata
            if isinstance(marker, Only)
            and marker.selector in chosen
            and not marker.allows(chosen[marker.selector])
        }

    @model_validator(mode="after")
    def _refuse_unused(self) -> Self:
        # The default is accepted, because Prefect's form sends every setting that has one.
        for name, marker in self.unused().items():
            field = type(self).model_fields[name]
            if getattr(self, name) != field.get_default(call_default_factory=True, validated_data=dict(self)):
                raise ValueError(marker.refusal(name, getattr(self, marker.selector)))
        return self

    @model_serializer(mode="wrap")
    def _without_unused(self, serialize: Any) -> dict[str, Any]:
        unused = self.unused()
        return {name: value for name, value in serialize(self).items() if name not in unused}

    def narrowed(self, group: type["Settings"]) -> Any:
        """Return an instance of the base class `group`, with this config's values for its fields."""
        return group.model_construct(**{name: getattr(self, name) for name in group.model_fields})

    def places(self, marker_type: type[Any]) -> list[tuple[Any, str]]:
        """Return a (marker, URL) pair for each path or URL in the settings marked `Reads`, or `Writes`."""
        return [
            (marker, url)
            for name, value in self
            for marker in type(self).model_fields[name].metadata
            if value and isinstance(marker, marker_type)
            for url in (value if isinstance(value, list) else [value])
        ]
