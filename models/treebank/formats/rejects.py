"""Describe the malformed sentences in a treebank file, and refuse the input if there are too many."""

from collections.abc import Sequence

from silversmith.errors import SilversmithError
from silversmith.models.treebank.sentences import Broken


def describe(broken: Broken, file: str | None = None) -> str:
    """Describe a malformed sentence in one line, with its line number, its id and the cause."""
    place = f"{file}, line" if file else "Line"
    return f"{place} {broken.line}, sentence {broken.sent_id}: {broken.cause}"


def first_few(descriptions: Sequence[str], shown: int = 3) -> str:
    """Format a list for an error message: at most `shown` indented lines, and then "and 12 more"."""
    more = [f"and {len(descriptions) - shown:,} more"] if len(descriptions) > shown else []
    return "".join(f"\n  {line}" for line in [*descriptions[:shown], *more])


def check_rejects(descriptions: Sequence[str], total: int, max_rejects: float, fix: str) -> None:
    """Raise an error if the fraction of malformed sentences exceeds `max_rejects`.

    `descriptions` has a line for each malformed sentence, and `total` counts all sentences. The message ends
    with the advice in `fix`.
    """
    if descriptions and len(descriptions) / total > max_rejects:
        verb = "is" if len(descriptions) == 1 else "are"
        raise SilversmithError(
            f"{len(descriptions):,} of {total:,} sentences {verb} broken:{first_few(descriptions)}\n{fix}"
        )
