"""Find and load a model, given its registered name, a `models:/` URI or the path of an exported folder."""

import os
import shutil
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from silversmith.errors import LOG, SilversmithError
from silversmith.infra import settings, storage
from silversmith.infra.engine import Folder
from silversmith.infra.engine.keys import Function
from silversmith.infra.storage.digests import folder_digest
from silversmith.infra.urls import is_remote
from silversmith.models.bundle import CARD, check_pipeline, pipeline_of
from silversmith.pipelines import PIPELINES
from silversmith.tasks.common.registry import built_in
from silversmith.tasks.common.registry.names import built_in_reference
from silversmith.tasks.common.registry.shared_model import SharedModel


def is_exported(model: str | os.PathLike[str]) -> bool:
    """Return whether a model reference is the path of a folder, and not a name in the registry."""
    folder = Path(model).expanduser()
    return (folder / CARD).exists() or folder.is_absolute() or os.fspath(model).startswith(".")


def resolve_model(model: str | os.PathLike[str]) -> tuple[str, Path]:
    """Find a model by name or path. Return a reference to that exact version, and its local folder.

    For example, `factcheck` gives `models:/factcheck/3`, which still means the same model after another
    version becomes the default. While `factcheck` has no champion, it gives `factcheck@built-in`.
    """
    if is_exported(model):
        return str(folder := Path(model).expanduser().absolute()), folder
    if pipeline := built_in.pipeline_of(os.fspath(model)):
        return built_in_reference(pipeline), built_in.folder_of(pipeline)
    # Imported here so that loading an exported folder does not import MLflow.
    from silversmith.infra.tracking import registry

    if registry.means_built_in(name := os.fspath(model)):
        return resolve_model(built_in_reference(name))
    version = registry.find_version(name)
    return f"models:/{version.name}/{version.version}", registry.bundle_of(version)


def _folder_of(model: str | os.PathLike[str]) -> Path:
    """Return a model's folder. Log a warning if a bare name gave the built-in model."""
    reference, folder = resolve_model(model)
    if built_in.pipeline_of(reference) == os.fspath(model):
        LOG.warning(f"{model} has no champion, so the built-in model is used. {reference} names it.")
    return folder


def load_model(model: str | os.PathLike[str], device: str = "auto", pipeline: str | None = None) -> Any:
    """Load a model by name or path, and return the object that makes its predictions.

    If `pipeline` is given, such as "factcheck", a model of any other pipeline raises an error.
    """
    folder = _folder_of(model)
    if (pipeline := pipeline or pipeline_of(folder)) not in PIPELINES:
        raise SilversmithError(f"This release has no {pipeline} pipeline. Upgrade Silversmith.")
    return resolve_name(PIPELINES[pipeline].loader)(folder, device)


def share_model(model: str, pipeline: str) -> SharedModel:
    """Find a model by name or path, and return a `SharedModel` handle from which Dask workers can load it.

    If the workers may be on other machines, the model's folder is first copied to the shared storage.
    """
    folder, root = _folder_of(model), settings.storage_root()
    check_pipeline(folder, pipeline)
    url, digest = str(folder), folder_digest(folder)
    if (is_remote(root) or settings.scheduler_address()) and not url.startswith(f"{root}/"):
        url = f"{root}/models/{digest}"
        if storage.sizes(url) != storage.sizes(str(folder)):
            storage.copy_folder(str(folder), url)
    return trained_model(Folder(url, digest), pipeline)


def export_model(model: str, out: Path) -> str:
    """Copy a model's files into a new or empty folder, and return the reference to its exact version."""
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise SilversmithError(f"{out} already holds something. Give --out a new or empty folder.")
    reference, folder = resolve_model(model)
    pipeline_of(folder)  # This raises if the folder holds no model.
    try:
        shutil.copytree(folder, out, dirs_exist_ok=True)
    except OSError as error:
        raise SilversmithError(
            f"Cannot export to {out}: {error}. Check the folder and the free space."
        ) from error
    return reference


def trained_model(folder: Folder, pipeline: str) -> SharedModel:
    """Wrap a newly trained model's folder in a `SharedModel` handle, from which Dask workers can load it."""
    return SharedModel(folder, Function(PIPELINES[pipeline].loader))
