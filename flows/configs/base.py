"""The settings that flows share, and the means to declare more."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PlainSerializer, StringConstraints

from silversmith.infra.settings import resolved
from silversmith.infra.urls import redact

# Prefect and MLflow store a config's JSON, which must hold no credentials.
Url = Annotated[
    str, StringConstraints(min_length=1), AfterValidator(resolved), PlainSerializer(redact, when_used="json")
]
Device = Literal["auto", "cpu", "cuda"]
Profile = Literal["quick", "standard", "paper"]

DEVICE = "Where neural models run; auto takes a GPU if there is one."
ENCODER = "The model to start from: a name or folder."


def setting(default: Any, description: str, **limits: Any) -> Any:
    return Field(default, description=description, kw_only=True, **limits)


def by_profile(quick: Any, standard: Any, paper: Any, description: str, **limits: Any) -> Any:
    """A setting whose default the profile decides."""
    values = {"quick": quick, "standard": standard, "paper": paper}
    sharing: dict[str, list[str]] = {}
    for profile, value in values.items():
        shown = (
            " ".join(value)
            if isinstance(value, list)
            else str(value).lower()
            if not isinstance(value, str)
            else value
        )
        sharing.setdefault(shown, []).append(profile)
    defaults = "; ".join(f"{', '.join(profiles)}: {shown}" for shown, profiles in sharing.items())
    return Field(
        default_factory=lambda data: values[data.get("profile", "standard")],
        description=f"{description} ({defaults})",
        kw_only=True,
        **limits,
    )


class Config(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, validate_default=True, allow_inf_nan=False, defer_build=True
    )


class Profiled(Config):
    profile: Profile = setting(
        "standard",
        "quick takes minutes, standard under an hour on two cores, and paper is the published method.",
    )
    seed: int = setting(0, "The seed of all random choices.", ge=0, lt=2**31)


class Decodes(Config):
    encoding: str | None = setting(None, "The files' encoding, if not UTF-8, UTF-16 or Windows-1252.")


class Reads(Decodes):
    text_field: str | None = setting(None, "The column of the text, if it has none of the usual names.")
    id_field: str | None = setting(None, "The column of the id. Without one, ids are made of file and line.")


class ReadsLines(Reads):
    per_line: bool = setting(False, "Read each line of a plain text file as a document.")


class ReadsCorpus(ReadsLines):
    max_rejects: float = setting(
        0.1, "Fail if more than this share of the records is unreadable.", ge=0, le=1
    )


class Distributed(Config):
    """The settings of a flow. The first of them lists its inputs."""

    workers: int | None = setting(None, "Local Dask workers. The default is one for each core.", ge=1)


class Trains(Profiled):
    """What every neural training has. A pipeline adds the settings whose defaults are its own."""

    device: Device = setting("auto", DEVICE)
    max_steps: int | None = setting(None, "The most optimiser steps.", ge=1)
    accumulation: int = setting(1, "Batches in an optimiser step, for each process.", ge=1)
    processes: int | None = setting(
        None, "Processes that train data-parallel. The default is one for each GPU.", ge=1
    )


def model_choice(default: str) -> Any:
    return setting(default, "A registered name, a models:/ URI or an exported folder.")


def model_name(default: str) -> Any:
    return setting(default, "The name to register the model under.", pattern=r"^\w[\w. -]*$", max_length=200)
