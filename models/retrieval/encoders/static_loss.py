"""The contrastive loss that trains static embeddings, with in-batch and hard negatives."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor, nn
from torch.nn import functional

from silversmith.models.retrieval.encoders.static import StaticEmbeddings

# Cosines are multiplied by this inverse temperature before the softmax.
_COSINE_SCALE = 9
_INITIAL_DEVIATION = 0.125
_SHORTEST_CROP, _LONGEST_CROP = 6, 24
# A training query can be a random span (a "crop") cut out of its document. With probability `_KEEP_CROP`, the
# span also stays in the document. Each word of a document is kept with probability `_KEEP_WORD`.
_KEEP_CROP, _KEEP_WORD = 0.1, 0.5


def random_rows(count: int, width: int, seed: int) -> np.ndarray:
    """Return `count` random initial embeddings of equal norm.

    Random vectors are nearly orthogonal, so the untrained embeddings match words as TF-IDF does.
    """
    rows = np.random.default_rng(seed).standard_normal((count, width), np.float32)
    return rows * (_INITIAL_DEVIATION * width**0.5 / np.linalg.norm(rows, axis=1, keepdims=True))


def _crop_mask(lengths: np.ndarray, text_ids: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Choose a random span of words in each text, to be used as a training query for that text.

    The result is a mask over the words of all the texts, concatenated. `lengths` has each text's word count,
    and `text_ids` has the index of each word's text. A span covers at most half of its text.
    """
    sizes = np.minimum(rng.integers(_SHORTEST_CROP, _LONGEST_CROP + 1, len(lengths)), (lengths + 1) // 2)
    starts = lengths.cumsum() - lengths + rng.integers(lengths - sizes + 1)
    from_start = np.arange(len(text_ids)) - starts[text_ids]
    return (from_start >= 0) & (from_start < sizes[text_ids])


class StaticRankingLoss(nn.Module):
    """A contrastive loss for static word embeddings: each query must pick its document out of the batch.

    The loss is a cross-entropy over cosine similarities. A training example has the stemmed texts "query",
    "positive" and optionally "negative". A missing query is replaced by a random span of the positive.

    The argument `fixed` is the number of frozen rows at the start of the embedding matrix.
    """

    fixed: Tensor

    def __init__(self, embeddings: StaticEmbeddings, fixed: int = 0) -> None:
        super().__init__()
        self.stems, self.idf = pa.array(list(embeddings.row_of), pa.string()), embeddings.idf
        self.register_buffer("fixed", torch.from_numpy(embeddings.rows[:fixed]))
        self.trained = nn.Parameter(torch.from_numpy(embeddings.rows[fixed:]))

    def rows(self) -> Tensor:
        """Return the whole embedding matrix: the frozen rows, and then the trained rows."""
        return torch.cat([self.fixed, self.trained]) if len(self.fixed) else self.trained

    def _word_rows(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Look up all the words of the texts in the vocabulary, skipping unknown words.

        Return two parallel arrays: each word's row in the embedding matrix, and the index of its text.
        """
        split = pc.split_pattern(pa.array(texts, pa.string()), " ")
        rows = pc.index_in(split.flatten(), self.stems).fill_null(-1).to_numpy()
        return rows[rows >= 0], pc.list_parent_indices(split).to_numpy()[rows >= 0]

    def _bags(self, rows: np.ndarray, text_ids: np.ndarray, texts: int) -> dict[str, Tensor]:
        """Build the arguments with which torch's `embedding_bag` sums the word embeddings of each text.

        For each word, `rows` has its row in the embedding matrix, and `text_ids` has the index of its text.
        `texts` is the number of texts. A word's weight in the sum is sqrt(count * IDF).
        """
        pairs, counts = np.unique(text_ids * len(self.idf) + rows, return_counts=True)
        text_ids, rows = np.divmod(pairs, len(self.idf))
        arrays = {
            "input": rows,
            "offsets": text_ids.searchsorted(np.arange(texts)),
            "per_sample_weights": np.sqrt(counts * self.idf[rows]).astype(np.float32),
        }
        return {name: torch.from_numpy(array).to(self.trained.device) for name, array in arrays.items()}

    def collate(self, examples: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        """Turn (query, positive, negative) training examples into one batch of bags of words.

        The queries come first, then the positive documents, and then the negative ones. A missing query is
        replaced by a random span of its positive. About half of each document's words are dropped at random.
        """
        rng, count = np.random.default_rng(int(torch.randint(2**62, ()))), len(examples)
        # Drop a negative document if it is also a positive in this batch. "distinct" identifies an example's
        # positive document, and "negative_key" its negative one.
        positives = {example["distinct"] for example in examples}
        texts = [example["positive"] for example in examples]
        texts += [
            example["negative"]
            for example in examples
            if example["negative"] and example["negative_key"] not in positives
        ]
        rows, text_ids = self._word_rows(texts)
        query_rows, query_text_ids = self._word_rows([example["query"] or "" for example in examples])
        is_cropped = np.pad([not example["query"] for example in examples], (0, len(texts) - count))
        in_crop = is_cropped[text_ids] & _crop_mask(
            np.bincount(text_ids, minlength=len(texts)), text_ids, rng
        )
        keeps_crop = rng.random(len(texts)) < _KEEP_CROP
        in_document = (~in_crop | keeps_crop[text_ids]) & (rng.random(len(rows)) < _KEEP_WORD)
        all_rows = np.concatenate([query_rows, rows[in_crop], rows[in_document]])
        all_text_ids = np.concatenate([query_text_ids, text_ids[in_crop], count + text_ids[in_document]])
        return {
            "bags": self._bags(all_rows, all_text_ids, count + len(texts)),
            "answers": torch.arange(count),
        }

    def _vectors(self, bags: Mapping[str, Any]) -> Tensor:
        return functional.normalize(functional.embedding_bag(weight=self.rows(), mode="sum", **bags), dim=-1)

    @torch.no_grad()
    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        """Embed already stemmed texts as unit vectors, with the embeddings as trained so far."""
        return self._vectors(self._bags(*self._word_rows(texts), len(texts))).cpu().numpy()

    def forward(self, batch: Mapping[str, Any]) -> Tensor:
        queries, documents = self._vectors(batch["bags"]).tensor_split([len(batch["answers"])])
        return functional.cross_entropy(_COSINE_SCALE * queries @ documents.T, batch["answers"])
