"""Decide whether a new model version replaces the champion, which is the version that is used by default.

The new version must beat the champion on the new version's validation set, and be no worse on the champion's
validation set. Both sets must be large enough. The first test alone would be too weak, because a model that
was trained on a junk corpus wins on validation data from that corpus.

A built-in model has no validation set. So a version that is to replace one gets only the first test.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from silversmith.errors import LOG
from silversmith.infra.engine import Device
from silversmith.infra.tracking.registry import CHALLENGER, CHAMPION
from silversmith.infra.tracking.runs import RUN
from silversmith.pipelines import BUILT_IN_RECIPES
from silversmith.tasks.common.registry import built_in, stored_validation
from silversmith.tasks.common.registry.lookup import share_model
from silversmith.tasks.common.registry.names import built_in_reference
from silversmith.tasks.common.registry.validation import Comparison, ValidationSet

_OWN = "its own"


@dataclass(frozen=True)
class _Scores:
    """The scores of a new model version and of the current default version on one validation set.

    A score is None if that version could not be scored. The attribute `whose` names the set's owner in
    messages: "its own" for the new version's set, or a phrase such as "version 1's".
    """

    data: ValidationSet
    whose: str
    new: float | None = None
    old: float | None = None

    @property
    def lead(self) -> float | None:
        """The new version's score minus the old version's, or None if either could not be scored."""
        return None if self.new is None or self.old is None else self.new - self.old

    @property
    def has_enough_rows(self) -> bool:
        return self.data.rows.count >= self.data.measure.fewest

    @property
    def is_conclusive(self) -> bool:
        return self.has_enough_rows and self.lead is not None

    @property
    def _rows(self) -> str:
        return f"{self.whose} {self.data.rows.count:,} {self.data.measure.unit}"

    def figures(self) -> str:
        """Word the lead. The scores are left out, since a summary gives the model's score on other rows."""
        points = 100 * abs(self.lead or 0)
        margin = f"{points:.1f} points" if points >= 0.1 else "under 0.1 points"
        relation = f"{margin} {'higher' if (self.lead or 0) > 0 else 'lower'}" if points else "the same"
        return f"on {self._rows}, its {self.data.measure.name} is {relation}"

    def explanation(self) -> str:
        """Return a phrase for a message that says by how much the new version leads the old one.

        If the two cannot be compared, the phrase says why.
        """
        if not self.has_enough_rows:
            return f"{self._rows} are too few to compare on, which takes {self.data.measure.fewest}"
        if self.lead is None:
            return f"the two cannot be compared by {self.data.measure.name} on {self._rows}"
        return self.figures()


def _scored(data: ValidationSet, whose: str, references: Iterable[str], device: Device) -> _Scores:
    """Score a new and an old model on all the rows of `data`."""
    models = (share_model(reference, RUN.get().pipeline) for reference in references)
    new, old = (data.measure.score(data.rows, data.context, model, device) for model in models)
    if new is not None and old is not None:
        name = f"{'own' if whose == _OWN else 'champions'}_data/{data.measure.key}"
        RUN.get().log_metrics({name: new, f"{name}_of_champion": old})
    return _Scores(data, whose, new, old)


def _scores(data: ValidationSet, whose: str, versions: tuple[Any, Any], device: Device) -> _Scores:
    """Score a new and an old model version on the rows of `data` that neither was trained on."""
    cuts = [float(version.tags["held_back"]) for version in versions if "held_back" in version.tags]
    data = data.held_out_at(min(cuts, default=1.0))
    if not data.rows.count:
        return _Scores(data, whose)
    return _scored(data, whose, (f"{version.name}/{version.version}" for version in versions), device)


def has_built_in(name: str) -> bool:
    """Return whether `name` is the default name of the running pipeline, and that has a built-in model."""
    return name == RUN.get().pipeline and name in BUILT_IN_RECIPES


def _against_built_in(new: Any, comparison: Comparison) -> tuple[str, str]:
    """Decide whether a model version should replace the built-in model. Return its alias, and the reason."""
    if new.tags.get("profile") == "quick":
        return CHALLENGER, "a quick model never replaces the built-in model"
    scores, measure = _Scores(comparison.own, _OWN), comparison.own.measure
    if scores.has_enough_rows and measure.scores_built_in:
        references = f"{new.name}/{new.version}", built_in_reference(new.name)
        try:
            scores = _scored(comparison.own, _OWN, references, comparison.device)
        except built_in.BuiltInUnavailable as error:
            # The built-in model cannot answer in this home, so a challenger would leave the name unusable.
            LOG.warning(str(error))
            return CHAMPION, "the built-in model could not be prepared, so the two were not compared"
    if scores.is_conclusive:
        is_better = (scores.lead or 0) > 0
        verdict = f"it is {'better' if is_better else 'no better'} than the built-in model"
        return CHAMPION if is_better else CHALLENGER, f"{verdict}: {scores.figures()}"
    obstacle = scores.explanation() if measure.scores_built_in else f"that has no {measure.name}"
    if comparison.advantage:
        return (
            CHAMPION,
            f"it was not compared with the built-in model, since {obstacle}, but {comparison.advantage}",
        )
    return CHALLENGER, f"it is not known to be better than the built-in model: {obstacle}"


def choose_alias(new: Any, old: Any, comparison: Comparison) -> tuple[str, str]:
    """Decide whether a new model version should replace `old`, the current default version (the champion).

    Return the MLflow alias for the new version, and the reason in words. The alias is `champion` if it
    replaces the old one, and `challenger` if it does not. If `old` is None, the new version is up against
    the built-in model, if its name has one.
    """
    if old is None and has_built_in(new.name):
        return _against_built_in(new, comparison)
    if old is None or old.version == new.version:
        return CHAMPION, "it is the first version"
    champion = f"version {old.version}"
    new_is_quick, old_is_quick = (version.tags.get("profile") == "quick" for version in (new, old))
    if new_is_quick and not old_is_quick:
        return CHALLENGER, f"a quick model never replaces a real one, which {champion} is"

    on_own, on_champions = _scores(comparison.own, _OWN, (new, old), comparison.device), None
    if on_own.is_conclusive and (on_own.lead or 0) <= 0:
        return CHALLENGER, f"it is no better than {champion}: {on_own.explanation()}"
    if stored := stored_validation.load(old, comparison.measures):
        on_champions = _scores(stored, f"{champion}'s", (new, old), comparison.device)
    if on_champions and (on_champions.lead or 0) < 0:
        return CHALLENGER, f"it is worse than {champion}: {on_champions.figures()}"
    if on_champions and on_own.is_conclusive and on_champions.is_conclusive:
        is_one_set = (on_own.data.rows.count, on_own.lead) == (
            on_champions.data.rows.count,
            on_champions.lead,
        )
        both = [on_own] if is_one_set else [on_own, on_champions]
        return CHAMPION, f"it is better than {champion}: {'; '.join(scores.figures() for scores in both)}"

    inconclusive = on_champions if on_own.is_conclusive else on_own
    obstacle = inconclusive.explanation() if inconclusive else "that version kept no validation data"
    if old_is_quick and not new_is_quick and on_own.has_enough_rows:
        return CHAMPION, f"{champion} is only a quick model, and {obstacle}"
    return CHALLENGER, f"it is not known to be better than {champion}: {obstacle}"
