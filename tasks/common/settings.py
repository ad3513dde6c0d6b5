"""The pydantic base class and helpers for declaring settings, which become command-line flags.

Each pipeline step declares its settings in a class. A flow's config inherits from its steps' classes.

The user chooses an algorithm explicitly, with a flag such as `--head mlm`. Other flags never change that
choice: passing a flag that the chosen algorithm does not use is an error. A setting's default may depend on
the algorithm, or on `--profile` (quick, standard or paper).

This module has few imports, so that `--help` is quick.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_serializer, model_validator

PROFILES = ("quick", "standard", "paper")


@dataclass(frozen=True)
class Reads:
    """Marks a setting whose value is an input: a path, a URL or a model's name.

    If `on_workers` is true, the Dask workers must be able to read the input. If `main` is true, it is the
    flow's main input, and runs are named after it.
    """

    kind: Literal["data", "model", "index"] = "data"
    on_workers: bool = False
    main: bool = False


@dataclass(frozen=True)
class Writes:
    """An annotation for a setting whose value is an output path: a file or a folder.

    For a folder, `names` is a regular expression that matches the file names that the command may overwrite.
    """

    names: str | None = None


class Only:
    """Marks a setting that applies only when another setting has certain values.

    For example, `Only("head", "matcher", "mlm")` means only with `--head matcher` or `--head mlm`.
    `Only("head", unless="mlm")` means with any `--head` except "mlm".

    A setting that does not apply must keep its default. It is left out of `--help-all`, `--dry-run` and
    MLflow's parameters.
    """

    def __init__(self, selector: str, *values: Any, unless: Any = None) -> None:
        self.selector, self.values, self.unless = selector, values, unless

    def allows(self, chosen: Any) -> bool:
        return chosen in self.values if self.values else chosen != self.unless

    def refusal(self, name: str, value: Any, chosen: Any) -> str:
        """Return the error message for a flag that has no effect with the value of another flag.

        `name` and `value` describe the flag that has no effect. The argument `chosen` is the value of the
        other flag, such as "mlm" for `--head mlm`.
        """
        given = as_flag(name, value) if isinstance(value, bool) else flag(name)
        choices = [as_flag(self.selector, choice) for choice in self.values if choice is not None]
        other_way = f", or give {' or '.join(choices)}" if choices else ""
        return f"{given} is not used with {as_flag(self.selector, chosen)}. Leave it out{other_way}"


@dataclass(frozen=True)
class DependentDefault:
    """A pydantic default factory for a setting whose default depends on other settings.

    `selector` names a setting that chooses a method, such as "head". With `--head mlm --profile quick`, the
    default is `values["mlm"]["quick"]`. If only `--profile` matters, `selector` is None, and the default is
    `values[None]["quick"]`.
    """

    description: str
    selector: str | None
    values: Mapping[str | None, Mapping[str, Any]]

    def __call__(self, earlier: dict[str, Any]) -> Any:
        method = earlier[self.selector] if self.selector else None
        # `method` is the value of a setting such as `--head`. If no defaults were declared for that value,
        # use the first ones that were declared.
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


def as_flag(name: str, value: Any) -> str:
    """Format a setting and its value as a user would type them, such as `--head mlm` or `--no-heads`."""
    if isinstance(value, bool):
        return flag(name if value else f"no_{name}")
    return f"{flag(name)} {as_typed(value)}"


def _summary(texts: Mapping[Any, str]) -> str:
    """Format a setting's defaults for its help text, grouping equal ones: "quick, standard: 1; paper: 10".

    If all the defaults are equal, return just that value.
    """
    keys_of: dict[str, list[str]] = {}
    for key, text in texts.items():
        keys_of.setdefault(text, []).append(key)
    if len(keys_of) == 1:
        return next(iter(keys_of))
    return "; ".join(f"{', '.join(keys)}: {text}" for text, keys in keys_of.items())


def _dependent(default: DependentDefault, limits: dict[str, Any]) -> Any:
    # Prefect's web form for starting a run cannot show a computed default, so the help text lists them all.
    texts = {
        method: _summary({profile: as_typed(value) for profile, value in profiles.items()})
        for method, profiles in default.values.items()
    }
    if len(set(texts.values())) > 1:
        texts = {method: f"[{text}]" if "; " in text else text for method, text in texts.items()}
    defaults = _summary(texts)
    description = f"{default.description} ({defaults})"
    return Field(default_factory=default, description=description, kw_only=True, **limits)


def setting(default: Any, description: str, **limits: Any) -> Any:
    """Declare a setting that is given with a flag. `limits` are pydantic's constraints, such as `ge=1`."""
    return Field(default, description=description, kw_only=True, **limits)


