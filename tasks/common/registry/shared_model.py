"""A reference to a trained model that can be passed to a step and loaded on a worker."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from silversmith.infra import storage
from silversmith.infra.engine import Device, Folder
from silversmith.models.bundle import CARD
from silversmith.network_cache import keep_loaded


@dataclass(frozen=True)
class SharedModel:
    """A model's folder in a place that workers can read, and the function that loads the model.

    Holding the `loader` makes the predictor's code part of the cache key of any step that is given the model.
    """

    folder: Folder
    loader: Callable[..., Any]

    def card(self) -> dict[str, Any]:
        """Read the model's card, `silversmith.json`, without loading the model."""
        return json.loads(storage.read_bytes(f"{self.folder.url}/{CARD}"))

    def best_on(self, device: Device) -> Device:
        """Return `device`, or the CPU for a model of static embeddings.

        Such a model gains nothing from a GPU, and asking for one would leave the CPU workers idle.
        """
        return Device() if self.card().get("table") else device

    @keep_loaded()
    def load(self, device: Device) -> Any:
        """Return the model's predictor, which stays loaded for the worker's next job."""
        return self.loader(self.folder.local(), device.type)
