"""Static embeddings: one trained vector for each word stem, which does not depend on the context."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from silversmith.errors import SilversmithError
from silversmith.models.retrieval.index.postings import memory_mapped


class StaticEmbeddings:
    """An embedding matrix with a row and an IDF for each stem.

    A text's vector is the sum over its stems of sqrt(count * IDF) * row. The methods take a text as a string
    of stems separated by spaces, such as "tidal turbin".
    """

    def __init__(self, stems: Sequence[str], idf: np.ndarray, rows: np.ndarray) -> None:
        self.row_of = {stem: number for number, stem in enumerate(stems)}
        self.idf, self.rows, self._highest_idf = idf, rows, float(idf.max(initial=1))

    @classmethod
    def open(cls, folder: Path) -> "StaticEmbeddings":
        """Map the embeddings that are stored in a model's folder into memory."""
        try:
            stems = json.loads((folder / "stems.json").read_bytes())
            return cls(stems, memory_mapped(folder / "idf.npy"), memory_mapped(folder / "rows.npy"))
        except (OSError, ValueError, EOFError) as error:
            raise SilversmithError(
                f"The static embeddings in {folder} are missing or damaged. Export the model again."
            ) from error

    def save(self, folder: Path) -> None:
        """Write the stems, their IDFs and the embedding matrix into a model's folder."""
        (folder / "stems.json").write_text(json.dumps(list(self.row_of)))
        np.save(folder / "idf.npy", self.idf)
        np.save(folder / "rows.npy", self.rows)

    def idf_of(self, stem: str) -> float:
        """Return the stem's IDF. An unknown stem gets the highest IDF of the vocabulary."""
        return float(self.idf[self.row_of[stem]]) if stem in self.row_of else self._highest_idf

    def weights(self, stems: str) -> dict[str, float]:
        """Return the weight, sqrt(count * IDF), of each stem of a text."""
        return {stem: (count * self.idf_of(stem)) ** 0.5 for stem, count in Counter(stems.split()).items()}

    def weighted_rows(self, stems: str) -> dict[str, np.ndarray]:
        """Map each stem of a text to its embedding times its weight, sqrt(count * IDF).

        A stem that is not in the vocabulary gets an empty array.
        """
        return {
            stem: weight * self.rows[self.row_of[stem]] if stem in self.row_of else self.rows[0, :0]
            for stem, weight in self.weights(stems).items()
        }

    def vector(self, stems: str) -> np.ndarray:
        """Return the weighted sum of the embeddings of a text's known stems, not normalised."""
        counts = Counter(map(self.row_of.get, stems.split()))
        del counts[None]
        numbers = np.fromiter(counts, int, len(counts))
        weights = np.sqrt(np.fromiter(counts.values(), np.float32, len(counts)) * self.idf[numbers])
        return weights @ self.rows[numbers]
