"""The one training path, for every neural model."""

import io
import math
import pickle
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from itertools import islice
from statistics import fmean
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.state import AcceleratorState
from dask.system import CPU_COUNT
from torch import Tensor, nn

from silversmith.errors import SilversmithError
from silversmith.infra import storage
from silversmith.infra.urls import redact
from silversmith.models.runtime import pick_device
from silversmith.tasks.batches import stream_batches
from silversmith.tasks.jobs import Progress, unwatched
from silversmith.tasks.parallel import Learner, Share, team
from silversmith.tasks.shards import Row, Shard

WARMUP_SHARE = 0.06

_CHECKPOINT_SECONDS = 300
_TRIAL_STEPS = 8
# Steps run a little slower over a long stretch than in a short trial.
_SAFETY = 0.92
_CURVE_POINTS = 100


@dataclass(frozen=True)
class Schedule:
    """Training ends after `epochs`, or sooner if `max_steps` or `max_minutes` says so."""

    epochs: float
    max_steps: int | None
    max_minutes: float | None
    batch_size: int
    accumulation: int
    learning_rate: float
    head_learning_rate: float
    seed: int
    processes: int | None = None
    warmup: float = WARMUP_SHARE


@dataclass(frozen=True)
class Objective:
    """`network(batch)` is the loss, and `validate()` a score to maximise. `heads` start untrained.

    Each batch has a `progress`, which runs from 0 to 1 over the training.
    """

    network: nn.Module
    collate: Callable[[Sequence[Row]], Mapping[str, Tensor]]
    validate: Callable[[], float]
    heads: Sequence[nn.Module] = ()


@dataclass
class History:
    planned_steps: int = 0
    planned_validations: int = 4
    steps: int = 0
    examples: int = 0
    seconds: float = 0.0
    device: str = "cpu"
    best_step: int = 0
    losses: list[float] = field(default_factory=list)
    validation: list[tuple[int, float]] = field(default_factory=list)

    def summary(self) -> dict[str, Any]:
        """As JSON, with the losses averaged into a curve."""
        width = max(math.ceil(self.steps / _CURVE_POINTS), 1)
        starts = range(0, self.steps, width)
        curve = [(min(at + width, self.steps), fmean(self.losses[at : at + width])) for at in starts]
        return asdict(self) | {"losses": curve}


@contextmanager
def all_cores() -> Iterator[None]:
    """Let torch use the whole machine for a while. Dask workers start with one thread."""
    before = torch.get_num_threads()
    torch.set_num_threads(CPU_COUNT)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def learning_rate_factor(step: int, steps: int, warmup_share: float = WARMUP_SHARE) -> float:
    """Up in a line through the warm-up, then down in a line."""
    warmup = max(round(warmup_share * steps), 1)
    return min((step + 1) / warmup, (steps - step) / max(steps - warmup, 1))


def _accelerator(device: torch.device) -> Accelerator:
    # accelerate keeps its state for the process, and a worker may train on another device next.
    AcceleratorState._reset_state(reset_partial_state=True)
    if device.type == "cpu":
        return Accelerator(cpu=True, mixed_precision="no")
    return Accelerator(mixed_precision="bf16" if torch.cuda.is_bf16_supported() else "fp16")


def _processes(schedule: Schedule, device: torch.device) -> int:
    if device.type == "cpu":
        return schedule.processes or 1
    if (schedule.processes or 0) > (gpus := torch.cuda.device_count()):
        raise SilversmithError(
            f"--processes is {schedule.processes}, but the worker has {gpus} GPUs. Lower it."
        )
    return schedule.processes or gpus


