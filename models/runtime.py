"""Where a network runs, and how its pretrained parts are fetched.

Flows that run no network name these too, so torch and transformers are imported where they are used.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from silversmith.errors import SilversmithError

if TYPE_CHECKING:
    import torch


def pick_device(device: str) -> "torch.device":
    """Resolve `auto`, `cpu` or `cuda`."""
    import torch

    if device not in ("auto", "cpu", "cuda"):
        raise SilversmithError(f"There is no device {device!r}. Choose auto, cpu or cuda.")
    if device == "cuda" and not torch.cuda.is_available():
        raise SilversmithError("The device is cuda, but torch finds no GPU here. Use --device cpu or auto.")
    return torch.device("cuda" if device != "cpu" and torch.cuda.is_available() else "cpu")


def half_type(device: "torch.device") -> "torch.dtype":
    """bfloat16, unless the device is a GPU that would only emulate it, which is slower than float32."""
    import torch

    is_older = device.type == "cuda" and not torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.float16 if is_older else torch.bfloat16


def cpu_has_bfloat16() -> bool:
    """Without such instructions, bfloat16 is slower than float32."""
    import torch

    return any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Hide transformers' progress bars and load reports."""
    from transformers.utils import logging as transformers_logging

    verbosity, bars = transformers_logging.get_verbosity(), transformers_logging.is_progress_bar_enabled()
    transformers_logging.set_verbosity_error()
    transformers_logging.disable_progress_bar()
    try:
        yield
    finally:
        transformers_logging.set_verbosity(verbosity)
        if bars:
            transformers_logging.enable_progress_bar()


@contextmanager
def fetching(name: str) -> Iterator[None]:
    """A model that cannot be had gets an error that says what to do."""
    try:
        with quiet_transformers():
            yield
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise SilversmithError(
            f"Could not load the model {name!r}: {cause}\n"
            "Check the name and the connection to huggingface.co, or give a folder that holds the model."
        ) from error


def pretrained(loader: Any, name: str, **options: Any) -> Any:
    with fetching(name):
        return loader.from_pretrained(name, **options)


def pretrained_network(loader: Any, name: str, **options: Any) -> Any:
    """In float32, whatever it was saved in. Our own layers are, and half precision is autocast's work."""
    return pretrained(loader, name, dtype="float32", **options)


def empty_network(loader: Any, folder: Path) -> Any:
    """The network of a saved model's config, ready for `load_weights`."""
    from transformers import AutoConfig
    from transformers.initialization import no_init_weights

    with no_init_weights():
        return loader.from_config(pretrained(AutoConfig, str(folder)), dtype="float32")


@dataclass(frozen=True)
class Pretrained:
    """A model to start from. `revision` is its commit on the hub, or the digest of its folder."""

    name: str
    revision: str

    def load(self, loader: Any, **options: Any) -> Any:
        return pretrained(loader, self.name, revision=self.revision, **options)

    def network(self, loader: Any, **options: Any) -> Any:
        return pretrained_network(loader, self.name, revision=self.revision, **options)

    @lru_cache(maxsize=2)  # noqa: B019
    def tokenizer(self) -> Any:
        from transformers import AutoTokenizer

        return self.load(AutoTokenizer)


def load_weights(network: "torch.nn.Module", file: Path) -> None:
    from safetensors import SafetensorError
    from safetensors.torch import load_model

    try:
        load_model(network, file)
    except (OSError, SafetensorError, RuntimeError) as error:
        raise SilversmithError(
            f"The weights in {file} are missing or damaged. Export the model again."
        ) from error
