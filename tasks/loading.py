"""From a model's name, URI or folder to its predictor."""

import os
from dataclasses import dataclass, field
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any

from silversmith.errors import SilversmithError
from silversmith.infra import settings, storage
from silversmith.infra.urls import is_remote
from silversmith.models.bundle import CARD, check_pipeline, pipeline_of
from silversmith.tasks.seeds import fingerprint
from silversmith.tasks.shards import Output

_LOADERS = {
    "factcheck": ("checker", "load_checker"),
    "treebank": ("auditor", "load_auditor"),
    "keyphrases": ("extractor", "load_extractor"),
    "retrieval": ("encoder", "load_encoder"),
}


def _is_exported(model: str | os.PathLike[str]) -> bool:
    folder = Path(model).expanduser()
    return (folder / CARD).exists() or folder.is_absolute() or os.fspath(model).startswith(".")


def pinned(model: str) -> str:
    """A reference that will always mean what this one means now."""
    if _is_exported(model):
        return str(model_folder(model))
    from silversmith.infra import registry

    version = registry.find_version(model)
    return f"models:/{version.name}/{version.version}"


def model_folder(model: str | os.PathLike[str]) -> Path:
    """An exported folder, which needs no MLflow, or else that of a registered version."""
    if _is_exported(model):
        return Path(model).expanduser().absolute()
    from silversmith.infra import registry

    return registry.bundle_of(registry.find_version(os.fspath(model)))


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
    pipeline: str
    url: str = field(compare=False)
    device: str = field(compare=False)

    def load(self) -> Any:
        return _load_shared(self.digest, self.pipeline, self.url, self.device)


@lru_cache(maxsize=1)
def _load_shared(digest: str, pipeline: str, url: str, device: str) -> Any:
    return load_model(storage.local_copy(url, "models", digest), device, pipeline)


def trained_model(trained: Output, pipeline: str, device: str) -> SharedModel:
    """The folder that a training job kept."""
    url = trained.files[CARD].removesuffix(f"/{CARD}")
    return SharedModel(fingerprint(trained.keys, trained.values), pipeline, url, device)


def share_model(model: str, root: str, pipeline: str, device: str = "cpu") -> SharedModel:
    folder = model_folder(model)
    check_pipeline(folder, pipeline)
    digest = storage.folder_digest(folder)
    if str(folder).startswith(f"{root}/") or not (is_remote(root) or settings.scheduler_address()):
        return SharedModel(digest, pipeline, str(folder), device)
    url = f"{root}/models/{digest}"
    if storage.sizes(url) != storage.sizes(str(folder)):
        storage.upload(folder, url)
    return SharedModel(digest, pipeline, url, device)


@dataclass(frozen=True)
class Pretrained:
    """A model to start from. `key` stands for it in fingerprints: its hub name, or its folder's content."""

    key: str
    name: str = field(compare=False)
    device: str = field(compare=False, default="cpu")

    @classmethod
    def named(cls, name: str, max_length: int, device: str = "cpu") -> "Pretrained":
        """Refuses, before any work, a model that is missing or cannot read that many pieces."""
        from transformers import AutoConfig

        from silversmith.models.runtime import pretrained

        local = os.path.isdir(name)
        model = (
            cls(storage.folder_digest(Path(name)), os.path.abspath(name), device)
            if local
            else cls(name, name, device)
        )
        positions = getattr(pretrained(AutoConfig, model.name), "max_position_embeddings", float("inf"))
        if max_length > (limit := min(model.tokenizer().model_max_length, positions)):
            raise SilversmithError(f"{name} reads at most {limit} word pieces. Lower --max-length to that.")
        if None in (model.tokenizer().cls_token_id, model.tokenizer().sep_token_id):
            raise SilversmithError(f"{name} is no BERT-like encoder. Choose another --encoder.")
        return model

    def tokenizer(self) -> Any:
        return _tokenizer(self.key, self.name)


@lru_cache(maxsize=2)
def _tokenizer(key: str, name: str) -> Any:
    from transformers import AutoTokenizer

    from silversmith.models.runtime import pretrained

    return pretrained(AutoTokenizer, name)
