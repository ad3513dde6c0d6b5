"""Cache loaded neural networks on a Dask worker between jobs, and free them when a GPU step ends."""

import gc
import sys
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar

Loader = TypeVar("Loader", bound=Callable[..., Any])

_CACHES: list[Any] = []


def keep_loaded(most: int = 1) -> Callable[[Loader], Loader]:
    """Return a decorator like `lru_cache(maxsize=most)`, for a function that loads a neural network.

    Unlike a plain `lru_cache`, it is emptied by `release_networks`, which frees the GPU's memory between
    steps.
    """

    def decorate(load: Loader) -> Any:
        _CACHES.append(cached := lru_cache(most)(load))
        return cached

    return decorate


def release_networks() -> None:
    """Free every cached network and its GPU memory, since the next step may need whole GPUs to train."""
    for cached in _CACHES:
        cached.cache_clear()
    gc.collect()
    if torch := sys.modules.get("torch"):
        torch.cuda.empty_cache()
