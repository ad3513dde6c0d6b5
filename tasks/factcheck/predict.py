"""Turn pairs of a source and a claim into the output rows of `check`."""

from collections.abc import Sequence
from dataclasses import asdict

from silversmith.infra.engine import Row
from silversmith.models.factcheck.checker import Checker
from silversmith.tasks.common.readers.columns import with_kept


def result_rows(checker: Checker, pairs: Sequence[Row], threshold: float | None = None) -> list[Row]:
    """Return a row for each pair: its id, its claim, its verdict, and the columns that --keep asked for."""
    verdicts = zip(pairs, checker.check_many(pairs, threshold=threshold), strict=True)
    return [
        with_kept({"id": pair["id"], "claim": pair["claim"], **asdict(verdict)}, pair)
        for pair, verdict in verdicts
    ]
