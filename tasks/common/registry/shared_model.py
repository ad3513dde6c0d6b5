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
    """A handle from which Dask workers can load a model: its folder, and the function that loads it.

    A step's cache key covers the code of any function in its arguments. Because the handle includes `loader`,
    a change to the model's prediction code invalidates the cached predictions.
    """

    folder: Folder
    loader: Callable[..., Any]

    def card(self) -> dict[str, Any]:
        """Read the model's metadata from its `silversmith.json`, without loading the model."""
        return json.loads(storage.read_bytes(f"{self.folder.url}/{CARD}"))

    def best_on(self, device: Device) -> Device:
        """Return the device to run this model on, which is normally `device`.

        A model that has only static embeddings runs on the CPU. It would gain nothing from a GPU, and asking
        for one would leave the CPU workers idle.
        """
        return Device() if self.card().get("table") else device

    @keep_loaded()
    def load(self, device: Device) -> Any:
        """Load the model for prediction. It stays in memory, so the worker's next job need not load it."""
        return self.loader(self.folder.local(), device.type)
