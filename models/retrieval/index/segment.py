"""An index is stored in parts, called segments. Each holds some documents, in files that are read-only."""

import json
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from silversmith.errors import SilversmithError
from silversmith.models.retrieval.index.embeddings import Embeddings
from silversmith.models.retrieval.index.postings import Postings, memory_mapped
from silversmith.models.retrieval.index.term_keys import positions_in, term_keys

_HIT_COLUMNS = ["id", "title", "text", "fields", "passages"]


def open_table(file: Path) -> pa.Table:
    """Map an Arrow file into memory."""
    return pa.ipc.open_file(pa.memory_map(str(file))).read_all()


def _open_vectors(folder: Path) -> Postings | Embeddings:
    is_sparse = (folder / "vectors-starts.npy").exists()
    return Postings.open(folder, "vectors") if is_sparse else Embeddings.open(folder)


class Segment:
    """One immutable part of a search index, opened for searching.

    All the segment's files are memory-mapped on opening, so searches keep working even if an index update
    deletes the files. A document's id within the segment is its row index in `table`.

    Attributes:
        table: A row for each document.
        removed: The ids of the deleted documents.
        lengths: Each document's length, in stemmed words.
        term_keys: The sorted hashes of the word stems. A term's id is its index in this array.
        postings: Each term's document ids and term frequencies, for BM25.
        vectors: An embedding for each passage, or None if the index has no retrieval model.
        first_passages: An offsets array. Document i has the passages from `first_passages[i]` up to, but
            not including, `first_passages[i + 1]`.
        cells: The metadata table, with a row for each (document, field, value).
    """

    def __init__(self, folder: Path, removed: Sequence[int] = ()) -> None:
        self.removed = np.array(removed, np.uint32)
        try:
            self.table = open_table(folder / "documents.arrow")
            self.term_keys, self.lengths = (
                memory_mapped(folder / "terms.npy"),
                memory_mapped(folder / "lengths.npy"),
            )
            self.postings = Postings.open(folder, "words")
            self.first_passages = memory_mapped(folder / "passages.npy")
            self.vectors = _open_vectors(folder) if self.first_passages[-1] else None
            self.cells, self._readings = map(open_table, (folder / "fields.arrow", folder / "readings.arrow"))
        except (OSError, ValueError, EOFError) as error:
            raise SilversmithError(
                f"The index in {folder.parent} is damaged. Make it again in a new folder."
            ) from error

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def live(self) -> np.ndarray:
        """A mask of the documents that have not been removed."""
        live = np.ones(len(self), bool)
        live[self.removed] = False
        return live

    @cached_property
    def field_names(self) -> list[str]:
        return self.cells["name"].unique().to_pylist()

    def row(self, document: int) -> dict[str, Any]:
        """Return the stored id, title, text, metadata ("fields") and passage spans of a document."""
        (row,) = self.table.select(_HIT_COLUMNS).slice(document, 1).to_pylist()
        return row | {"fields": json.loads(row["fields"])}

    def readings(self, cells: np.ndarray) -> pa.Table:
        """Return the numbers or dates that were parsed from some metadata values at indexing time.

        The argument `cells` has the values' row numbers in the metadata table, `self.cells`. A value that is
        neither a number nor a date gets a row of nulls.
        """
        positions = positions_in(self._readings["cell"].to_numpy(), cells)
        return self._readings.take(pa.array(positions, mask=positions < 0))

    def document_frequencies(self, terms: np.ndarray) -> np.ndarray:
        """Count the documents that contain each term id, leaving out deleted documents.

        The id -1 stands for a term that this segment lacks, and gets the count 0.
        """
        counts = np.where(terms < 0, 0, self.postings.sizes(terms))
        for position in np.flatnonzero(counts) if len(self.removed) else ():
            documents = self.postings.documents_with(terms[position])
            counts[position] -= np.count_nonzero(positions_in(documents, self.removed) >= 0)
        return counts

    def max_per_document(self, passage_scores: np.ndarray) -> np.ndarray:
        """Return the highest score among each document's passages."""
        if len(passage_scores) == len(self):
            return passage_scores
        return np.maximum.reduceat(passage_scores, self.first_passages[:-1])

    def has_stems(self, stems: str) -> np.ndarray:
        """Return a mask of the documents that have all of these space-separated stems, in any order."""
        terms = positions_in(self.term_keys, term_keys(set(stems.split())))
        found = np.zeros(len(self), np.int32)
        for term in terms[terms >= 0]:
            found[self.postings.documents_with(term)] += 1
        return found == len(terms)
