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
    """`score(predictor, *data)` is higher for a better model, and None for one that the data cannot judge."""

    name: str
    score: Callable[..., float | None]
    data: tuple[Any, ...]
    device: str = "cpu"


def _score(desk: Desk, model: SharedModel, merit: Merit) -> float | None:
    # Not at the top, because some flows need no torch.
    from silversmith.tasks.training import all_cores

    with all_cores():
        return merit.score(model.load(), *merit.data)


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
    scores = []
    for model, whose in zip(models, ("new version", "champion"), strict=True):
        job = Job((model, merit.score, merit.data), _score, (model, merit))
        scores += runner.run(Stage("score", 1), [job], merit.device, f"score {whose}").values
    if None in scores:
        if old_is_quick and not new_is_quick:
            return CHAMPION, f"version {old.version} is only a quick model, and the two cannot be compared"
        return CHALLENGER, f"it cannot be compared with version {old.version} by {merit.name}"
    figures = f"its {merit.name} is {scores[0]:.4f}, and that of version {old.version} is {scores[1]:.4f}"
    return CHAMPION if scores[0] >= scores[1] else CHALLENGER, figures
