"""Lay out the `--out` folder: each run writes to a subfolder of `runs/`.

If a run's model version is the default one (the champion), its files are also copied to the top level.
"""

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
from silversmith.tasks.common.writers.folders import names_in_ledger, write_folder

# The MLflow tag that holds the path of a run's output folder. A model version has this tag too, with the
# folder of the latest run that produced it.
OUTPUTS = "outputs"


def new_run_folder(out: str) -> str:
    """Return the current run's own folder under `out`, and record the folder in the run's tags."""
    run = RUN.get()
    folder = f"{absolute(out)}/runs/{time.strftime('%Y-%m-%dT%H%M%S', time.gmtime())}-{run.id[:6]}"
    run.client.set_tag(run.id, OUTPUTS, settings.portable(folder))
    return folder


def _followed_model_file(folder: str) -> str:
    """Return the URL of the file `OUT/.silversmith-latest`, given one run's folder, `OUT/runs/<run>`.

    Several models may share the output folder `OUT`. This file names the model whose latest outputs are
    copied to the top level of `OUT`.
    """
    return f"{folder.rpartition('/runs/')[0]}/.silversmith-latest"


def make_latest(folder: str, model: str | None) -> str:
    """Copy a run's files from `OUT/runs/<run>/` up to `OUT/`, and return the `OUT` folder.

    If `model` is given, it is recorded as the name of the model that the files in `OUT/` come from.
    """
    out = folder.rpartition("/runs/")[0]
    write_folder(
        out, {name: partial(storage.read_bytes, f"{folder}/{name}") for name in names_in_ledger(folder)}
    )
    if model:
        storage.write_bytes(_followed_model_file(folder), model.encode())
    return out


def follow_champion(folder: str, model: Registration | None) -> None:
    """Copy a run's outputs from `folder`, which is `OUT/runs/<run>/`, up to `OUT/` if they are now current.

    `OUT/` shows the results of one model's champion (its default version). The first matching rule applies:

    1. If the run registered no model, copy the files.
    2. If `OUT/` shows the results of a different model, only log a warning.
    3. If the run's model version is the champion, copy the files.
    4. Otherwise do nothing. `silversmith models promote` copies the files if the user promotes the version.
    """
    if not model:
        make_latest(folder, None)
        return
    registry.set_tag(registry.find_version(model.reference), OUTPUTS, settings.portable(folder))
    followed = (
        storage.read_bytes(file).decode()
        if storage.exists(file := _followed_model_file(folder))
        else model.name
    )
    if followed != model.name:
        promotion = shell_command("models", "promote", model.name, str(model.version))
        LOG.warning(f"The latest outputs follow {followed}. To have them follow this model: {promotion}")
    elif model.is_champion:
        make_latest(folder, model.name)


def folder_of(version: Any) -> str | None:
    """Return the output folder of the latest run that produced this model version, or None if it has none."""
    return settings.resolved(version.tags[OUTPUTS]) if OUTPUTS in version.tags else None
