"""Register a model, and decide whether it replaces the champion."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from silversmith import __version__
from silversmith.infra import storage
from silversmith.infra.engine import Folder, step
from silversmith.infra.engine.hashing import fingerprint
from silversmith.infra.engine.steps import RUNNER
from silversmith.infra.storage.digests import folder_digest
from silversmith.infra.tracking import registry
from silversmith.infra.tracking.registry import CHALLENGER, CHAMPION
from silversmith.infra.tracking.runs import RUN
from silversmith.models.bundle import CARD, amend_card, packages_of
from silversmith.tasks.common.promotion.loading import pinned, share_model
from silversmith.tasks.common.promotion.sharing import Comparison
from silversmith.tasks.common.training.holdout import Split

_MAX_TAG = 5000


@dataclass(frozen=True)
class Registration:
    """`is_judged` says whether this run compared the version with the champion, or an earlier run did."""

    name: str
    version: int
    is_new: bool
    champion: int
    reason: str
    is_judged: bool = False

    @property
    def reference(self) -> str:
        return f"{self.name}/{self.version}"

    @property
    def is_champion(self) -> bool:
        return self.champion == self.version

    @property
    def is_news(self) -> bool:
        return self.is_new or self.is_judged

    def told(self) -> str:
        role = "champion" if self.is_champion else "challenger"
        if self.is_new:
            return f"Registered {self.name} version {self.version} as the {role}: {self.reason}."
        if self.is_judged:
            return f"{self.name} version {self.version} was compared again, and is the {role}: {self.reason}."
        unchanged = f"Nothing changed since {self.name} version {self.version}"
        if self.is_champion:
            return f"{unchanged}, the champion: {self.reason}."
        return f"{unchanged}. Version {self.champion} is the champion."


def _write(model: str, card: Mapping[str, Any], folder: Path) -> list[str]:
    amend_card(storage.copy_folder(model, folder), **card)
    return packages_of(folder)


def _held_back_share(version: Any) -> float | None:
    """The share of all records that a version has not trained on."""
    with suppress(KeyError, ValueError):
        if "held_back" in version.tags:
            return float(version.tags["held_back"])
        # Release 0.1.0 held back the same records as now, but only with its default seed.
        if version.tags["seed"] == "0":
            return json.loads(version.tags["config"])["validation_share"]
    return None


def _judge(new: Any, comparison: Comparison, split: Split | None) -> tuple[str, str]:
    """The new version's alias, and the reason for it."""
    old = registry.champion_of(new.name)
    if old is None or old.version == new.version:
        return CHAMPION, "it is the first version"
    new_is_quick, old_is_quick = (version.tags.get("profile") == "quick" for version in (new, old))
    if new_is_quick and not old_is_quick:
        return CHALLENGER, f"a quick model never replaces a real one, which version {old.version} is"
    ours = theirs = None
    shares = [_held_back_share(version) for version in (new, old)] if comparison.held_back else []
    if None not in shares:
        unseen = [replace(split, cut=min(shares))] if split and shares else []  # type: ignore[type-var, arg-type]
        models = (share_model(f"{one.name}/{one.version}", RUN.get().pipeline) for one in (new, old))
        ours, theirs = (comparison.score(*comparison.data, *unseen, one, comparison.device) for one in models)
    if ours is None or theirs is None:
        if old_is_quick and not new_is_quick:
            return CHAMPION, f"version {old.version} is only a quick model, and the two cannot be compared"
        return CHALLENGER, f"it cannot be compared with version {old.version} by {comparison.measure}"
    figures = f"its {comparison.measure} is {ours:.4f}, and that of version {old.version} is {theirs:.4f}"
    return CHAMPION if ours >= theirs else CHALLENGER, figures


@step.coordinator()
def register(
    model: Folder,
    card: Mapping[str, Any],
    comparison: Comparison,
    metrics: Mapping[str, float],
    split: Split | None = None,
) -> Registration:
    """Register the model with these fields in its card, unless a version is the same, and give it an alias.

    A version that is not the champion is judged again whenever the data to compare on has changed.
    """
    run, inputs = RUN.get(), [stage.written for stage in RUNNER.get().stages if stage.name == "read"]
    tags = {
        "fingerprint": fingerprint(model, card, run.config["profile"] == "quick"),
        "input_fingerprint": fingerprint([shard.digest for shards in inputs for shard in shards]),
        "profile": run.config["profile"],
        "seed": str(run.config["seed"]),
        "silversmith.version": __version__,
        "config": json.dumps(run.config)[:_MAX_TAG],
        "metrics": json.dumps(metrics)[:_MAX_TAG],
        **({"held_back": str(split.cut)} if split else {}),
    }

    version, is_new = registry.add_version(run, run.config["name"], partial(_write, model.url, card), tags)
    judged_on, reason = fingerprint(comparison.measure, comparison.data), version.tags.get("reason")
    champion = registry.champion_of(version.name)
    reigns = champion is not None and champion.version == version.version
    if is_judged := not reason or not (reigns or version.tags.get("judged_on") == judged_on):
        alias, reason = _judge(version, comparison, split)
        champion = version if alias == CHAMPION else champion
        registry.set_alias(version, alias, reason)
    # The champion's tag follows the data too, or else the next run would undo a rollback.
    registry.set_tag(version, "judged_on", judged_on)
    return Registration(version.name, int(version.version), is_new, int(champion.version), reason, is_judged)


@step.coordinator("register")
def register_amended(model: str, card: Mapping[str, Any], name: str | None, reason: str) -> Registration:
    """Register a copy of a model with these fields in its card. A champion's copy is the champion."""
    run, (reference, folder) = RUN.get(), pinned(model)
    original = registry.find_version(reference) if reference.startswith("models:/") else None
    registry.check_name(name := name or (original.name if original else run.pipeline))
    # The copy has trained on the same records, with the same profile.
    tags = (
        {
            key: value
            for key, value in original.tags.items()
            if key not in ("reason", "metrics", "description")
        }
        if original
        else {}
    )
    files = [folder_digest(file) for file in sorted(folder.iterdir()) if file.name != CARD]
    tags |= {"fingerprint": fingerprint(files, card), "silversmith.version": __version__}

    version, is_new = registry.add_version(run, name, partial(_write, str(folder), card), tags)
    champion = registry.champion_of(name)
    if not champion or reference == f"models:/{name}/{champion.version}":
        registry.set_alias(champion := version, CHAMPION, reason)
    elif champion.version != version.version:
        registry.set_alias(version, CHALLENGER, reason)
    return Registration(name, int(version.version), is_new, int(champion.version), reason)
