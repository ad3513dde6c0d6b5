"""A trained model as a step's argument."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from silversmith.infra import storage
from silversmith.infra.engine import Device, Folder
from silversmith.loaded import keep_loaded
from silversmith.models.bundle import CARD


@dataclass(frozen=True)
class SharedModel:
    """A model's folder where workers can reach it. Its `loader` brings the predictor's code into the key."""

    folder: Folder
    loader: Callable[..., Any]

    def card(self) -> dict[str, Any]:
        return json.loads(storage.read_bytes(f"{self.folder.url}/{CARD}"))

    def best_on(self, device: Device) -> Device:
        """A table of vectors leaves a GPU nothing to do, and would keep its work from the other workers."""
        return Device() if self.card().get("table") else device

    @keep_loaded()
    def load(self, device: Device) -> Any:
        return self.loader(self.folder.local(), device.type)
