"""Build the output rows and the summary of `keyphrases extract`, for both local and distributed runs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

from silversmith.infra.engine import Row
from silversmith.tasks.common.predict import phrases_report
from silversmith.tasks.common.readers.columns import kept_fields, with_kept
from silversmith.tasks.common.readers.request import Request, allowing_blank_texts, request_for
from silversmith.tasks.common.registry.names import shown_name
from silversmith.tasks.common.reports.conclusions import Conclusion
from silversmith.tasks.common.reports.highlighting import phrase_example
from silversmith.tasks.common.reports.report import Example, Report
from silversmith.tasks.keyphrases.config import Extraction
from silversmith.tasks.keyphrases.data.documents import documents_of

if TYPE_CHECKING:
    from silversmith.models.keyphrases.extractor import Extractor


def extraction_request(settings: Extraction) -> Request:
    """Tell the file reader what `extract` needs: each document's text, and the extra columns named by --keep.

    Documents with a blank text are accepted.
    """
    return documents_of(allowing_blank_texts(request_for(settings, *kept_fields(settings.keep))))


def extract_rows(extractor: "Extractor", documents: Sequence[Row], top_k: int | None) -> Iterator[Row]:
    """Extract keyphrases, and yield an output row for each document.

    A row has the id, the keyphrases, the flags "blank" and "not_english", and the input columns named by
    --keep.
    """
    results = extractor.results((document["text"] for document in documents), top_k)
    for document, result in zip(documents, results, strict=True):
        row = {
            "id": document["id"],
            "keyphrases": list(map(asdict, result.keyphrases)),
            "blank": not document["text"],
            "not_english": result.not_english,
        }
        yield with_kept(row, document)


def extraction_example(text: str, row: Row, most: int | None) -> Example:
    """Return a text with its keyphrases highlighted, for display in the terminal or an HTML report.

    `row` is the extraction result for the text. Only the top `most` keyphrases and their near duplicates are
    highlighted. If `most` is None, all keyphrases are highlighted.
    """
    example = phrase_example(text, row, most)
    return replace(example, tone="bad", detail="not English") if row["not_english"] else example


def extraction_conclusion(model: str, not_english: int) -> Conclusion:
    """Return a report's summary, which names the model that extracted the keyphrases.

    `not_english` is the number of documents in other languages. A warning is added if there are any.
    """
    warnings = [f"Documents that are not English, and so have no keyphrases: {not_english:,}."]
    return Conclusion(lines=[f"Extracted by {shown_name(model)}."], warnings=warnings if not_english else [])


def extraction_report(model: str, rows: Iterable[Row]) -> Report:
    """Consume the output rows, and report their counts of documents, keyphrases and foreign texts."""
    not_english = 0

    def counted(row: Row) -> Row:
        nonlocal not_english
        not_english += row["not_english"]
        return row

    report = phrases_report(map(counted, rows))
    metrics = {**report.metrics, "not_english": not_english}
    return replace(report, metrics=metrics, conclusion=extraction_conclusion(model, not_english))
