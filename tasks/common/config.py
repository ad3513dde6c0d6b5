"""The settings that several pipelines share. They are declared with the helpers in `settings.py`."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, PlainSerializer, StringConstraints

from silversmith.infra.settings import WORKER_WAIT, resolved
from silversmith.infra.urls import redact
from silversmith.tasks.common.settings import Reads, Settings, Writes, by_profile, setting

# The type of a setting that holds a path or URL. Passwords and tokens are redacted when the config is
# serialised to JSON, because Prefect and MLflow store that JSON.
Url = Annotated[
    str, StringConstraints(min_length=1), AfterValidator(resolved), PlainSerializer(redact, when_used="json")
]
MAIN = Reads(on_workers=True, main=True)
SHARD_FILES = Writes(r"(?:_cited/)?(?:[^/]*\.parquet|_manifest\.json|_rejects\.jsonl)")
PretrainedName = Annotated[str, Reads("model", on_workers=True)]
ModelName = Annotated[str, Reads("model")]
OutFile = Annotated[Url | None, Writes()]


def _no_workbook(url: str | None) -> str | None:
    if url and url.lower().endswith((".xlsx", ".xls", ".ods")):
        raise ValueError("workbooks cannot be written. End the name in .csv, which spreadsheets open")
    return url


NO_WORKBOOK = AfterValidator(_no_workbook)
RowsFile = Annotated[OutFile, NO_WORKBOOK]
MODEL_NAME = r"^\w[\w. -]*$"
FORMATS = "JSONL, CSV, TSV or Parquet, by its extension"


def column(what: str) -> Any:
    """Declare a setting such as `--text-field`, with which the user names a column of the input.

    `what` says in the help text what the column holds, such as "text".
    """
    return setting(None, f"The column of the {what}, if it has none of the usual names.")


def model_choice(default: str) -> Any:
    """Declare the `--model` setting of a command that uses a trained model."""
    return setting(default, "A registered name, a models:/ URI or an exported folder.")


def model_name(default: str) -> Any:
    """Declare the `--name` setting of a command that registers a model."""
    return setting(default, "The name to register the model under.", pattern=MODEL_NAME, max_length=200)


class Profiled(Settings):
    """Adds `--profile`, which chooses a named set of default values: quick, standard or paper."""

    profile: Literal["quick", "standard", "paper"] = setting(
        "standard", "quick takes minutes, standard under an hour on two cores, and paper is as published."
    )


class Seeded(Settings):
    seed: int = setting(0, "The seed of all random choices.", ge=0, lt=2**31)


class KeepsLabels(Settings):
    forget_labels: bool = setting(False, "Ignore the labels that earlier runs stored under this name.")


class Decodes(Settings):
    encoding: str | None = setting(None, "The files' encoding, such as cp1252, if it is not UTF-8.")


class ReadsRows(Decodes):
    text_field: str | None = column("text")
    id_field: str | None = setting(None, "The column of the id. Without one, each record is given an id.")


class ReadsLines(ReadsRows):
    per_line: bool = setting(False, "Read each line of a plain text file as a document.")


class ReadsCorpus(ReadsLines):
    max_rejects: float = setting(
        0.1, "Fail if more than this share of the records is unreadable.", ge=0, le=1
    )


class OnDevice(Settings):
    device: Literal["auto", "cpu", "cuda"] = setting(
        "auto", "Where networks run. auto takes a GPU if there is one."
    )


class KeepsColumns(Settings):
    keep: list[str] = setting([], "Columns of the input to copy into the output.")


class WritesPage(Settings):
    html: OutFile = setting(None, "Also write the highlighted results to this HTML file.")


class MayDistribute(WritesPage):
    distributed: bool = setting(False, "Run as a flow on the cluster, for a large input.")


class FlowConfig(Settings):
    """The settings that every flow has, which concern its Dask cluster."""

    workers: int | None = setting(None, "The most local Dask workers. By default, one a core.", ge=1)
    worker_wait: float = setting(
        WORKER_WAIT, "Seconds to wait for a worker, or a GPU worker, that is late or lost.", ge=0
    )


VALIDATION_STEPS = "Steps between validations. The default is four validations in all."
BFLOAT16 = "Train in bfloat16 on a CPU that has instructions for it."


class Training(Seeded):
    """The settings that every neural network's training has.

    The first five fields have no default here, because each pipeline gives them its own.
    """

    # These settings are left out of the cache key, so changing them does not retrain a model. They only
    # divide a batch among processes and into micro-batches, which does not change the result.
    UNKEYED: ClassVar = ("processes", "splits")

    epochs: float
    max_minutes: float | None
    batch_size: int
    learning_rate: float
    head_learning_rate: float
    max_steps: int | None = setting(None, "The most optimiser steps.", ge=1)
    warmup: float = setting(0.06, "The share of the steps that warm the learning rate up.", ge=0, le=1)
    accumulation: int = setting(1, "Batches whose gradients are accumulated in one optimiser step.", ge=1)
    processes: int | None = setting(
        None, "Processes that share each batch of a network. The default is one for each GPU.", ge=1
    )
    splits: int = setting(
        1, "Micro-batches for each batch, to save memory. Doubled whenever the GPU runs out of memory.", ge=1
    )
    validation_steps: int | None = setting(None, VALIDATION_STEPS, ge=1)
    bfloat16: bool = setting(False, BFLOAT16)
    freeze_embeddings: bool = by_profile(True, True, False, "Do not train the encoder's token embeddings.")
