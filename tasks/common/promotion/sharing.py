"""A trained model as a step's argument, and how two of them are compared."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from silversmith.infra.engine import Device, Folder


@dataclass(frozen=True)
class SharedModel:
    """A model's folder where workers can reach it. Its `loader` brings the predictor's code into the key."""

    folder: Folder
    loader: Callable[..., Any]

    @lru_cache(maxsize=1)  # noqa: B019
    def load(self, device: Device) -> Any:
        return self.loader(self.folder.local(), device.type)


@dataclass(frozen=True)
class Comparison:
    """`score(*data, model, device)` is higher for a better model, and None for one that it cannot judge.

    If the data is `held_back` from training, `data` is followed by the split that neither version trained on.
    """

    measure: str
    score: Callable[..., float | None]
    data: tuple[Any, ...]
    device: Device
    held_back: bool = False
