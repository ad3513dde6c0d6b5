"""One part of an index: some documents and their postings, in files that never change."""

import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from silversmith.errors import SilversmithError
from silversmith.models.retrieval.index.embeddings import Embeddings
from silversmith.models.retrieval.index.postings import Postings, mapped
from silversmith.models.retrieval.text.analysers import places_in, term_keys

_SHOWN = ["id", "title", "text", "fields", "passages"]


def _table(file: Path) -> pa.Table:
    return pa.ipc.open_file(pa.memory_map(str(file))).read_all()


def _vectors(folder: Path) -> Postings | Embeddings:
    is_sparse = (folder / "vectors-starts.npy").exists()
    return Postings.open(folder, "vectors") if is_sparse else Embeddings.open(folder)


class Segment:
    """Every file is mapped at once, so a segment stays readable after an update has deleted it.

    `vectors` has a row for each passage, and `first_passages` says where each document's begin.
    `readings` has the cells of `fields` that are numbers or dates, unless release 0.2.0 wrote the segment.
    """

    def __init__(self, folder: Path, removed: Sequence[int] = ()) -> None:
        self.removed = np.array(removed, np.uint32)
        try:
            self.table, self.fields = _table(folder / "documents.arrow"), _table(folder / "fields.arrow")
            self.readings = _table(file) if (file := folder / "readings.arrow").exists() else None
            self.keys, self.lengths = mapped(folder / "terms.npy"), mapped(folder / "lengths.npy")
            self.first_passages = mapped(folder / "passages.npy")
            self.words = Postings.open(folder, "words")
            self.vectors = _vectors(folder) if self.first_passages[-1] else None
        except (OSError, ValueError, EOFError) as error:
            raise SilversmithError(
                f"The index in {folder.parent} is damaged. Make it again in a new folder."
            ) from error

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def live(self) -> np.ndarray:
        live = np.ones(len(self), bool)
        live[self.removed] = False
        return live

    @cached_property
    def field_names(self) -> list[str]:
        return self.fields["name"].unique().to_pylist()

    def row(self, document: int) -> dict[str, Any]:
        (row,) = self.table.select(_SHOWN).slice(document, 1).to_pylist()
        return row | {"fields": json.loads(row["fields"])}

    def frequencies(self, terms: np.ndarray) -> np.ndarray:
        """How many live documents have each term. A term that this segment lacks is -1."""
        counts = np.where(terms < 0, 0, self.words.sizes(terms))
        for at in np.flatnonzero(counts) if len(self.removed) else ():
            holders = self.words.holders(terms[at])
            counts[at] -= np.count_nonzero(places_in(holders, self.removed) >= 0)
        return counts

    def by_document(self, of_passages: np.ndarray) -> np.ndarray:
        """Each document's highest value."""
        if len(of_passages) == len(self):
            return of_passages
        return np.maximum.reduceat(of_passages, self.first_passages[:-1])

    def having_all(self, stems: str) -> np.ndarray:
        """Whether each document has all of these stems, anywhere."""
        terms, held = places_in(self.keys, term_keys(set(stems.split()))), np.zeros(len(self), np.int32)
        for term in terms[terms >= 0]:
            held[self.words.holders(term)] += 1
        return held == len(terms)
