"""Dense vectors in 8 bits, and their exact products with a query."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np
from numpy.lib import format as npy

from silversmith.models.retrieval.index.postings import mapped

_BLOCK = 512
_SCALE_BYTES = 4


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """A row of zeros stays as it is."""
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-12)


@dataclass(frozen=True)
class Embeddings:
    """A vector is its row of whole `values` times its scale."""

    values: np.ndarray
    scales: np.ndarray

    # Loading the compiled loop takes about as long as NumPy takes over this many values.
    left_to_numpy: ClassVar[int] = 1_500_000_000

    @classmethod
    def of(cls, vectors: np.ndarray) -> "Embeddings":
        scales = (np.abs(vectors).max(1) / 127).astype("<f4")
        return cls((vectors / scales.clip(min=1e-30)[:, None]).round().astype(np.int8), scales)

    @classmethod
    def unpacked(cls, packed: Sequence[bytes]) -> "Embeddings":
        rows = np.frombuffer(b"".join(packed), np.int8).reshape(len(packed), -1)
        return cls(rows[:, _SCALE_BYTES:].copy(), rows[:, :_SCALE_BYTES].copy().view("<f4")[:, 0])

    @classmethod
    def open(cls, folder: Path) -> "Embeddings":
        return cls(mapped(folder / "vectors-values.npy"), mapped(folder / "vectors-scales.npy"))

    def packed(self) -> list[bytes]:
        return [scale.tobytes() + row.tobytes() for scale, row in zip(self.scales, self.values, strict=True)]

    @staticmethod
    def save_parts(parts: Iterable["Embeddings"], count: int, folder: Path) -> None:
        """Store `count` vectors in all, with one part in memory at a time."""
        scales = list[np.ndarray]()
        with (folder / "vectors-values.npy").open("wb") as file:
            for part in parts:
                if not scales:
                    header = npy.header_data_from_array_1_0(part.values)
                    npy.write_array_header_1_0(file, header | {"shape": (count, part.values.shape[1])})
                file.write(part.values.tobytes())
                scales.append(part.scales)
        np.save(folder / "vectors-scales.npy", np.concatenate(scales))

    def rows(self, which: int | slice = slice(None)) -> np.ndarray:
        return self.values[which] * self.scales[which, None]

    def products(self, vector: np.ndarray) -> np.ndarray:
        """The query is rounded too, so the sums are of whole numbers, and the same in any order."""
        query, sums = Embeddings.of(vector[None]), np.empty(len(self.values), np.float32)
        if Embeddings.left_to_numpy > 0:
            Embeddings.left_to_numpy -= self.values.size
            whole = query.values[0].astype(np.float32)
            for start in range(0, len(sums), _BLOCK):
                sums[start : start + _BLOCK] = self.values[start : start + _BLOCK].astype(np.float32) @ whole
        else:
            from silversmith.models.retrieval.index import kernels

            kernels.products(self.values, query.values[0], sums)
        return sums * self.scales * query.scales[0]
