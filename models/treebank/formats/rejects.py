"""The one check of how many broken sentences an input may have, shared by the command and the API."""

from collections.abc import Sequence

from silversmith.errors import SilversmithError
from silversmith.models.treebank.sentences import Broken

_NAMED = 3


def describe(broken: Broken, file: str | None = None) -> str:
    place = f"{file}, line" if file else "Line"
    return f"{place} {broken.line}, sentence {broken.sent_id}: {broken.cause}"


def first_few(descriptions: Sequence[str]) -> str:
    """The first descriptions, each on a line of its own, and the number of the others."""
    more = [f"and {len(descriptions) - _NAMED:,} more"] if len(descriptions) > _NAMED else []
    return "".join(f"\n  {line}" for line in [*descriptions[:_NAMED], *more])


def check_rejects(descriptions: Sequence[str], total: int, max_rejects: float, fix: str) -> None:
    """Refuse an input in which more than a share `max_rejects` of the `total` sentences is broken."""
    if descriptions and len(descriptions) / total > max_rejects:
        verb = "is" if len(descriptions) == 1 else "are"
        raise SilversmithError(
            f"{len(descriptions):,} of {total:,} sentences {verb} broken:{first_few(descriptions)}\n{fix}"
        )
