"""The inputs of a training run, `Objective` and `Schedule`, and the run's result, `History`."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, Protocol

Batch = Sequence[dict[str, Any]]

_CURVE_POINTS = 100


class Schedule(Protocol):
    """A training run's hyperparameters. It stops when `epochs`, `max_steps` or `max_minutes` is reached."""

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
    """What to train, and how to compute its loss and its validation score.

    Attributes:
        network: Called with a collated batch, returns the mean loss of the rows. The batch also has a
            `progress` tensor, which rises from 0 to 1 over the run.
        collate: Turns a list of rows into a dict of tensors.
        validate: Returns the validation score, where higher is better.
        heads: The newly initialised submodules, which train at `head_learning_rate`.
        contrast: For in-batch negatives, the loss as `contrast(embeddings, progress)`. The network then
            returns the rows' embeddings instead of a loss.
        is_divisible: Whether every collated tensor has one entry for each row, so that a batch can be cut
            into micro-batches and shared between processes.
    """

    network: Any
    collate: Callable[[Batch], Mapping[str, Any]]
    validate: Callable[[], float]
    heads: Sequence[Any] = ()
    contrast: Callable[[Any, float], Any] | None = None
    is_divisible: bool = True


@dataclass
class History:
    """The losses, validation scores and timings of a training run.

    `validation` maps a step number to the score at that step. Step 0 is the model before training.
    """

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
        """Return at most 100 (step, mean loss) points for a chart."""
        width = max(math.ceil(self.steps / _CURVE_POINTS), 1)
        starts = range(0, self.steps, width)
        return [(min(at + width, self.steps), fmean(self.losses[at : at + width])) for at in starts]
