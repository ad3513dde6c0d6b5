"""Find the answers that were logged since the last run, and test whether more of them fail than before.

The folder of outputs has the file `history.json`, with a key for each answer that has been seen and a sample
of each recent run's answers. The samples are checked again by tonight's model, so that a new champion or
threshold is not mistaken for a change in the application.
"""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import msgspec
import pyarrow as pa
from scipy.stats import fisher_exact

from silversmith.errors import SilversmithError
from silversmith.infra import storage
from silversmith.infra.engine import Row, Shards, count_input, drop, step, write_shards
from silversmith.infra.engine.hashing import digest_of, draw
from silversmith.infra.urls import redact
from silversmith.tasks.common.predict import decoded, results_in
from silversmith.tasks.common.readers.columns import Field
from silversmith.tasks.common.readers.opening import File
from silversmith.tasks.common.readers.request import Request
from silversmith.tasks.common.registry.run_outputs import make_latest, new_run_folder
from silversmith.tasks.common.reports.conclusions import Conclusion
from silversmith.tasks.common.reports.report import Report, shortened
from silversmith.tasks.common.writers.folders import write_folder
from silversmith.tasks.factcheck.review.page import ReviewPage
from silversmith.tasks.factcheck.review.rates import Rate, Tally
from silversmith.tasks.factcheck.review.report import largest_groups, verdict_report

FORMAT_VERSION = 1
NOTHING_NEW = Report(
    "Fact check",
    metrics={"claims": 0, "rises": 0},
    conclusion=Conclusion(lines=["The logs have no new answer."]),
)

_FILE, _KEY = "history.json", "digest of the record"
_BASELINE_RUNS, _SAMPLED_ANSWERS, _SHARD_ROWS = 7, 500, 100


@dataclass(frozen=True)
class History:
    """What earlier runs have read.

    Attributes:
        seen: How many answers had each key, when the logs were last read.
        samples: Some answers of each of the last runs that found new ones, oldest first.
    """

    seen: dict[str, int] = field(default_factory=dict)
    samples: list[list[Row]] = field(default_factory=list)

    @classmethod
    def load(cls, out: str) -> "History":
        if not storage.exists(url := f"{out}/{_FILE}"):
            return cls()
        try:
            stored = json.loads(storage.read_bytes(url))
            if stored["format_version"] > FORMAT_VERSION:
                raise SilversmithError(f"A later release wrote {redact(url)}. Upgrade Silversmith.")
            return cls(stored["seen"], stored["samples"])
        except (ValueError, KeyError, TypeError) as error:
            raise SilversmithError(
                f"{redact(url)} is not the history of `monitor`. Move it, and all the logs will count as new."
            ) from error

    def save(self, out: str, logged: Shards, checked: Shards) -> None:
        """Record the keys of all the logged answers, and a sample of those that this run checked."""
        sample = sorted(checked.rows(), key=lambda row: draw(row["id"], row["claim"]))[:_SAMPLED_ANSWERS]
        samples = [*self.samples, sample][-_BASELINE_RUNS:]
        stored = {"seen": Counter(row[_KEY] for row in logged.rows([_KEY])), "samples": samples}
        storage.write_bytes(
            f"{out}/{_FILE}", msgspec.json.encode({"format_version": FORMAT_VERSION, **stored})
        )


def _with_key(file: File, raw: Any, adapt: Callable[[File, Any], Any]) -> Any:
    if not isinstance(raw, dict):
        return raw
    return adapt(file, raw) | {_KEY: digest_of(json.dumps(raw, default=str).encode())[:16]}


def with_keys(request: Request) -> Request:
    """Also read a digest of each whole record, which stays the same wherever in the logs the record moves."""
    assert request.adapt
    fields = (*request.fields, Field(_KEY))
    return replace(request, fields=fields, adapt=partial(_with_key, adapt=request.adapt))


@step.coordinator("new answers")
def unseen(rows: Shards, history: History) -> Shards:
    """Return the rows that no earlier run has read. A row is new if it occurs more often than before."""
    left, is_new = Counter(history.seen), []
    for row in rows.rows([_KEY]):
        is_new.append(left[row[_KEY]] <= 0)
        left[row[_KEY]] -= 1
    count_input(len(is_new))
    drop("seen by an earlier run", is_new.count(False))
    masks = ((shard, is_new[first : first + shard.count]) for first, shard in rows.with_first_rows())
    return Shards.concat(write_shards(shard.table().filter(mask)) for shard, mask in masks if any(mask))


@step.coordinator("earlier answers")
def baseline(history: History) -> Shards:
    """Return the samples of the earlier runs. Their shards do not change, so their verdicts are cached."""
    parts = (
        sample[at : at + _SHARD_ROWS]
        for sample in history.samples
        for at in range(0, len(sample), _SHARD_ROWS)
    )
    schemas = ((part, pa.schema(dict.fromkeys(part[0], pa.string()))) for part in parts)
    return Shards.concat(write_shards(pa.Table.from_pylist(part, schema)) for part, schema in schemas)


@dataclass(frozen=True)
class Rise:
    """A failure rate that is higher than it was. `group` is as in "model = v2", or "all answers"."""

    group: str
    before: Rate
    now: Rate

    @property
    def p_value(self) -> float:
        """The one-sided p-value of Fisher's exact test."""
        counts = [[rate.failed, rate.total - rate.failed] for rate in (self.now, self.before)]
        return float(fisher_exact(counts, alternative="greater").pvalue)

    def __str__(self) -> str:
        return f"The failure rate of {self.group} rose from {self.before} to {self.now}."


def rises(before: Tally, now: Tally, level: float) -> Sequence[Rise]:
    """Return the rates that rose beyond chance, among the overall rate and those of the listed groups.

    With Bonferroni's correction, `level` bounds the chance of any false alarm. Periods are not compared.
    """
    of_groups = (
        Rise(f"{new.column} = {shortened(group, 60)}", old.rates[group], rate)
        for old, new in zip(before.breakdowns, now.breakdowns, strict=True)
        for group, rate in largest_groups(new).items()
        if group in old.rates and not new.periods
    )
    tests = [Rise("all answers", before.overall, now.overall), *of_groups]
    return [test for test in tests if test.p_value < level / len(tests)]


def publish(rows: Shards, verdicts: Shards, tally: Tally, model: str, threshold: float, out: str) -> str:
    """Write the verdicts and their review page into the run's folder and `out`. Return the page's URL."""
    page, folder = ReviewPage(), new_run_folder(out)
    for row, result in zip(rows.rows(), results_in(verdicts), strict=True):
        page.add(decoded(row), result)
    files = {
        "verdicts.jsonl": lambda: b"".join(row["line"] for row in verdicts.rows()),
        "review.html": lambda: page.html(model, threshold, tally).encode(),
    }
    write_folder(folder, files)
    make_latest(folder, None)
    return redact(f"{folder}/review.html")


def report(model: str, tally: Tally, before: Tally | None, risen: Sequence[Rise], page: str) -> Report:
    """Build the report of `monitor`, which is that of `check` with the comparison and the page's URL."""
    checked = verdict_report(model, tally)
    if before:
        comparison = (
            f"In a sample of {before.overall.total:,} earlier ones, the same checker fails {before.overall}."
        )
    else:
        comparison = "There is no earlier run to compare with."
    lines = [*checked.conclusion.lines, comparison, f"To review and label them, open {page}"]
    conclusion = Conclusion(lines=lines, warnings=list(map(str, risen)))
    return replace(checked, conclusion=conclusion, metrics={**checked.metrics, "rises": len(risen)})
