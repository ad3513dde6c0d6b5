"""Turn pairs of a source and a claim into the output rows of `check`."""

from collections.abc import Sequence
from dataclasses import asdict

from silversmith.infra.engine import Row
from silversmith.models.factcheck.checker import Checker
from silversmith.tasks.common.readers.columns import with_kept


def result_rows(checker: Checker, pairs: Sequence[Row], threshold: float | None = None) -> list[Row]:
    """Check each (source, claim) pair, and return an output row for it.

    A row holds the id, the claim, the verdict, and the input columns that the user named with --keep.
    """
    verdicts = zip(pairs, checker.check_many(pairs, threshold=threshold), strict=True)
    return [
        with_kept({"id": pair["id"], "claim": pair["claim"], **asdict(verdict)}, pair)
        for pair, verdict in verdicts
    ]