class _Training:
    def __init__(
        self, objective: Objective, shards: Sequence[Shard], schedule: Schedule, device: str
    ) -> None:
        self.objective, self.shards, self.schedule = objective, shards, schedule
        self.accelerator = _accelerator(pick_device(device))
        self.history = History(device=self.accelerator.device.type)
        self.started = time.monotonic()
        self.network = objective.network.to(self.accelerator.device)
        self.trained = {name: p for name, p in self.network.named_parameters() if p.requires_grad}
        fresh = {id(p) for head in objective.heads for p in head.parameters()}
        groups = [
            {"params": [p for p in self.trained.values() if (id(p) in fresh) == is_head], "peak": rate}
            for is_head, rate in ((False, schedule.learning_rate), (True, schedule.head_learning_rate))
        ]
        self.optimizer = self.accelerator.prepare(torch.optim.AdamW(groups, weight_decay=0.01, fused=True))
        half = {"bf16": torch.bfloat16, "fp16": torch.float16}.get(self.accelerator.mixed_precision)
        self.learner = Learner(self.network, objective.collate, half)
        self.processes, self.backward = _processes(schedule, self.accelerator.device), self.learner.backward
        self.best: dict[str, Tensor] = {}
        self.validation_seconds = 0.0

    def elapsed(self) -> float:
        return time.monotonic() - self.started

    def weights(self) -> dict[str, Tensor]:
        return {name: p.detach().to("cpu", copy=True) for name, p in self.trained.items()}

    def batches(self) -> Iterator[list[list[Row]]]:
        """The batches of each step to come."""
        size, per_step = self.schedule.batch_size, self.schedule.accumulation * self.processes
        stream = stream_batches(self.shards, size, self.schedule.seed, skip=self.history.steps * per_step)
        while True:
            yield list(islice(stream, per_step))

    def step(self, batches: list[list[Row]], factor: float) -> float:
        # Seeded by batch, dropout is the same after a resume, and in whichever process.
        steps, rows = self.history.steps, sum(map(len, batches))
        first, progress = (
            self.schedule.seed * 1_000_003 + steps * len(batches),
            steps / (self.history.planned_steps or 1),
        )
        shares = [Share(batch, first + at, len(batch) / rows, progress) for at, batch in enumerate(batches)]
        scaler = self.accelerator.scaler
        total = self.backward(shares, scaler.scale(torch.ones((), device="cuda")).item() if scaler else 1.0)
        if not math.isfinite(total):
            raise SilversmithError(
                f"The loss is {total} at step {self.history.steps + 1}. Lower --learning-rate."
            )
        self.accelerator.clip_grad_norm_(self.trained.values(), 1.0)
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak"] * factor
        self.optimizer.step()
        self.optimizer.zero_grad()
        return total

    def validate(self) -> None:
        started, history = time.monotonic(), self.history
        self.network.eval()
        score = self.objective.validate()
        # The score before training is for comparison only: its heads may be random.
        if history.steps and all(score >= other for step, other in history.validation if step):
            self.best, history.best_step = self.weights(), history.steps
        history.validation.append((history.steps, score))
        self.validation_seconds = time.monotonic() - started

    def plan(self) -> int:
        """Turn the limits into a number of steps, to which the learning rate is then fitted."""
        schedule, rows = self.schedule, sum(shard.rows for shard in self.shards)
        steps = math.ceil(
            schedule.epochs * rows / (schedule.batch_size * schedule.accumulation * self.processes)
        )
        steps = min(steps, schedule.max_steps or steps)
        if schedule.max_minutes is None:
            return steps
        budget, times, lengths = schedule.max_minutes * 60, [], []
        for batches in islice(self.batches(), min(_TRIAL_STEPS, steps)):
            started = time.monotonic()
            self.step(batches, factor=0.0)
            times.append(time.monotonic() - started)
            lengths.append(fmean(row["length"] for rows in batches for row in rows))
            if sum(times) > budget / 10:
                break
        self.optimizer.state.clear()
        if self.validation_seconds > budget / 10:
            self.history.planned_validations = 1
        left = budget - self.elapsed() - self.history.planned_validations * self.validation_seconds
        # The first step is slow, and batches of like length may by chance all be short ones.
        usual = self.shards[0].table(["length"])["length"].to_numpy().mean()
        seconds = usual * sum(times[1:] or times) / sum(lengths[1:] or lengths)
        return max(min(steps, int(_SAFETY * left / seconds)), 1)

    def out_of_time(self) -> bool:
        minutes = self.schedule.max_minutes
        return minutes is not None and self.elapsed() + self.validation_seconds > minutes * 60

    def save(self, url: str) -> None:
        self.history.seconds = self.elapsed()
        state = {
            "history": asdict(self.history),
            "weights": self.weights(),
            "best": self.best,
            "optimizer": self.optimizer.state_dict(),
        }
        with storage.writing(url) as stream:
            torch.save(state, stream)

    def resume(self, url: str) -> None:
        try:
            state = torch.load(io.BytesIO(storage.read_bytes(url)), map_location="cpu", weights_only=True)
        except (RuntimeError, ValueError, EOFError, pickle.UnpicklingError) as error:
            raise SilversmithError(
                f"The checkpoint {redact(url)} is damaged. Delete it to train afresh."
            ) from error
        self.history, self.best = History(**state["history"]), state["best"]
        self.network.load_state_dict(state["weights"], strict=False)
        self.optimizer.load_state_dict(state["optimizer"])
        self.started = time.monotonic() - self.history.seconds


def fit(
    objective: Objective,
    shards: Sequence[Shard],
    schedule: Schedule,
    checkpoint: str,
    device: str = "auto",
    progress: Progress = unwatched,
) -> History:
    """Train, going on from the file `checkpoint` if it exists, and leave the network at its best."""
    training = _Training(objective, shards, schedule, device)
    with team(training.learner, training.processes) as training.backward:  # type: ignore[assignment]
        return _run(training, checkpoint, progress)


def _run(training: _Training, checkpoint: str, progress: Progress) -> History:
    if storage.exists(checkpoint):
        training.resume(checkpoint)
    else:
        training.validate()
        training.history.planned_steps = training.plan()
        if training.schedule.max_minutes is not None:
            training.save(checkpoint)  # A resumed run must not time itself into another number of steps.
    history, saved = training.history, training.elapsed()
    planned, checks = history.planned_steps, history.planned_validations
    milestones = {math.ceil(planned * n / checks) for n in range(1, checks + 1)}
    for batches in islice(training.batches(), planned - history.steps):
        history.losses.append(
            training.step(batches, learning_rate_factor(history.steps, planned, training.schedule.warmup))
        )
        history.steps += 1
        history.examples += sum(map(len, batches))
        last = history.steps == planned or training.out_of_time()
        if last or history.steps in milestones:
            training.validate()
        if last:
            break
        if history.steps in milestones or training.elapsed() - saved > _CHECKPOINT_SECONDS:
            training.save(checkpoint)
            saved = training.elapsed()
        progress(history.steps / planned)
    training.network.load_state_dict(training.best, strict=False)
    history.seconds = training.elapsed()
    return history