def by_profile(quick: Any, standard: Any, paper: Any, description: str, **limits: Any) -> Any:
    """Declare a setting whose default depends on `--profile`, which is quick, standard or paper.

    The config class must list `Profiled` as its last base class, so that the profile is validated first.
    """
    profiles = dict(zip(PROFILES, (quick, standard, paper), strict=True))
    return _dependent(DependentDefault(description, None, {None: profiles}), limits)


def by_method(selector: str, defaults: Mapping[str, Any], description: str, **limits: Any) -> Any:
    """Declare a setting whose default depends on the value of another setting, such as `--head`.

    `selector` names that other setting, which must be declared earlier. `defaults` maps its values to this
    setting's defaults. For example:

        by_method("head", {"blend table": 30, "mlm": (1, 1, 1000)}, "Epochs.")

    Here the default is 30 with `--head blend` or `--head table`. With `--head mlm`, the tuple gives a default
    for each `--profile`: quick, standard and paper.
    """
    values: dict[str | None, Mapping[str, Any]] = {}
    for methods, default in defaults.items():
        each = default if isinstance(default, tuple) else (default,) * len(PROFILES)
        values |= {method: dict(zip(PROFILES, each, strict=True)) for method in methods.split()}
    return _dependent(DependentDefault(description, selector, values), limits)


class Settings(BaseModel):
    """The base class of immutable groups of settings.

    Each field becomes a command-line flag, an input in Prefect's web form, and a parameter logged to MLflow.
    """

    model_config = ConfigDict(
        extra="forbid", frozen=True, validate_default=True, allow_inf_nan=False, defer_build=True
    )

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        """Reorder the fields so that positional arguments precede flags, whatever the order of the bases."""
        fields = cls.model_fields
        for name in [name for name, field in fields.items() if field.kw_only]:
            fields[name] = fields.pop(name)

    def unused(self) -> dict[str, Only]:
        """Return the settings that have no effect, given the values of other settings such as `--head`.

        The result maps each one's name to its `Only` annotation, which says when the setting does apply.
        """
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
        # Reject a setting that does not apply, for instance to the chosen `--head`, if its value is not the
        # default. Default values must pass, because Prefect's web form submits every field, even untouched
        # ones.
        for name, marker in self.unused().items():
            field = type(self).model_fields[name]
            if getattr(self, name) != field.get_default(call_default_factory=True, validated_data=dict(self)):
                raise ValueError(marker.refusal(name, getattr(self, name), getattr(self, marker.selector)))
        return self

    @model_serializer(mode="wrap")
    def _without_unused(self, serialize: Any) -> dict[str, Any]:
        unused = self.unused()
        return {name: value for name, value in serialize(self).items() if name not in unused}

    def narrowed(self, group: type["Settings"]) -> Any:
        """Convert this config to one of its base classes, `group`, dropping the other settings."""
        return group.model_construct(**{name: getattr(self, name) for name in group.model_fields})

    def places(self, marker_type: type[Any]) -> list[tuple[Any, str]]:
        """List this config's input paths if `marker_type` is `Reads`, or its output paths if it is `Writes`.

        Each item is a pair of the setting's annotation and one path or URL.
        """
        return [
            (marker, url)
            for name, value in self
            for marker in type(self).model_fields[name].metadata
            if value and isinstance(marker, marker_type)
            for url in (value if isinstance(value, list) else [value])
        ]
