"""The `factcheck` commands that run directly in the CLI's process, without starting a Prefect flow.

Modules that need torch are imported late, so that a bad input is refused quickly.
"""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from silversmith.errors import SilversmithError
from silversmith.infra import storage
from silversmith.infra.engine import Row
from silversmith.infra.terminal import progress_bar
from silversmith.infra.urls import redact
from silversmith.models.factcheck.evidence.structured_data import parse_json, read_lines
from silversmith.models.factcheck.inputs import Pair
from silversmith.models.factcheck.logs.passages import as_source
from silversmith.tasks.common.predict import results_of
from silversmith.tasks.common.readers import decoding
from silversmith.tasks.common.readers.columns import as_text
from silversmith.tasks.common.readers.discovery import find_files
from silversmith.tasks.common.readers.extensions import SUFFIXES
from silversmith.tasks.common.readers.records import preview, stream_all
from silversmith.tasks.common.registry.lookup import load_model, resolve_model
from silversmith.tasks.common.registry.names import shown_name
from silversmith.tasks.common.reports.report import Report
from silversmith.tasks.factcheck.config import LabelledCheck, LabelledFile, LocalCheck, ReadsResponses
from silversmith.tasks.factcheck.data import pairs
from silversmith.tasks.factcheck.evaluate.report import evaluation_tables, verdict_example


def preview_inputs(
    articles: list[str], settings: ReadsResponses, gold: str | None = None, labelled: str | None = None
) -> None:
    """Try reading the training inputs, so that a bad file is reported before the slow work begins.

    Only the start of the `articles` is read. The files of labelled claims, `gold` (--eval) and `labelled`
    (--labelled), are read in full.
    """
    preview(articles, pairs.corpus_request(settings))
    pairs.read_for_training(gold, labelled, settings.encoding)


def labelled_claims(settings: LabelledFile, by: str | None = None) -> pairs.Labelled:
    """Read the file of labelled claims for the `evaluate` or `calibrate` command.

    `by` names a column whose values group the claims, so that each group can be measured separately.
    """
    label = pairs.LABEL.chosen(settings.label_field)
    return pairs.read_labelled(settings.file, pairs.pairs_request(settings), label, by)


def _is_document(data: Any) -> bool:
    """Return whether parsed JSON merely wraps one document, like {"text": "..."}.

    Any other JSON is structured data, such as a product's attributes, and is used whole as the source.
    """
    record = data[0] if isinstance(data, list) and len(data) == 1 else data
    return isinstance(record, dict) and bool(pairs.SOURCE.matches(list(record)))


def _data_file(url: str, encoding: str | None) -> Row | None:
    """Read a whole JSON, CSV or TSV file of structured data, such as a price list, as a single source.

    Return None for any other format. Also return None if the file has a column such as "text", because each
    of its rows is then a separate document.
    """
    found = find_files([url], SUFFIXES)
    if len(found) > 1 or (file := found[0]).suffix not in (".json", ".csv", ".tsv"):
        return None
    with decoding.open_text(file, encoding) as stream:
        text = decoding.whole_text(stream, file)
    if file.suffix != ".json":
        header = re.split(r"[,;\t]", text.partition("\n")[0])
        is_data = not pairs.SOURCE.matches(header) and any(line.is_field for line in read_lines(text))
        return {"id": file.name, "text": text} if is_data else None
    if (data := parse_json(text)) is None or _is_document(data):
        return None
    return {"id": file.name, "text": passages if isinstance(passages := as_source(data), list) else text}


def _source(url: str, settings: LocalCheck) -> Row:
    """Read the document that --source names, and raise an error if the file holds several documents."""
    if not settings.text_field and (data := _data_file(url, settings.encoding)):
        return data
    documents = stream_all([url], pairs.source_request(settings))
    first, others = next(documents), sum(1 for _ in documents)
    if others:
        raise SilversmithError(
            f"--source {redact(url)} holds {others + 1:,} documents. Give a file with one."
        )
    return first


def _pairs(settings: LocalCheck) -> Iterator[Row]:
    """Return the (source, claim) rows to check, from the input files or else from --source and --claim."""
    if settings.pairs and settings.source is settings.claim is settings.question is None:
        return stream_all(settings.pairs, pairs.check_request(settings))
    if settings.pairs or settings.source is None or settings.claim is None:
        raise SilversmithError("Give either a file of pairs, or both --source FILE and --claim TEXT.")
    if settings.by:
        raise SilversmithError(
            "--by names columns of a file of pairs. Leave it out with --source and --claim."
        )
    if not settings.claim.strip():
        raise SilversmithError("--claim is empty. Give the sentence or summary to check.")
    row = _source(settings.source, settings) | {
        "claim": as_text(settings.claim),
        "question": settings.question,
    }
    Pair.of(row)  # This raises if the checker would refuse the pair.
    return iter([row])


def _printed(results: Iterable[Row]) -> Iterator[Row]:
    for result in results:
        print(json.dumps(result, indent=2))
        yield result


def check(settings: LocalCheck, as_json: bool) -> Report:
    """Run the `check` command in this process: judge each claim, output the verdicts, and return the report.

    The input is read twice. The first pass only validates and counts it, so that a bad row is reported before
    the model is loaded.
    """
    count = sum(1 for _ in _pairs(settings))
    checker = load_model(model := resolve_model(settings.model)[0], settings.device, "factcheck")
    from silversmith.tasks.factcheck.predict import result_rows
    from silversmith.tasks.factcheck.review.page import ReviewPage
    from silversmith.tasks.factcheck.review.rates import Tally
    from silversmith.tasks.factcheck.review.report import verdict_report

    page, single = ReviewPage(), as_json and not (settings.pairs or settings.out)
    threshold = checker.threshold if settings.threshold is None else settings.threshold

    def answer(rows: list[Row]) -> list[Row]:
        results = result_rows(checker, rows, threshold)
        for row, result in zip(rows, results, strict=True) if settings.html else ():
            page.add(row, result)
        return results

    printed = None if single else "json" if as_json else "examples"
    results = results_of(_pairs(settings), count, answer, verdict_example, settings.out, printed)
    tally = Tally(_printed(results) if single else results, settings.by)
    if settings.html:
        storage.write_bytes(settings.html, page.html(model, threshold, tally).encode())
    return verdict_report(model, tally)


def evaluate(settings: LabelledCheck) -> tuple[Any, ...]:
    """Measure a checker on a labelled file. Return a dict of metrics, followed by tables that show them."""
    labelled = labelled_claims(settings, settings.by)
    checker = load_model(model := resolve_model(settings.model)[0], settings.device, "factcheck")
    from silversmith.tasks.factcheck.evaluate import evaluation

    if settings.threshold is not None:
        checker.threshold = settings.threshold
    with progress_bar("evaluate") as progress:
        result = evaluation.evaluate(checker, labelled, progress=progress)
    return result.figures(), *evaluation_tables(
        f"{shown_name(model)} on {redact(settings.file)}", result, by=settings.by
    )
