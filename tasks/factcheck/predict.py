"""A row of output for each pair."""

from collections.abc import Sequence
from dataclasses import asdict

from silversmith.infra.engine import Row
from silversmith.models.factcheck.checker import Checker
from silversmith.tasks.common.readers.fields import with_kept


def result_rows(checker: Checker, pairs: Sequence[Row], threshold: float | None = None) -> list[Row]:
    verdicts = zip(pairs, checker.check_many(pairs, threshold=threshold), strict=True)
    return [
        with_kept({"id": pair["id"], "claim": pair["claim"], **asdict(one)}, pair) for pair, one in verdicts
    ]
