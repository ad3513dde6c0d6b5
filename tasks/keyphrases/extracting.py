"""What `extract` writes for each document."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from silversmith.infra.engine import Row
from silversmith.tasks.common.reading.fields import kept_fields, with_kept
from silversmith.tasks.common.reading.records import Request, allowing_blank_texts, request_for
from silversmith.tasks.keyphrases.documents import documents_of
from silversmith.tasks.keyphrases.settings import Extraction

if TYPE_CHECKING:
    from silversmith.models.keyphrases.extractor import Extractor


def extraction_request(settings: Extraction) -> Request:
    return documents_of(allowing_blank_texts(request_for(settings, *kept_fields(settings.keep))))


def extract_rows(extractor: "Extractor", documents: Sequence[Row], top_k: int | None) -> Iterator[Row]:
    found = extractor.extract_many((document["text"] for document in documents), top_k)
    for document, phrases in zip(documents, found, strict=True):
        result = {
            "id": document["id"],
            "keyphrases": list(map(asdict, phrases)),
            "blank": not document["text"],
        }
        yield with_kept(result, document)
