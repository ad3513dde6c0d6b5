import sys
import time
from dataclasses import replace
from itertools import islice

import cloudpickle
import pyarrow as pa
import pytest
import torch

from silversmith import SilversmithError
from silversmith.tasks.batches import stream_batches
from silversmith.tasks.shards import write_shard
from silversmith.tasks.training import Objective, Schedule, fit, learning_rate_factor

SCHEDULE = Schedule(
    epochs=2,
    max_steps=None,
    max_minutes=None,
    batch_size=8,
    accumulation=1,
    learning_rate=0.1,
    head_learning_rate=0.1,
    seed=0,
)


class Line(torch.nn.Module):
    """Learns y = 3x."""

    def __init__(self, dropout=0.0):
        super().__init__()
        self.slope, self.dropout = torch.nn.Parameter(torch.zeros(1)), torch.nn.Dropout(dropout)

    def forward(self, batch):
        return ((self.slope * self.dropout(batch["x"]) - 3 * batch["x"]) ** 2).mean()


def objective(network, validate=None):
    def collate(rows):
        return {"x": torch.tensor([row["x"] for row in rows])}

    return Objective(network, collate, validate or (lambda: -abs(network.slope.item() - 3)))


@pytest.fixture
def shards(tmp_path):
    tables = [
        pa.table({"x": [n / 320 for n in range(at, 320, 4)], "length": range(at, 320, 4)}) for at in range(4)
    ]
    return [write_shard(str(tmp_path / f"{at}.parquet"), table) for at, table in enumerate(tables)]


@pytest.fixture
def checkpoint(tmp_path):
    return str(tmp_path / "checkpoint.pt")


def test_an_epoch_has_each_row_once_in_batches_of_like_length(shards):
    batches = [[row["length"] for row in batch] for batch in islice(stream_batches(shards, 8, seed=0), 40)]
    assert sorted(length for batch in batches for length in batch) == list(range(320))
    assert max(max(batch) - min(batch) for batch in batches) < 50


def test_training_learns(shards, checkpoint):
    history = fit(objective(line := Line()), shards, SCHEDULE, checkpoint)
    assert (history.steps, history.examples) == (80, 640)
    assert line.slope.item() == pytest.approx(3, abs=0.2)


def test_accumulation_takes_fewer_steps_over_the_same_examples(shards, checkpoint):
    history = fit(objective(Line()), shards, replace(SCHEDULE, accumulation=4), checkpoint)
    assert (history.steps, history.examples) == (20, 640)


def test_the_best_checkpoint_is_kept(shards, checkpoint):
    line, seen, scores = Line(), [], iter([9, 1, 5, 2, 3])
    history = fit(
        objective(line, lambda: seen.append(line.slope.item()) or next(scores)), shards, SCHEDULE, checkpoint
    )
    assert (history.best_step, line.slope.item()) == (40, seen[2])


def test_a_resumed_run_ends_as_an_undisturbed_one(shards, checkpoint):
    def crash(share):
        if share > 0.6:
            raise KeyboardInterrupt

    whole = fit(objective(undisturbed := Line(0.2)), shards, SCHEDULE, f"{checkpoint}.other")
    with pytest.raises(KeyboardInterrupt):
        fit(objective(Line(0.2)), shards, SCHEDULE, checkpoint, progress=crash)
    shares = []
    again = fit(objective(resumed := Line(0.2)), shards, SCHEDULE, checkpoint, progress=shares.append)
    assert shares[0] == 41 / 80
    assert (again.losses, resumed.slope.item()) == (whole.losses, undisturbed.slope.item())


def test_max_minutes_becomes_a_step_count_that_ends_in_time(shards, checkpoint, monkeypatch):
    line, clock = Line(), [0.0]
    line.register_forward_hook(
        lambda _, inputs, __: clock.append(clock[-1] + 2 * inputs[0]["x"].mean().item())
    )
    monkeypatch.setattr(time, "monotonic", lambda: clock[-1])
    history = fit(objective(line), shards, replace(SCHEDULE, epochs=100, max_minutes=2), checkpoint)
    assert 90 < history.steps == history.planned_steps
    assert history.seconds <= 120


def test_the_learning_rate_rises_then_falls_over_any_number_of_steps():
    for steps in (1, 2, 100):
        factors = [learning_rate_factor(step, steps) for step in range(steps)]
        assert 0 < min(factors) <= max(factors) == 1
    assert factors[0] < 0.2
    assert factors[-1] < 0.02


def test_a_diverging_loss_is_an_error(shards, checkpoint):
    with pytest.raises(SilversmithError, match="--learning-rate"):
        fit(objective(Line()), shards, replace(SCHEDULE, learning_rate=1e30), checkpoint)


def test_two_processes_train_as_one_that_accumulates(shards, checkpoint):
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    short = replace(SCHEDULE, max_steps=6)
    alone = fit(objective(one := Line(0.2)), shards, replace(short, accumulation=2), f"{checkpoint}.other")
    together = fit(objective(two := Line(0.2)), shards, replace(short, processes=2), checkpoint)
    assert (together.examples, together.losses) == (alone.examples, pytest.approx(alone.losses))
    assert two.slope.item() == pytest.approx(one.slope.item())
