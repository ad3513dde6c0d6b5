"""Networks that a worker keeps loaded from one job to the next, and lets go when a GPU's step has ended."""

import gc
import sys
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar

Loader = TypeVar("Loader", bound=Callable[..., Any])

_CACHES: list[Any] = []


def keep_loaded(most: int = 1) -> Callable[[Loader], Loader]:
    def decorate(load: Loader) -> Any:
        _CACHES.append(cached := lru_cache(most)(load))
        return cached

    return decorate


def release_networks() -> None:
    """The next step may be another worker's training, which needs all of every GPU."""
    for cached in _CACHES:
        cached.cache_clear()
    gc.collect()
    if torch := sys.modules.get("torch"):
        torch.cuda.empty_cache()
