"""Dense vectors that are quantised to 8 bits, and their dot products with a query."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np
from numpy.lib import format as npy

from silversmith.models.retrieval.index.postings import memory_mapped

_BLOCK_ROWS = 512
_SCALE_BYTES = 4


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """Scale each row to a length of 1. A row of zeros stays zero."""
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-12)


@dataclass(frozen=True)
class Embeddings:
    """Vectors in 8 bits: vector i is the row of integers `values[i]` times `scales[i]`."""

    values: np.ndarray
    scales: np.ndarray

    # The multiplications that this process will still do in NumPy before it switches to Numba. Numba is
    # faster, but loading it takes about as long as this many multiplications.
    numpy_budget: ClassVar[int] = 1_500_000_000

    @classmethod
    def of(cls, vectors: np.ndarray) -> "Embeddings":
        """Quantise each row of floats, so that its largest magnitude becomes 127."""
        scales = (np.abs(vectors).max(1) / 127).astype("<f4")
        return cls((vectors / scales.clip(min=1e-30)[:, None]).round().astype(np.int8), scales)

    @classmethod
    def unpacked(cls, packed: Sequence[bytes]) -> "Embeddings":
        """Deserialise vectors from the byte strings that `Embeddings.packed()` returned."""
        rows = np.frombuffer(b"".join(packed), np.int8).reshape(len(packed), -1)
        return cls(rows[:, _SCALE_BYTES:].copy(), rows[:, :_SCALE_BYTES].copy().view("<f4")[:, 0])

    @classmethod
    def open(cls, folder: Path) -> "Embeddings":
        return cls(memory_mapped(folder / "vectors-values.npy"), memory_mapped(folder / "vectors-scales.npy"))

    def packed(self) -> list[bytes]:
        """Return each vector as bytes: its scale, and then its values."""
        return [scale.tobytes() + row.tobytes() for scale, row in zip(self.scales, self.values, strict=True)]

    @staticmethod
    def save_parts(parts: Iterable["Embeddings"], count: int, folder: Path) -> None:
        """Write batches of vectors to `folder` as one array, holding only one batch in memory at a time.

        `count` is the total number of vectors, which the file's header needs in advance.
        """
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
        """Return the chosen vectors as floats."""
        return self.values[which] * self.scales[which, None]

    def products(self, vector: np.ndarray) -> np.ndarray:
        """Return each stored vector's dot product with a query's vector.

        The query is quantised too, so the sums are of integers, and do not depend on the order of addition.
        """
        query, sums = Embeddings.of(vector[None]), np.empty(len(self.values), np.float32)
        if Embeddings.numpy_budget > 0:
            Embeddings.numpy_budget -= self.values.size
            rounded = query.values[0].astype(np.float32)
            for start in range(0, len(sums), _BLOCK_ROWS):
                block = slice(start, start + _BLOCK_ROWS)
                sums[block] = self.values[block].astype(np.float32) @ rounded
        else:
            from silversmith.models.retrieval.index import kernels

            kernels.products(self.values, query.values[0], sums)
        return sums * self.scales * query.scales[0]
