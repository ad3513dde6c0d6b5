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

    The difference is that `release_networks()` empties all such caches, to free GPU memory between steps.
    """

    def decorate(load: Loader) -> Any:
        _CACHES.append(cached := lru_cache(most)(load))
        return cached

    return decorate


def release_networks() -> None:
    """Free every cached network and its GPU memory, because the next pipeline step may need it all."""
    for cached in _CACHES:
        cached.cache_clear()
    gc.collect()
    if torch := sys.modules.get("torch"):
        torch.cuda.empty_cache()
