import math
import subprocess
import sys
import time
from contextlib import suppress
from itertools import islice
from pathlib import Path

import psutil
import pyarrow as pa
import pytest
import torch

from silversmith import SilversmithError
from silversmith.infra.engine.shards import write_shard
from silversmith.models.training.batches import stream_batches
from silversmith.models.training.launch import fit
from silversmith.models.training.loop import learning_rate_factor
from steps import Line, schedule

SCHEDULE = schedule()


def objective(line, validate=None):
    return line.objective(validate)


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


@pytest.mark.parametrize("wanted", [True, False])
@pytest.mark.parametrize("is_native", [True, False])
def test_a_cpu_trains_in_bfloat16_only_if_it_is_native(shards, checkpoint, monkeypatch, wanted, is_native):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": is_native})
    line, halved = Line(), set()
    line.register_forward_hook(lambda *_: halved.add(torch.is_autocast_enabled("cpu")))
    fit(objective(line), shards, schedule(bfloat16=wanted, max_steps=2), checkpoint)
    assert halved == {wanted and is_native}


def test_accumulation_takes_fewer_steps_over_the_same_examples(shards, checkpoint):
    history = fit(objective(Line()), shards, schedule(accumulation=4), checkpoint)
    assert (history.steps, history.examples) == (20, 640)


@pytest.mark.parametrize(
    ("scores", "best"),
    [
        ([0, 1, 5, 2, 3], 2),
        ([9, 1, 5, 2, 3], 0),
        ([5, 1, 5, 2, 3], 2),
        ([5, 9, math.nan, 2, 3], 1),
        ([math.nan, 1, 5, 2, 3], 2),
    ],
)
def test_the_best_checkpoint_is_kept_even_if_it_is_the_untrained_start(shards, checkpoint, scores, best):
    line, seen = Line(), []
    history = fit(
        objective(line, lambda: seen.append(line.slope.item()) or scores[len(seen) - 1]),
        shards,
        SCHEDULE,
        checkpoint,
    )
    assert (history.best_step, line.slope.item()) == (20 * best, seen[best])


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
    history = fit(objective(line), shards, schedule(epochs=100, max_minutes=2), checkpoint)
    assert 90 < history.steps == history.planned_steps
    assert history.seconds <= 120


def test_the_learning_rate_rises_then_falls_over_any_number_of_steps():
    for steps in (1, 2, 100):
        factors = [learning_rate_factor(step, steps, 0.06) for step in range(steps)]
        assert 0 < min(factors) <= max(factors) == 1
    assert factors[0] < 0.2
    assert factors[-1] < 0.02


def test_a_diverging_loss_is_an_error(shards, checkpoint):
    with pytest.raises(SilversmithError, match="--learning-rate"):
        fit(objective(Line()), shards, schedule(learning_rate=1e30), checkpoint)


def test_a_damaged_checkpoint_is_named(shards, checkpoint):
    fit(objective(Line()), shards, SCHEDULE, checkpoint)
    Path(checkpoint).write_bytes(Path(checkpoint).read_bytes()[:3000])
    with pytest.raises(SilversmithError, match=r"checkpoint\.pt is damaged"):
        fit(objective(Line()), shards, SCHEDULE, checkpoint)


def test_two_processes_train_and_resume_as_one_that_accumulates_and_listen_only_on_loopback(
    shards, checkpoint, tmp_path
):
    addresses, shares = set(), []

    def watch(share):
        shares.append(share)
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                if "accelerate" in (command := " ".join(process.cmdline())) or "training.launch" in command:
                    addresses.update(
                        one.laddr.ip for one in process.net_connections() if one.status == "LISTEN"
                    )

    alone = fit(
        objective(one := Line(0.2)), shards, schedule(accumulation=4, epochs=8), f"{checkpoint}.other"
    )
    together, marker = schedule(accumulation=2, epochs=8), str(tmp_path / "died")
    with pytest.raises(RuntimeError):
        fit(objective(Line(0.2, marker)), shards, together, checkpoint, processes=2, progress=watch)
    shares.clear()
    resumed = fit(objective(two := Line(0.2)), shards, together, checkpoint, processes=2, progress=watch)
    assert (shares[0], resumed.examples, resumed.losses) == (
        41 / 80,
        alone.examples,
        pytest.approx(alone.losses, rel=1e-4),
    )
    assert two.slope.item() == pytest.approx(one.slope.item())
    assert addresses == {"127.0.0.1"}


def test_training_needs_no_part_of_the_platform():
    code = "import sys, silversmith.models.training.launch\n"
    code += "print({'prefect', 'dask', 'mlflow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
