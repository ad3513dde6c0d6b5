"""From a model's name, URI or folder to its predictor."""

import os
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

from silversmith.errors import SilversmithError
from silversmith.infra import settings, storage
from silversmith.infra.urls import is_remote
from silversmith.models.bundle import CARD, pipeline_of

_LOADERS = {"factcheck": ("checker", "load_checker"), "treebank": ("auditor", "load_auditor")}


def model_folder(model: str | os.PathLike[str]) -> Path:
    """An exported folder, which needs no MLflow, or else that of a registered version."""
    reference, folder = os.fspath(model), Path(model).expanduser()
    if (folder / CARD).exists() or folder.is_absolute() or reference.startswith("."):
        return folder.absolute()
    from silversmith.infra import registry

    return registry.bundle_of(registry.find_version(reference))


def load_model(model: str | os.PathLike[str], device: str = "auto", pipeline: str | None = None) -> Any:
    """With `pipeline`, a model of any other is an error."""
    folder = model_folder(model)
    pipeline = pipeline or pipeline_of(folder)
    if pipeline not in _LOADERS:
        raise SilversmithError(f"This release has no {pipeline} pipeline. Upgrade Silversmith.")
    module, function = _LOADERS[pipeline]
    return getattr(import_module(f"silversmith.models.{pipeline}.{module}"), function)(folder, device)


@dataclass(frozen=True)
class SharedModel:
    """A model's folder, somewhere that workers can reach."""

    digest: str
    url: str = field(compare=False)

    def load(self, device: str, pipeline: str) -> Any:
        def fetch(scratch: Path) -> Path:
            return storage.download(
                {name: f"{self.url}/{name}" for name in storage.sizes(self.url)}, scratch / "model"
            )

        folder = (
            settings.cached_folder("models", self.digest, fetch) if is_remote(self.url) else Path(self.url)
        )
        return load_model(folder, device, pipeline)


def share_model(model: str, root: str) -> SharedModel:
    folder = model_folder(model)
    pipeline_of(folder)
    digest = storage.folder_digest(folder)
    if not is_remote(root):
        return SharedModel(digest, str(folder))
    url = f"{root}/models/{digest}"
    if storage.sizes(url) != storage.sizes(str(folder)):
        storage.upload(folder, url)
    return SharedModel(digest, url)


def pretrained_key(name: str) -> str:
    """What stands for a pretrained model in a fingerprint: a hub name, or a folder's content."""
    return storage.folder_digest(Path(name)) if os.path.isdir(name) else name
