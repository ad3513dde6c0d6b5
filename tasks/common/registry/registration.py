"""The steps that register a model version in MLflow, and decide whether it becomes the default one.

The default version has the alias `champion`. The latest one that failed to replace it is the `challenger`.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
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
from silversmith.tasks.common.dataset.holdout import Split
from silversmith.tasks.common.registry import stored_validation
from silversmith.tasks.common.registry.champion import choose_alias, has_built_in
from silversmith.tasks.common.registry.lookup import resolve_model
from silversmith.tasks.common.registry.validation import Comparison, ValidationSet

_MAX_TAG = 5000
_TAGS_NOT_COPIED = ("reason", "metrics", "description", stored_validation.TAG)


@dataclass(frozen=True)
class Registration:
    """The model version that a flow registered in MLflow. Callers get it as `outcome.model`.

    Attributes:
        name: The registered model's name.
        version: The version's number.
        is_new: Whether this run made the version. An unchanged rerun finds the existing version.
        champion: The number of the champion, the version that loads when no version is named. It is None
            if no version has replaced the pipeline's built-in model.
        reason: Why the version is the champion, or why it is not.
        is_judged: Whether this run compared the version with the champion. If not, `reason` is from an
            earlier run, or the version is a calibrated copy.

    Example:
        >>> from silversmith.flows.treebank import AuditConfig, audit
        >>> config = AuditConfig(files=["train.conllu"], out="audit", profile="quick", name="my-auditor")
        >>> model = audit(config).model
        >>> model.reference, model.is_champion
        ('my-auditor/1', True)
    """

    name: str
    version: int
    is_new: bool
    champion: int | None
    reason: str
    is_judged: bool = False

    @property
    def reference(self) -> str:
        """The version as `name/number`, which `silversmith.load` and `--model` accept."""
        return f"{self.name}/{self.version}"

    @property
    def is_champion(self) -> bool:
        """Whether this version is now the champion, which is the one that loads when no version is named."""
        return self.champion == self.version

    @property
    def is_new_or_judged(self) -> bool:
        """Whether this run made a promotion decision about the model version.

        True if the run registered a new version, or re-evaluated an existing version against the champion
        (the version that loads by default). False for a rerun in which nothing changed.
        """
        return self.is_new or self.is_judged

    @property
    def default(self) -> str:
        """What the model's bare name now loads, in words: "version 3" or "the built-in model"."""
        return f"version {self.champion}" if self.champion else "the built-in model"

    def summary(self) -> str:
        """Return a sentence that says whether the version was registered and became the default, and why."""
        role = "champion" if self.is_champion else "challenger"
        if self.is_new:
            return f"Registered {self.name} version {self.version} as the {role}: {self.reason}."
        if self.is_judged:
            return f"{self.name} version {self.version} was compared again, and is the {role}: {self.reason}."
        unchanged = f"Nothing changed since {self.name} version {self.version}"
        if self.is_champion:
            return f"{unchanged}, the champion: {self.reason}."
        if not self.champion:
            return f"{unchanged}. The built-in model is still the default."
        return f"{unchanged}. Version {self.champion} is the champion."


def _write(model: str, card: Mapping[str, Any], folder: Path) -> list[str]:
    """Copy a model's files from the URL `model` into `folder`, and return the extra packages that it needs.

    The dict `card` is merged into the copy's metadata file, `silversmith.json`.
    """
    amend_card(storage.copy_folder(model, folder), **card)
    return packages_of(folder)


def _assign_alias(version: Any, champion: Any, alias: str, reason: str, doubt: str | None) -> tuple[Any, str]:
    """Give a model version the MLflow alias "champion" (the default version) or "challenger".

    `alias` is the proposed alias, and `reason` explains it. `doubt` is an optional reason to distrust the
    version. It is appended to `reason`, and stops the version from replacing an existing champion or the
    built-in model.

    Return the version that is now the champion, or None if none is, and the reason that was recorded.
    """
    if doubt:
        reason = f"{reason}, {'but' if alias == CHAMPION else 'and'} {doubt}"
    is_unopposed = champion.version == version.version if champion else not has_built_in(version.name)
    if is_unopposed or (alias == CHAMPION and not doubt):
        champion = version
    registry.set_alias(version, CHAMPION if champion is version else CHALLENGER, reason)
    return champion, reason


