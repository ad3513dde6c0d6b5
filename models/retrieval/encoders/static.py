"""A table with a vector for each stem. A text's vector is a weighted sum of its stems' rows."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from silversmith.errors import SilversmithError
from silversmith.models.retrieval.index.postings import mapped


class WordTable:
    """A stem weighs the root of its count times its IDF. Texts come as stems with spaces between them."""

    def __init__(self, stems: Sequence[str], idf: np.ndarray, rows: np.ndarray) -> None:
        self.numbers = {stem: number for number, stem in enumerate(stems)}
        self.idf, self.rows, self._rarest = idf, rows, float(idf.max(initial=1))

    @classmethod
    def open(cls, folder: Path) -> "WordTable":
        try:
            stems = json.loads((folder / "stems.json").read_bytes())
            return cls(stems, mapped(folder / "idf.npy"), mapped(folder / "rows.npy"))
        except (OSError, ValueError, EOFError) as error:
            raise SilversmithError(
                f"The word table in {folder} is missing or damaged. Export the model again."
            ) from error

    def save(self, folder: Path) -> None:
        (folder / "stems.json").write_text(json.dumps(list(self.numbers)))
        np.save(folder / "idf.npy", self.idf)
        np.save(folder / "rows.npy", self.rows)

    def idf_of(self, stem: str) -> float:
        """A stem that has no row counts as the rarest."""
        return float(self.idf[self.numbers[stem]]) if stem in self.numbers else self._rarest

    def weights(self, stems: str) -> dict[str, float]:
        return {stem: (count * self.idf_of(stem)) ** 0.5 for stem, count in Counter(stems.split()).items()}

    def weighted_rows(self, stems: str) -> dict[str, np.ndarray]:
        """A stem that has no row gets an empty one."""
        return {
            stem: weight * self.rows[self.numbers[stem]] if stem in self.numbers else self.rows[0, :0]
            for stem, weight in self.weights(stems).items()
        }

    def vector(self, stems: str) -> np.ndarray:
        counts = Counter(map(self.numbers.get, stems.split()))
        del counts[None]
        numbers = np.fromiter(counts, int, len(counts))
        weights = np.sqrt(np.fromiter(counts.values(), np.float32, len(counts)) * self.idf[numbers])
        return weights @ self.rows[numbers]
