"""An --out folder that keeps each run's files under `runs`, and has the champion's latest at its top."""

import time
from functools import partial
from typing import Any

from silversmith.errors import LOG
from silversmith.infra import settings, storage
from silversmith.infra.tracking import registry
from silversmith.infra.tracking.runs import RUN
from silversmith.infra.urls import absolute
from silversmith.tasks.common.registry.registration import Registration
from silversmith.tasks.common.reports.conclusions import shell_command
from silversmith.tasks.common.writers.folders import own_names, write_folder

# A run's folder is in this tag of the run, and that of a version's last run in this tag of the version.
OUTPUTS = "outputs"


def new_run_folder(out: str) -> str:
    run = RUN.get()
    folder = f"{absolute(out)}/runs/{time.strftime('%Y-%m-%dT%H%M%S', time.gmtime())}-{run.id[:6]}"
    run.client.set_tag(run.id, OUTPUTS, settings.portable(folder))
    return folder


def _followed(folder: str) -> str:
    """The file that names the model whose champion the top of the --out folder follows."""
    return f"{folder.rpartition('/runs/')[0]}/.silversmith-latest"


def make_latest(folder: str, model: str | None) -> str:
    """Copy a run's files to the top of the --out folder, and say where that is."""
    out = folder.rpartition("/runs/")[0]
    write_folder(out, {name: partial(storage.read_bytes, f"{folder}/{name}") for name in own_names(folder)})
    if model:
        storage.write_bytes(_followed(folder), model.encode())
    return out


def follow_champion(folder: str, model: Registration | None) -> None:
    """A challenger's files, or another model's, stay in their run's folder until that version is promoted."""
    if not model:
        make_latest(folder, None)
        return
    registry.set_tag(registry.find_version(model.reference), OUTPUTS, settings.portable(folder))
    followed = storage.read_bytes(file).decode() if storage.exists(file := _followed(folder)) else model.name
    if followed != model.name:
        promotion = shell_command("models", "promote", model.name, str(model.version))
        LOG.warning(f"The latest outputs follow {followed}. To have them follow this model: {promotion}")
    elif model.is_champion:
        make_latest(folder, model.name)


def folder_of(version: Any) -> str | None:
    return settings.resolved(version.tags[OUTPUTS]) if OUTPUTS in version.tags else None
