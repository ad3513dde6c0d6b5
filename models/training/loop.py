"""The training loop: schedule, validation, checkpoints and resuming. Each training process runs a copy."""

import math
import shutil
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any

import fsspec
import torch
from accelerate.utils import broadcast_object_list
from pydantic import TypeAdapter
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from silversmith.errors import SilversmithError
from silversmith.models.training.batches import stream_batches
from silversmith.models.training.objective import Batch, History
from silversmith.models.training.optimizer_step import Stepper

_CHECKPOINT_SECONDS = 300
_TRIAL_STEPS = 8
# When training has a time limit, a few trial steps are timed to work out how many steps fit. Only this
# fraction of the time is filled, because steps are a little slower in a long run.
_SAFETY = 0.92


def learning_rate_factor(step: int, steps: int, warmup_share: float) -> float:
    """Return the share of the peak learning rate at a step: linear warm-up, then linear decay."""
    warmup = max(round(warmup_share * steps), 1)
    return min((step + 1) / warmup, (steps - step) / max(steps - warmup, 1))


class Loop:
    """One training run over the data in `shards`, which saves its state to the path or URL `checkpoint`.

    A shard is a piece of the data set: `shard.count` is its row count, and `shard.table()` loads the rows.
    """

    def __init__(self, stepper: Stepper, shards: Sequence[Any], checkpoint: str) -> None:
        self.stepper, self.shards = stepper, shards
        self.accelerator = stepper.accelerator
        self.objective, self.schedule = stepper.objective, stepper.schedule
        self.filesystem, self.checkpoint = fsspec.url_to_fs(checkpoint, use_listings_cache=False)
        self.history, self.started = History(device=self.accelerator.device.type), time.monotonic()
        self.best: dict[str, torch.Tensor] = {}

    def run(self, progress: Callable[[float], None]) -> History:
        """Train, resuming from the checkpoint if it exists, and load the best weights into the network."""
        if from_main_process(self.filesystem.exists(self.checkpoint)):
            self.resume()
        else:
            self.validate()
            self.history.planned_steps, self.history.planned_validations = from_main_process(self.plan())
            if self.schedule.max_minutes is not None:
                # The number of steps came from timing trial steps, and would differ if timed again. Save it
                # now, so that a resumed run keeps the same number.
                self.save()
        history, saved = self.history, self.elapsed()
        planned, validations = history.planned_steps, history.planned_validations
        every = self.schedule.validation_steps
        evenly = {math.ceil(planned * n / validations) for n in range(1, validations + 1)}
        milestones = range(every, planned, every) if every else evenly
        limit = 60 * (self.schedule.max_minutes or math.inf)
        for batches in islice(self.batches(), planned - history.steps):
            factor = learning_rate_factor(history.steps, planned, self.schedule.warmup)
            history.losses.append(self.step(batches, factor))
            history.examples += sum(map(len, batches))
            last = history.steps == planned or from_main_process(
                self.elapsed() + history.validation_seconds > limit
            )
            if last or history.steps in milestones:
                self.validate()
            if last:
                break
            if history.steps in milestones or self.elapsed() - saved > _CHECKPOINT_SECONDS:
                self.save()
                saved = self.elapsed()
            progress(history.steps / planned)
        self.objective.network.load_state_dict(self.best, strict=False)
        history.seconds = self.elapsed()
        return history

    def elapsed(self) -> float:
        return time.monotonic() - self.started

    def batches(self) -> Iterator[list[Batch]]:
        """Yield a list of batches for each remaining optimizer step, which accumulates their gradients.

        All training processes get the same batches.
        """
        schedule = self.schedule
        done = self.history.steps * schedule.accumulation
        stream = stream_batches(self.shards, schedule.batch_size, schedule.seed, skip=done)
        return iter(lambda: list(islice(stream, schedule.accumulation)), None)

    def step(self, batches: list[Batch], factor: float) -> float:
        steps = self.history.steps
        return self.stepper.step(batches, steps, steps / (self.history.planned_steps or 1), factor)

    def validate(self) -> None:
        """Compute the validation score, and keep a copy of the weights if it is the best so far.

        The weights from before training (step 0) compete too. On a tie, the later step wins.
        """
        started, history = time.monotonic(), self.history
        self.objective.network.eval()
        score = history.validation[history.steps] = self.objective.validate()
        if score >= history.best_score or math.isnan(history.best_score):
            self.best = {name: p.detach().to("cpu", copy=True) for name, p in self.stepper.trained.items()}
            history.best_step = history.steps
        history.validation_seconds = time.monotonic() - started

    def plan(self) -> tuple[int, int]:
        """Return how many training steps and validations the run will have.

        The schedule's `epochs`, `max_steps` and `max_minutes` all limit the steps. The learning rate's decay
        needs the total in advance. A time limit is therefore converted to steps, by timing a few trial steps
        at learning rate 0.
        """
        schedule, rows = self.schedule, sum(shard.count for shard in self.shards)
        steps = math.ceil(schedule.epochs * rows / (schedule.batch_size * schedule.accumulation))
        steps, validations = min(steps, schedule.max_steps or steps), self.history.planned_validations
        if schedule.max_minutes is None:
            return steps, validations
        budget, times, lengths = schedule.max_minutes * 60, [], []
        for batches in islice(self.batches(), min(_TRIAL_STEPS, steps)):
            started = time.monotonic()
            self.step(batches, factor=0.0)
            times.append(time.monotonic() - started)
            lengths.append(fmean(row["length"] for rows in batches for row in rows))
            if from_main_process(sum(times) > budget / 10):
                break
        self.stepper.adam.state.clear()
        if schedule.validation_steps or self.history.validation_seconds > budget / 10:
            validations = 1
        left = budget - self.elapsed() - validations * self.history.validation_seconds
        # Estimate seconds per step from seconds per token, since the trial batches may be unusually short.
        # The first step is left out, as it includes warming up.
        mean_length = self.shards[0].table()["length"].to_numpy().mean()
        seconds = mean_length * sum(times[1:] or times) / sum(lengths[1:] or lengths)
        seconds += self.history.validation_seconds / (schedule.validation_steps or math.inf)
        return max(min(steps, int(_SAFETY * left / seconds)), 1), validations

    def save(self) -> None:
        """Write the checkpoint atomically: a tar of Accelerate's state, the history and the best weights."""
        if not self.accelerator.is_main_process:
            return
        self.history.seconds = self.elapsed()
        with tempfile.TemporaryDirectory() as folder:
            self.accelerator.save_state(folder, safe_serialization=False)
            # Save the history as JSON and the best weights as safetensors, bypassing Accelerate. Accelerate
            # would load both back as unrestricted pickles, which can run arbitrary code.
            Path(folder, "history.json").write_bytes(TypeAdapter(History).dump_json(self.history))
            save_file(self.best, f"{folder}/best.safetensors")
            # fsspec's asynchronous file systems are the object stores, where this would create the bucket.
            if not self.filesystem.async_impl:
                self.filesystem.makedirs(self.checkpoint.rpartition("/")[0], exist_ok=True)
            with (
                self.filesystem.open(f"{self.checkpoint}.tmp", "wb") as file,
                tarfile.open(None, "w|", file) as tar,
            ):
                tar.add(folder, ".")
        self.filesystem.mv(f"{self.checkpoint}.tmp", self.checkpoint)

    def resume(self) -> None:
        """Restore the optimizer, weights, history and clock from the checkpoint."""
        try:
            with tempfile.TemporaryDirectory() as folder, self.filesystem.open(self.checkpoint) as file:
                with tarfile.open(None, "r|", file) as tar:
                    # Only the plain files are taken, by name. `extractall` is safe only from Python 3.11.4.
                    for member in filter(tarfile.TarInfo.isfile, tar):
                        content: Any = tar.extractfile(member)
                        with Path(folder, Path(member.name).name).open("wb") as target:
                            shutil.copyfileobj(content, target)
                self.accelerator.load_state(folder)
                self.history = TypeAdapter(History).validate_json(Path(folder, "history.json").read_bytes())
                self.best = load_file(f"{folder}/best.safetensors")
        except torch.OutOfMemoryError:
            raise
        except (tarfile.TarError, FileNotFoundError, SafetensorError, RuntimeError, ValueError) as error:
            raise SilversmithError(
                f"The checkpoint {self.checkpoint} is damaged. Delete it to train afresh."
            ) from error
        self.started = time.monotonic() - self.history.seconds


def from_main_process(value: Any) -> Any:
    """Return the main process's `value` in every training process.

    Decisions such as "time is up" could otherwise differ between the processes.
    """
    return broadcast_object_list([value])[0]
