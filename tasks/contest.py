"""Decide whether a new version of a model replaces the champion."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from silversmith.infra import registry
from silversmith.infra.registry import CHALLENGER, CHAMPION
from silversmith.tasks.jobs import Desk, Job
from silversmith.tasks.loading import SharedModel, share_model
from silversmith.tasks.stages import Runner, Stage


@dataclass(frozen=True)
class Merit:
    """`score(model)` is higher for a better model, and None for one that the data cannot judge."""

    name: str
    score: Callable[[SharedModel], float | None]
    device: str = "cpu"


def _score(
    desk: Desk, model: SharedModel, function: Callable[..., float | None], data: tuple[Any, ...]
) -> float | None:
    # Not at the top, because some flows need no torch.
    from silversmith.tasks.training import all_cores

    with all_cores():
        return function(model.load(), *data)


def on_a_worker(
    runner: Runner, function: Callable[..., float | None], *data: Any
) -> Callable[[SharedModel], float | None]:
    """Score by `function(predictor, *data)`, as a stage."""

    def score(model: SharedModel) -> float | None:
        job = Job((model, function, data), _score, (model, function, data))
        return runner.run(Stage("compare", 1), [job], model.device).values[0]

    return score


def contest(runner: Runner, new: Any, pipeline: str, merit: Merit) -> tuple[str, str]:
    """The new version's alias, and the reason for it."""
    old = registry.champion_of(new.name)
    if old is None or old.version == new.version:
        return CHAMPION, "it is the first version"
    new_is_quick, old_is_quick = (version.tags.get("profile") == "quick" for version in (new, old))
    if new_is_quick and not old_is_quick:
        return CHALLENGER, f"a quick model never replaces a real one, which version {old.version} is"
    models = [
        share_model(f"{one.name}/{one.version}", runner.root, pipeline, merit.device) for one in (new, old)
    ]
    ours, theirs = map(merit.score, models)
    if ours is None or theirs is None:
        if old_is_quick and not new_is_quick:
            return CHAMPION, f"version {old.version} is only a quick model, and the two cannot be compared"
        return CHALLENGER, f"it cannot be compared with version {old.version} by {merit.name}"
    figures = f"its {merit.name} is {ours:.4f}, and that of version {old.version} is {theirs:.4f}"
    return CHAMPION if ours >= theirs else CHALLENGER, figures
