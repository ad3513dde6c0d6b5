"""Decide whether a new version replaces the champion.

It must be better on its own validation set and no worse on the champion's, and both sets must be large enough
to tell. Its own set alone would crown any model that had learned a junk corpus.
"""

from dataclasses import dataclass
from typing import Any

from silversmith.infra.engine import Device
from silversmith.infra.tracking.registry import CHALLENGER, CHAMPION
from silversmith.infra.tracking.runs import RUN
from silversmith.tasks.common.registry import stored_validation
from silversmith.tasks.common.registry.lookup import share_model
from silversmith.tasks.common.registry.validation import Comparison, ValidationSet


@dataclass(frozen=True)
class _Scores:
    """What the `new` and the `old` version score on one validation set, if both can be scored."""

    data: ValidationSet
    whose: str
    new: float | None = None
    old: float | None = None

    @property
    def lead(self) -> float | None:
        return None if self.new is None or self.old is None else self.new - self.old

    @property
    def is_enough(self) -> bool:
        return self.data.rows.count >= self.data.measure.fewest

    @property
    def decides(self) -> bool:
        return self.is_enough and self.lead is not None

    @property
    def _rows(self) -> str:
        return f"{self.whose} {self.data.rows.count:,} {self.data.measure.unit}"

    def figures(self) -> str:
        return f"on {self._rows}, its {self.data.measure.name} is {self.new:.4f} against {self.old:.4f}"

    def told(self) -> str:
        if not self.is_enough:
            return f"{self._rows} are too few to compare on, which takes {self.data.measure.fewest}"
        if self.lead is None:
            return f"the two cannot be compared by {self.data.measure.name} on {self._rows}"
        return self.figures()


def _scores(data: ValidationSet, whose: str, versions: tuple[Any, Any], device: Device) -> _Scores:
    """Both versions are scored on the rows that neither has trained on."""
    cuts = [float(version.tags["held_back"]) for version in versions if "held_back" in version.tags]
    data = data.held_out_at(min(cuts, default=1.0))
    if not data.rows.count:
        return _Scores(data, whose)
    models = (share_model(f"{version.name}/{version.version}", RUN.get().pipeline) for version in versions)
    return _Scores(
        data, whose, *(data.measure.score(data.rows, data.context, model, device) for model in models)
    )


def choose_alias(new: Any, old: Any, comparison: Comparison) -> tuple[str, str]:
    """The alias that the version `new` gets beside the champion `old`, and the reason for it."""
    if old is None or old.version == new.version:
        return CHAMPION, "it is the first version"
    champion = f"version {old.version}"
    new_is_quick, old_is_quick = (version.tags.get("profile") == "quick" for version in (new, old))
    if new_is_quick and not old_is_quick:
        return CHALLENGER, f"a quick model never replaces a real one, which {champion} is"

    own, theirs = _scores(comparison.own, "its own", (new, old), comparison.device), None
    if own.decides and (own.lead or 0) <= 0:
        return CHALLENGER, f"it is no better than {champion}: {own.told()}"
    if kept := stored_validation.load(old, comparison.measures):
        theirs = _scores(kept, f"{champion}'s", (new, old), comparison.device)
    if theirs and (theirs.lead or 0) < 0:
        return CHALLENGER, f"it is worse than {champion}: {theirs.figures()}"
    if theirs and own.decides and theirs.decides:
        return CHAMPION, f"it is better than {champion}: {own.told()}; {theirs.told()}"

    doubt = own.told() if not own.decides else theirs.told() if theirs else "that one kept no validation data"
    if old_is_quick and not new_is_quick and own.is_enough:
        return CHAMPION, f"{champion} is only a quick model, and {doubt}"
    return CHALLENGER, f"it is not known to be better than {champion}: {doubt}"