@step.coordinator()
def register(
    model: Folder,
    card: Mapping[str, Any],
    comparison: Comparison,
    metrics: Mapping[str, float],
    split: Split | None = None,
    doubt: str | None = None,
) -> Registration:
    """Register a model version in MLflow, and decide whether it becomes the default one (the champion).

    If an identical version exists, it is reused. A version that is not the champion is compared with the
    champion again whenever its validation data has changed.

    Args:
        model: The model's files.
        card: Metadata to add to the model's `silversmith.json`.
        comparison: The validation data on which to compare the model with the champion.
        metrics: The metrics to store in the version's tags.
        split: The split that held out the model's validation data, if there was one.
        doubt: A reason not to trust the model, which then cannot replace a champion.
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
    judged_on, reason = comparison.own.digest, version.tags.get("reason")
    champion = registry.champion_of(version.name)
    is_champion = champion is not None and champion.version == version.version
    has_default = champion is not None or has_built_in(version.name)
    is_judged = not (reason and has_default) or (
        not is_champion and version.tags.get("judged_on") != judged_on
    )
    if is_judged or not stored_validation.is_stored(version):
        stored_validation.store(version, comparison.own)
    if is_judged:
        alias, reason = choose_alias(version, champion, comparison)
        champion, reason = _assign_alias(version, champion, alias, reason, doubt)
    # Record the hash of the validation data, even if this version has just become the champion (the default).
    # A version is re-evaluated only when that hash changes. Without the tag, a rerun would undo a user's
    # rollback by promoting this version again.
    registry.set_tag(version, "judged_on", judged_on)
    return Registration(
        version.name, int(version.version), is_new, champion and int(champion.version), reason, is_judged
    )


def name_for_copy(model: str, name: str | None) -> str:
    """Return the name under which to register a modified copy of a model, such as a recalibrated one.

    It is `name` if given, or else the original's registered name. If the original is an exported folder or a
    built-in model, the pipeline's name is used.
    """
    reference = resolve_model(model)[0]
    return name or (
        registry.find_version(reference).name if reference.startswith("models:/") else RUN.get().pipeline
    )


@step.coordinator("register")
def register_amended(
    model: str, card: Mapping[str, Any], name: str, data: ValidationSet, reason: str, doubt: str | None
) -> Registration:
    """Register a copy of a model with changed metadata, such as a new threshold.

    `card` holds the changes to the metadata file, `silversmith.json`, and `reason` describes the changes.
    `data` is stored as the copy's validation set.

    The copy is not scored against other versions. If the original was the default version or the built-in
    model in use, the copy becomes the default. Passing `doubt`, a reason to distrust the copy, blocks that
    promotion.
    """
    run, (reference, folder) = RUN.get(), resolve_model(model)
    original = registry.find_version(reference).tags if reference.startswith("models:/") else {}
    # The copied model keeps the original's MLflow tags, since its training data and settings are the same.
    tags = {key: value for key, value in original.items() if key not in _TAGS_NOT_COPIED}
    files = [folder_digest(file) for file in sorted(folder.iterdir()) if file.name != CARD]
    tags |= {"fingerprint": fingerprint(files, card), "silversmith.version": __version__}

    version, is_new = registry.add_version(run, name, partial(_write, str(folder), card), tags)
    stored_validation.store(version, data)
    champion = registry.champion_of(name)
    if champion:
        alias = CHAMPION if reference == f"models:/{name}/{champion.version}" else CHALLENGER
    else:
        # A version that failed to replace the built-in model does not do so by being copied.
        alias = CHALLENGER if reference.startswith(f"models:/{name}/") else CHAMPION
    champion, reason = _assign_alias(version, champion, alias, reason, doubt)
    return Registration(name, int(version.version), is_new, champion and int(champion.version), reason)
