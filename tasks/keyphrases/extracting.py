"""What `extract` writes for each document."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from silversmith.infra.engine import Row

if TYPE_CHECKING:
    from silversmith.models.keyphrases.extractor import Extractor


def extract_rows(extractor: "Extractor", documents: Sequence[Row], top_k: int | None) -> Iterator[Row]:
    found = extractor.extract_many((document["text"] for document in documents), top_k)
    for document, phrases in zip(documents, found, strict=True):
        yield {"id": document["id"], "keyphrases": list(map(asdict, phrases))}
