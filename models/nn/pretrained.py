"""Load pretrained models from the hub or a folder, and choose the device and precision to run them with.

torch and transformers are slow to import, and some users of this module never run a network. They are
therefore imported inside the functions.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from silversmith.errors import LOG, SilversmithError
from silversmith.gpu_kernels import missing_kernels

if TYPE_CHECKING:
    import torch

# BERT's dense layer over [CLS]. Masked-language checkpoints lack this layer, and only classifiers use it.
POOLER = ("pooler",)


class MissingHead(SilversmithError):
    """A pretrained checkpoint has the base model's weights, but lacks the requested head, such as MLM."""


def pick_device(device: str) -> "torch.device":
    """Turn the setting `auto`, `cpu` or `cuda` into a torch device. `auto` takes a GPU if there is one."""
    import torch

    if device not in ("auto", "cpu", "cuda"):
        raise SilversmithError(f"There is no device {device!r}. Choose auto, cpu or cuda.")
    if device == "cuda" and not torch.cuda.is_available():
        raise SilversmithError("The device is cuda, but torch finds no GPU here. Use --device cpu or auto.")
    if device != "cpu" and (too_old := missing_kernels()):
        if device == "cuda":
            raise SilversmithError(too_old)
        LOG.warning(f"Networks will run on the CPU. {too_old}")
        return torch.device("cpu")
    return torch.device("cuda" if device != "cpu" and torch.cuda.is_available() else "cpu")


def half_type(device: "torch.device") -> "torch.dtype":
    """Return the dtype for half precision: bfloat16, or float16 on a GPU without native bfloat16.

    Such a GPU can emulate bfloat16, but that is slower than float32.
    """
    import torch

    lacks_bfloat16 = device.type == "cuda" and not torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.float16 if lacks_bfloat16 else torch.bfloat16


def cpu_has_bfloat16() -> bool:
    """Tell whether the CPU has bfloat16 instructions. Without them, bfloat16 is slower than float32."""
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
    """Turn a failure to download or read the model `name` into an error that tells the user what to do."""
    from safetensors import SafetensorError

    try:
        with quiet_transformers():
            yield
    except (OSError, ValueError, SafetensorError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise SilversmithError(
            f"Could not load the model {name!r}: {cause}\n"
            "Check the name and the connection to huggingface.co, or give a folder that holds the model."
        ) from error


def pretrained(loader: Any, name: str, **options: Any) -> Any:
    """Call `loader.from_pretrained` quietly, with a clear error if the model cannot be loaded."""
    with fetching(name):
        return loader.from_pretrained(name, **options)


def pretrained_network(
    loader: Any,
    name: str,
    unused: Collection[str] = (),
    ignore_mismatched_sizes: bool = False,
    **options: Any,
) -> Any:
    """Load a pretrained network in float32. Raise an error if its weights do not match the checkpoint's.

    The caller can allow three kinds of mismatch:

    - `unused` names the parts of the base model that are never run, such as `POOLER`.
    - `ignore_mismatched_sizes=True` lets the head and the pooler start from random weights, for a caller
      that will train them. The rest of the base model must still load.
    - `num_hidden_layers` cuts off the checkpoint's later layers.
    """
    network, report = pretrained(
        loader, name, dtype="float32", output_loading_info=True, ignore_mismatched_sizes=True, **options
    )
    random = {*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])}
    parts = {key: _base_model_part(network, key) for key in random}
    excused = {*unused, *POOLER, None} if ignore_mismatched_sizes else {*unused}
    if refused := sorted(key for key, part in parts.items() if part not in excused):
        only_head = all(parts[key] in (None, *POOLER) for key in refused)
        raise (MissingHead if only_head else SilversmithError)(
            f"The model {name!r} has no weights that fit {_first_of(refused)} of {type(network).__name__}, "
            "which would be left random. Fetch or save the model again, or choose another."
        )
    if "num_hidden_layers" not in options and (cut := _in_extra_layers(network, report["unexpected_keys"])):
        raise SilversmithError(
            f"The model {name!r} has more layers than its config.json says, so {_first_of(cut)} would not be "
            "loaded. Fetch or save the model again, or choose another."
        )
    return network


def _base_model_part(network: Any, key: str) -> str | None:
    """Return which submodule of the base transformer, such as "pooler", holds the weight named `key`.

    Return None if the weight belongs to the task head.
    """
    path = key.split(".")
    if network.base_model is network:
        return path[0]
    return path[1] if path[0] == network.base_model_prefix else None


def _in_extra_layers(network: Any, unexpected_keys: Collection[str]) -> list[str]:
    """Return the names of the checkpoint's weights for layers that the network does not have.

    An example is a weight of the 12th layer, when the network was built with only 6 layers.
    """
    import torch

    depths = {
        path: len(module)
        for path, module in network.base_model.named_modules()
        if isinstance(module, torch.nn.ModuleList)
    }

    def is_extra(key: str) -> bool:
        place = re.match(r"(.+?)\.(\d+)\.", key.removeprefix(f"{network.base_model_prefix}."))
        return place is not None and place[1] in depths and int(place[2]) >= depths[place[1]]

    return sorted(filter(is_extra, unexpected_keys))


def _first_of(keys: Sequence[str]) -> str:
    return keys[0] if len(keys) == 1 else f"{keys[0]} and {len(keys) - 1} more"


def empty_network(loader: Any, folder: Path) -> Any:
    """Build a network from the config in `folder`, with uninitialised weights that the caller must load."""
    from transformers import AutoConfig
    from transformers.initialization import no_init_weights

    with no_init_weights():
        return loader.from_config(pretrained(AutoConfig, str(folder)), dtype="float32")


@dataclass(frozen=True)
class Pretrained:
    """Identifies a pretrained model by its Hugging Face name or its local folder.

    `revision` pins the version: a commit on the hub, or a hash of the folder's contents.
    """

    name: str
    revision: str | None = None

    def load(self, loader: Any, **options: Any) -> Any:
        """Load a part of the model through a transformers class, such as `AutoConfig` or `AutoTokenizer`."""
        return pretrained(loader, self.name, revision=self.revision, **options)

    def network(self, loader: Any, **options: Any) -> Any:
        """Load the model's torch module with a transformers class, such as `AutoModel`.

        The `options` are passed on to `pretrained_network`.
        """
        return pretrained_network(loader, self.name, revision=self.revision, **options)

    @lru_cache(maxsize=2)  # noqa: B019
    def tokenizer(self) -> Any:
        """Load the model's tokenizer, once in each process."""
        from transformers import AutoTokenizer

        return self.load(AutoTokenizer)


def load_weights(network: "torch.nn.Module", file: Path) -> None:
    """Load a saved model's safetensors file into the network, with a clear error if the file is damaged."""
    from safetensors import SafetensorError
    from safetensors.torch import load_model

    try:
        load_model(network, file)
    except (OSError, SafetensorError, RuntimeError) as error:
        raise SilversmithError(
            f"The weights in {file} are missing or damaged. Export the model again."
        ) from error
