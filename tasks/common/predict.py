"""Answer each row of an input, here or on the cluster, without holding the input in memory."""

import json
import textwrap
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import pyarrow as pa

from silversmith.infra import storage, terminal
from silversmith.infra.engine import Device, Row, Shards, step
from silversmith.infra.terminal import counted
from silversmith.infra.urls import redact
from silversmith.tasks.common.readers.ingest import read
from silversmith.tasks.common.readers.records import Request
from silversmith.tasks.common.registry.shared_model import SharedModel
from silversmith.tasks.common.reports.report import Example, Report, Table
from silversmith.tasks.common.reports.terminal import show
from silversmith.tasks.common.writers.rows import Write, writing_rows

# `answer(predictor, rows, *options)` gives a result for each row.
Answer = Callable[..., Iterable[Row]]

_CHUNK = 128


@dataclass(frozen=True)
class _AsJson:
    convert: Callable[[Any], Any]

    def __call__(self, value: Any) -> str:
        return json.dumps(self.convert(value))


@step.per_shard(pa.schema({"line": pa.binary()}))
def predict(
    rows: list[Row], model: SharedModel, device: Device, answer: Answer, options: tuple[Any, ...]
) -> Iterator[Row]:
    """Answer each row with a line of JSON."""
    rows = [{name: value and json.loads(value) for name, value in row.items()} for row in rows]
    return ({"line": storage.json_line(result)} for result in answer(model.load(device), rows, *options))


def read_to_answer(inputs: list[str], request: Request) -> Shards:
    """Shards hold strings, so values travel as JSON, and a number or a list comes back as one."""
    fields = (replace(one, convert=_AsJson(one.convert)) for one in request.fields)
    return read(inputs, replace(request, fields=tuple(fields)), 0)


def written(lines: Shards, out: str, listed: Sequence[str] = ()) -> Iterator[Row]:
    """Pass the results on while they are written. The file appears once the last has been taken."""
    with writing_rows(out, listed) as write:
        for row in lines.rows():
            write(result := json.loads(row["line"]))
            yield result


def answer_here(
    rows: Iterator[Row],
    count: int,
    answer: Callable[[list[Row]], Iterable[Row]],
    example: Callable[[Any, Row], Example],
    summarise: Callable[[Iterable[Row]], Report],
    out: str | None,
    html: str | None,
    printed: str | None,
    listed: Sequence[str] = (),
) -> Report:
    """Answer `count` rows a chunk at a time. Results go to `out`, or are `printed` as json or examples."""
    page: list[Example] = []

    def results(write: Write | None, progress: Callable[[float], None] | None) -> Iterator[Row]:
        chunks = iter(lambda: list(islice(rows, _CHUNK)), [])
        pairs = (pair for chunk in chunks for pair in zip(chunk, answer(chunk), strict=True))
        for number, (row, result) in enumerate(pairs, 1):
            if write:
                write(result)
            if html:
                page.append(example(row["text"], row | result))
            if progress:
                progress(number / count)
            elif printed == "json":
                item = textwrap.indent(json.dumps(result, indent=2), "  ")
                print("[\n" * (number == 1) + item + ("\n]" if number == count else ","))
            else:
                show(example(row["text"], row | result))
            yield result

    with (
        writing_rows(out, listed) if out else nullcontext() as write,
        terminal.progress_bar("answers") if out or not printed else nullcontext() as progress,
    ):
        report = summarise(results(write, progress))
    if html:
        storage.write_bytes(html, replace(report, examples={"Results": page}).html().encode())
    return report


def phrases_report(results: Iterable[Row]) -> Report:
    counts = Counter(documents=0, keyphrases=0, blank=0)
    for result in results:
        counts.update(documents=1, keyphrases=len(result["keyphrases"]), blank=result["blank"])
    cells = [f"{counts[name]:,}" for name in ("documents", "blank", "keyphrases")]
    table = Table("Extracted", ["Documents", "With no text", "Keyphrases"], [cells], words=())
    return Report("Keyphrases", [table], metrics=dict(counts))


def phrases_summary(report: Report, out: str | None) -> tuple[Any, str] | None:
    """The counts as JSON and as a line. Where the rows were printed, only blank texts are worth a line."""
    phrases, documents = int(report.metrics["keyphrases"]), int(report.metrics["documents"])
    line = f"{counted(phrases, 'keyphrase')} of {counted(documents, 'document')}"
    if blank := report.metrics["blank"]:
        line += f", of which {blank:,} had no text"
    if blank and not out:
        terminal.say(f"{line}.", stderr=True)
    return (report.metrics, f"{line}: {redact(out)}") if out else None
