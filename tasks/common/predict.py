"""Run a trained model over the rows of an input, in this process or on the Dask workers.

The rows are streamed, so the input need not fit in memory.
"""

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
from silversmith.tasks.common.readers.request import Request
from silversmith.tasks.common.registry.shared_model import SharedModel
from silversmith.tasks.common.reports.report import Example, Report, Table
from silversmith.tasks.common.reports.terminal import show
from silversmith.tasks.common.writers.rows import writing_rows

# A function that runs a loaded model over input rows, and gives one result for each row. It is called as
# `answer(predictor, rows, *options)`.
Answer = Callable[..., Iterable[Row]]

_CHUNK = 128


@dataclass(frozen=True)
class _AsJson:
    """A callable that returns `json.dumps(convert(value))` for a value from an input file.

    A closure would not do, because it cannot be hashed into a job's cache key.
    """

    convert: Callable[[Any], Any]

    def __call__(self, value: Any) -> str:
        return json.dumps(self.convert(value))


def decoded(row: Row) -> Row:
    """Restore the values of a row that `read_for_prediction` stored."""
    return {name: value and json.loads(value) for name, value in row.items()}


@step.per_shard(pa.schema({"line": pa.binary()}))
def predict(
    rows: list[Row], model: SharedModel, device: Device, answer: Answer, options: tuple[Any, ...]
) -> Iterator[Row]:
    """Run a registered model over the rows, and give one line of JSON for each row."""
    results = answer(model.load(device), list(map(decoded, rows)), *options)
    return ({"line": storage.json_line(result)} for result in results)


def read_for_prediction(inputs: list[str], request: Request, max_rejects: float = 0) -> Shards:
    """Read the input files into Parquet shards for the `predict` step.

    These shards can hold only strings. Each value is therefore encoded as JSON, so that a number or a list
    can be restored later.
    """
    fields = (replace(field, convert=_AsJson(field.convert)) for field in request.fields)
    return read(inputs, replace(request, fields=tuple(fields)), max_rejects)


def results_in(lines: Shards) -> Iterator[Row]:
    """Yield the results that the `predict` step stored."""
    return (json.loads(row["line"]) for row in lines.rows())


def write_results(lines: Shards, out: str, listed: Sequence[str] = ()) -> Iterator[Row]:
    """Write predictions to the file `out`, and also yield each one.

    `lines` holds the predictions as JSON. The file appears only when the iterator is exhausted. `listed`
    names the columns that hold lists of phrases, which CSV and TSV show joined by semicolons.
    """
    with writing_rows(out, listed) as write:
        for result in results_in(lines):
            write(result)
            yield result


def results_of(
    rows: Iterator[Row],
    count: int,
    answer: Callable[[list[Row]], Iterable[Row]],
    example: Callable[[Any, Row], Example],
    out: str | None,
    printed: str | None,
    listed: Sequence[str] = (),
) -> Iterator[Row]:
    """Run a model over the rows in this process, a chunk at a time. Write or print each result, and yield it.

    Args:
        rows: The input rows, each with a `text`.
        count: The number of rows.
        answer: Takes a list of rows, and gives one result for each row.
        example: Takes a row's text and the row merged with its result, and formats them for display.
        out: The file to write the results to, if any. It appears once the last result has been taken.
        printed: How to print the results if there is no `out`: "json", "examples" for highlighted text,
            or None for only a progress bar.
        listed: The columns that hold lists of phrases, which CSV and TSV show joined by semicolons.
    """
    chunks = iter(lambda: list(islice(rows, _CHUNK)), [])
    pairs = (pair for chunk in chunks for pair in zip(chunk, answer(chunk), strict=True))
    with (
        writing_rows(out, listed) if out else nullcontext() as write,
        terminal.progress_bar("answers") if out or not printed else nullcontext() as progress,
    ):
        for number, (row, result) in enumerate(pairs, 1):
            if write:
                write(result)
            if progress:
                progress(number / count)
            elif printed == "json":
                item = textwrap.indent(json.dumps(result, indent=2), "  ")
                print("[\n" * (number == 1) + item + ("\n]" if number == count else ","))
            else:
                show(example(row["text"], row | result))
            yield result


def predict_locally(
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
    """Pass the results of `results_of` to `summarise`, and return its report.

    `html` is the file for a page of the report and the highlighted results, if one is wanted.
    """
    page: list[Example] = []

    def answer_for_page(chunk: list[Row]) -> list[Row]:
        results = list(answer(chunk))
        page.extend(example(row["text"], row | result) for row, result in zip(chunk, results, strict=True))
        return results

    report = summarise(
        results_of(rows, count, answer_for_page if html else answer, example, out, printed, listed)
    )
    if html:
        storage.write_bytes(html, replace(report, examples={"Results": page}).html().encode())
    return report


def phrases_report(results: Iterable[Row]) -> Report:
    """Return a report that counts the documents, the blank documents and the keyphrases in the results."""
    counts = Counter(documents=0, keyphrases=0, blank=0)
    for result in results:
        counts.update(documents=1, keyphrases=len(result["keyphrases"]), blank=result["blank"])
    cells = [f"{counts[name]:,}" for name in ("documents", "blank", "keyphrases")]
    table = Table("Extracted", ["Documents", "With no text", "Keyphrases"], [cells], words=())
    return Report("Keyphrases", [table], metrics=dict(counts))


def phrases_summary(report: Report, out: str | None) -> tuple[Any, str] | None:
    """Return the metrics of a keyphrase extraction, and a line like "80 keyphrases of 9 documents: out.csv".

    Return None if there is no output file `out`, because the keyphrases themselves were printed. If some
    documents had no text, the line is then printed to stderr.
    """
    phrases, documents = int(report.metrics["keyphrases"]), int(report.metrics["documents"])
    line = f"{counted(phrases, 'keyphrase')} of {counted(documents, 'document')}"
    if blank := report.metrics["blank"]:
        line += f", of which {blank:,} had no text"
    if blank and not out:
        terminal.say(f"{line}.", stderr=True)
    return (report.metrics, f"{line}: {redact(out)}") if out else None
