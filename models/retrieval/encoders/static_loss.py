"""Train a word table to bring a query near its document, and away from the others of its batch."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor, nn
from torch.nn import functional

from silversmith.models.retrieval.encoders.static import WordTable

# What a cosine is multiplied by in the loss.
_SHARPNESS = 9
_START_DEVIATION = 0.125
_SHORTEST_CROP, _LONGEST_CROP = 6, 24
# How often a crop stays in its document, and how often any other word of a document does.
_CROP_STAYS, _WORD_STAYS = 0.1, 0.5


def random_rows(count: int, width: int, seed: int) -> np.ndarray:
    """They are nearly orthogonal, so the untrained table matches words as TF-IDF does."""
    rows = np.random.default_rng(seed).standard_normal((count, width), np.float32)
    return rows * (_START_DEVIATION * width**0.5 / np.linalg.norm(rows, axis=1, keepdims=True))


def _crops(lengths: np.ndarray, owners: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Which of the texts' words make up a random run in each, of at most half of it."""
    sizes = np.minimum(rng.integers(_SHORTEST_CROP, _LONGEST_CROP + 1, len(lengths)), (lengths + 1) // 2)
    starts = lengths.cumsum() - lengths + rng.integers(lengths - sizes + 1)
    from_start = np.arange(len(owners)) - starts[owners]
    return (from_start >= 0) & (from_start < sizes[owners])


class TableRanking(nn.Module):
    """The first `fixed` rows of the table are left as they are.

    An example has the stems of a `positive`, and perhaps of a `negative`. With no `query`, one is cropped.
    """

    fixed: Tensor

    def __init__(self, table: WordTable, fixed: int = 0) -> None:
        super().__init__()
        self.stems, self.idf = pa.array(list(table.numbers), pa.string()), table.idf
        self.register_buffer("fixed", torch.from_numpy(table.rows[:fixed]))
        self.trained = nn.Parameter(torch.from_numpy(table.rows[fixed:]))

    def rows(self) -> Tensor:
        return torch.cat([self.fixed, self.trained]) if len(self.fixed) else self.trained

    def _words(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """The row of each word that has one, and the number of its text."""
        split = pc.split_pattern(pa.array(texts, pa.string()), " ")
        rows = pc.index_in(split.flatten(), self.stems).fill_null(-1).to_numpy()
        return rows[rows >= 0], pc.list_parent_indices(split).to_numpy()[rows >= 0]

    def _bags(self, rows: np.ndarray, owners: np.ndarray, texts: int) -> dict[str, Tensor]:
        pairs, counts = np.unique(owners * len(self.idf) + rows, return_counts=True)
        owners, rows = np.divmod(pairs, len(self.idf))
        arrays = {
            "input": rows,
            "offsets": owners.searchsorted(np.arange(texts)),
            "per_sample_weights": np.sqrt(counts * self.idf[rows]).astype(np.float32),
        }
        return {name: torch.from_numpy(array).to(self.trained.device) for name, array in arrays.items()}

    def collate(self, examples: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        """The bags of the queries, then of their positives, then of the negatives."""
        rng, count = np.random.default_rng(int(torch.randint(2**62, ()))), len(examples)
        # A paper that is one example's positive is no negative in the same batch.
        papers = {one["distinct"] for one in examples}
        texts = [one["positive"] for one in examples]
        texts += [
            one["negative"] for one in examples if one["negative"] and one["negative_key"] not in papers
        ]
        rows, owners = self._words(texts)
        query_rows, query_owners = self._words([one["query"] or "" for one in examples])
        is_cropped = np.pad([not one["query"] for one in examples], (0, len(texts) - count))
        in_crop = is_cropped[owners] & _crops(np.bincount(owners, minlength=len(texts)), owners, rng)
        crop_stays = rng.random(len(texts)) < _CROP_STAYS
        stays = (~in_crop | crop_stays[owners]) & (rng.random(len(rows)) < _WORD_STAYS)
        all_rows = np.concatenate([query_rows, rows[in_crop], rows[stays]])
        all_owners = np.concatenate([query_owners, owners[in_crop], count + owners[stays]])
        return {"bags": self._bags(all_rows, all_owners, count + len(texts)), "answers": torch.arange(count)}

    def _vectors(self, bags: Mapping[str, Any]) -> Tensor:
        return functional.normalize(functional.embedding_bag(weight=self.rows(), mode="sum", **bags), dim=-1)

    @torch.no_grad()
    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        return self._vectors(self._bags(*self._words(texts), len(texts))).cpu().numpy()

    def forward(self, batch: Mapping[str, Any]) -> Tensor:
        queries, documents = self._vectors(batch["bags"]).tensor_split([len(batch["answers"])])
        return functional.cross_entropy(_SHARPNESS * queries @ documents.T, batch["answers"])
