"""Jobs that kill their worker. They lie here so that workers can import them."""

import os
from pathlib import Path

import pyarrow as pa
import torch

from silversmith.tasks.stages import RowStage
from silversmith.tasks.training import Objective, Schedule, fit


def die_once(marker):
    if not os.path.exists(marker):
        Path(marker).touch()
        os._exit(1)


def copy_rows(rows, marker, dropped):
    if any(row["id"] == "a12" for row in rows):
        die_once(marker) if marker else os._exit(1)
    return rows


COPY = RowStage("copy", 1, copy_rows, pa.schema({"id": pa.string()}))


class Mortal(torch.nn.Module):
    def __init__(self, marker):
        super().__init__()
        self.slope, self.marker, self.steps = torch.nn.Parameter(torch.zeros(1)), marker, 0

    def forward(self, batch):
        self.steps += 1
        if batch["progress"] > 0.6:
            die_once(self.marker)
        return (torch.nn.functional.dropout(self.slope * batch["x"], 0.2) - 3).square().mean()


def fit_mortal(desk, shard, marker):
    network = Mortal(marker)
    objective = Objective(
        network, lambda rows: {"x": torch.tensor([row["x"] for row in rows])}, network.slope.item
    )
    fit(objective, [shard], Schedule(1, None, None, 4, 1, 0.1, 0.1, 0), desk.checkpoint, "cpu")
    return network.slope.item(), network.steps
