"""What a training is given, and what it reports."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, Protocol

Batch = Sequence[dict[str, Any]]

_CURVE_POINTS = 100


class Schedule(Protocol):
    """Training ends after `epochs`, or sooner if `max_steps` or `max_minutes` says so."""

    epochs: float
    max_steps: int | None
    max_minutes: float | None
    batch_size: int
    accumulation: int
    splits: int
    validation_steps: int | None
    learning_rate: float
    head_learning_rate: float
    warmup: float
    bfloat16: bool
    seed: int


@dataclass(frozen=True)
class Objective:
    """`network(batch)` is the mean of the rows' losses, and `validate()` a score to maximise.

    If rows are each other's negatives, it is their vectors, and `contrast(vectors, progress)` is the loss.
    Each batch has that `progress`, which runs from 0 to 1 over the training. It `is_divisible` if its other
    tensors have an entry for each row. `heads` start untrained.
    """

    network: Any
    collate: Callable[[Batch], Mapping[str, Any]]
    validate: Callable[[], float]
    heads: Sequence[Any] = ()
    contrast: Callable[[Any, float], Any] | None = None
    is_divisible: bool = True


@dataclass
class History:
    """`validation` has a score for each step at which one was taken. Step 0 is the untrained start."""

    planned_steps: int = 0
    planned_validations: int = 4
    validation_seconds: float = 0.0
    examples: int = 0
    seconds: float = 0.0
    device: str = "cpu"
    best_step: int = 0
    losses: list[float] = field(default_factory=list)
    validation: dict[int, float] = field(default_factory=dict)

    @property
    def steps(self) -> int:
        return len(self.losses)

    @property
    def best_score(self) -> float:
        return self.validation[self.best_step]

    def loss_curve(self) -> list[tuple[int, float]]:
        """The losses, averaged into a hundred points at most."""
        width = max(math.ceil(self.steps / _CURVE_POINTS), 1)
        starts = range(0, self.steps, width)
        return [(min(at + width, self.steps), fmean(self.losses[at : at + width])) for at in starts]
