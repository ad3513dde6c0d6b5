"""An --out folder that keeps each run's files under `runs`, and has the champion's latest at its top."""

import time
from functools import partial
from typing import Any

from silversmith.infra import settings, storage
from silversmith.infra.tracking import registry
from silversmith.infra.tracking.runs import RUN
from silversmith.infra.urls import absolute
from silversmith.tasks.common.promotion.registering import Registration
from silversmith.tasks.common.writing.folders import own_names, write_folder

# A run's folder is in this tag of the run, and that of a version's last run in this tag of the version.
OUTPUTS = "outputs"


def new_run_folder(out: str) -> str:
    run = RUN.get()
    folder = f"{absolute(out)}/runs/{time.strftime('%Y-%m-%dT%H%M%S', time.gmtime())}-{run.id[:6]}"
    run.client.set_tag(run.id, OUTPUTS, settings.portable(folder))
    return folder


def make_latest(folder: str) -> str:
    """Copy a run's files to the top of the --out folder, and say where that is."""
    out = folder.rpartition("/runs/")[0]
    write_folder(out, {name: partial(storage.read_bytes, f"{folder}/{name}") for name in own_names(folder)})
    return out


def follow_champion(folder: str, model: Registration | None) -> None:
    """A challenger's files stay in its run's folder until it is promoted."""
    if model:
        registry.set_tag(registry.find_version(model.reference), OUTPUTS, settings.portable(folder))
    if not model or model.is_champion:
        make_latest(folder)


def folder_of(version: Any) -> str | None:
    return settings.resolved(version.tags[OUTPUTS]) if OUTPUTS in version.tags else None
