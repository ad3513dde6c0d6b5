"""What `extract` writes for each document."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

from silversmith.models.keyphrases.extractor import Extractor
from silversmith.tasks.shards import Row


def extract_rows(extractor: Extractor, documents: Sequence[Row], top_k: int | None) -> Iterator[Row]:
    analyses = extractor._analyse(document["text"] for document in documents)
    for document, analysis in zip(documents, analyses, strict=True):
        yield {
            "id": document["id"],
            "keyphrases": list(map(asdict, extractor._ranker.select(analysis, top_k))),
        }
