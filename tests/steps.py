"""Small steps for the engine's tests. They lie here so that workers can import them."""

import os
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import torch
from distributed import get_worker
from prefect import flow

from silversmith import SilversmithError
from silversmith.infra.engine import Device, Folder, Shards, drop, keep_folder, new_folder, step, write_shards
from silversmith.models.training.objective import Objective
from silversmith.tasks.common.config import Seeded, Training
from silversmith.tasks.common.training.trainer import train_network

TEXT = pa.schema({"id": pa.string(), "text": pa.string()})


def in_flow(function, *arguments):
    """Prefect submits tasks only from within a flow."""
    return flow(lambda: function(*arguments), name="test", persist_result=False)()


def schedule(**changes):
    usual = {
        "epochs": 2,
        "max_minutes": None,
        "batch_size": 8,
        "learning_rate": 0.1,
        "head_learning_rate": 0.1,
    }
    return Training(**usual | changes)


def first_time(marker):
    """True once for each marker file."""
    is_first = not os.path.exists(marker)
    Path(marker).touch()
    return is_first


@step.per_shard(TEXT)
def shout(rows, marks: str):
    for row in rows:
        if "skip" in row["text"]:
            drop("asked to")
        else:
            yield {"id": row["id"], "text": row["text"].upper() + marks}


@step.per_shard(TEXT)
def mortal_copy(rows, marker: str | None):
    """One row kills the worker: once, or every time."""
    if any(row["id"] == "a12" for row in rows) and (marker is None or first_time(marker)):
        os._exit(1)
    return rows


@step.per_shard(TEXT)
def faulty(rows):
    return [row["no such column"] for row in rows]


@step.per_shard(TEXT)
def locate(rows, device: Device):
    return [{"text": get_worker().address}]


@step.map_reduce(pa.schema({"text": pa.string(), "left": pa.int64(), "right": pa.int64()}), "text", "text")
def count_both(key, left, right):
    yield {"text": key, "left": len(left), "right": len(right)}


NESTED = pa.schema(
    {
        "id": pa.string(),
        "year": pa.int32(),
        "spans": pa.list_(pa.struct({"at": pa.list_(pa.int64()), "text": pa.string()})),
    }
)


@step.map_reduce(NESTED, "id")
def regroup(key, rows):
    return rows


@step()
def fragile(marker: str) -> Shards:
    first = write_shards(pa.table({"n": [1]}))
    if first_time(marker):
        raise SilversmithError("not yet")
    return Shards.concat([first, write_shards(pa.table({"n": [2]}))])


@step()
def unlucky(marker: str, number: int) -> str:
    if first_time(marker):
        raise OSError(number, os.strerror(number))
    return "done"


@step()
def seed_of(settings: Seeded) -> dict[str, int]:
    return dict(settings)


@step()
def meet(own: str, other: str) -> bool:
    """True if the other step runs at the same time."""
    import time

    Path(own).touch()
    return any(os.path.exists(other) or time.sleep(0.1) for _ in range(600))


@dataclass(frozen=True)
class Weights:
    files: Folder
    sizes: dict[int, tuple[float, float]]


@step()
def write_weights(log: str) -> Weights:
    with open(log, "a") as stream:
        stream.write("ran ")
    ((folder := new_folder()) / "weights").write_text("learned")
    return Weights(keep_folder(folder), {7: (0.5, float("inf"))})


class Line(torch.nn.Module):
    """Learns y = 3x. With a `marker`, it kills its process once, late in the training."""

    def __init__(self, dropout=0.0, marker=None):
        super().__init__()
        self.slope, self.unused = torch.nn.Parameter(torch.zeros(1)), torch.nn.Parameter(torch.zeros(1))
        self.dropout, self.marker, self.steps = torch.nn.Dropout(dropout), marker, 0

    def forward(self, batch):
        self.steps += 1
        if self.marker and batch["progress"] > 0.6 and first_time(self.marker):
            os._exit(1)
        return ((self.slope * self.dropout(batch["x"]) - 3 * batch["x"]) ** 2).mean()

    def objective(self, validate=None):
        return Objective(self, collate, validate or self.closeness)

    def closeness(self):
        return -abs(self.slope.item() - 3)


def collate(rows):
    return {"x": torch.tensor([row["x"] for row in rows])}


@step()
def fit_line(points: Shards, marker: str, name: str) -> tuple[float, int]:
    line = Line(0.2, marker)
    train_network(line.objective(), points, schedule(epochs=1, batch_size=4), Device())
    return line.slope.item(), line.steps


def ends_in_seven(row):
    return row["id"].endswith("7")


def last_digit(row):
    return row["id"][-1]


@step.per_shard(TEXT)
def count_rows(rows, device: Device):
    return [row | {"text": str(len(rows))} for row in rows]


@step.per_shard(TEXT)
def last_word(rows, words: list[str]):
    return [row | {"text": words[-1]} for row in rows]


@step.map_reduce(TEXT, "id")
def last_word_of_group(key, rows, words: list[str]):
    return last_word.function(rows, words)


class Pairs(torch.nn.Module):
    """Learns to tell each row's vector from the others'. It has `room` for only so many rows at once."""

    def __init__(self, room=100):
        super().__init__()
        torch.manual_seed(0)
        self.layer, self.room = torch.nn.Linear(2, 3), room

    def forward(self, batch):
        if len(batch["x"]) > self.room:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return self.layer(torch.stack([(9 * batch["x"]).sin(), batch["x"]], 1))

    def objective(self):
        return Objective(self, collate, self.moved, contrast=contrast)

    def moved(self):
        return (self.layer.weight - Pairs().layer.weight).abs().sum().item()


def contrast(vectors, progress):
    return torch.nn.functional.cross_entropy(vectors @ vectors.T, torch.arange(len(vectors))) + progress
