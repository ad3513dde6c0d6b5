"""Helpers for batches of token ids: grouping by length, padding, and mean pooling."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

# The most tokens in a batch for inference, padding included, on each type of device.
BATCH_TOKENS = {"cpu": 2048, "cuda": 32_768}


def by_length(lengths: Sequence[int], max_tokens: int) -> Iterator[list[int]]:
    """Group inputs of similar length into batches, shortest first, and yield each batch's indices.

    `lengths` has each input's token count. The argument `max_tokens` limits a batch's size, padding included.
    """
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[index] > max_tokens:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def by_width(widths: Sequence[int], max_tokens: int) -> Iterator[list[int]]:
    """Yield batches of input indices, putting together only inputs of exactly the same length.

    `widths` has each input's length in tokens. A batch holds at most `max_tokens`, but at least one input.
    """
    for width, group in groupby(sorted(range(len(widths)), key=widths.__getitem__), widths.__getitem__):
        indices, size = list(group), max(max_tokens // width, 1)
        yield from (indices[first : first + size] for first in range(0, len(indices), size))


def padded(sequences: Sequence[Sequence[int]], pad: int) -> tuple[Tensor, Tensor]:
    """Pad token ids to one length. Return the ids and an attention mask, which is False at the padding."""
    ids = pad_sequence(
        [torch.tensor(sequence) for sequence in sequences], batch_first=True, padding_value=pad
    )
    return ids, torch.arange(ids.shape[1]) < torch.tensor([len(sequence) for sequence in sequences])[:, None]


def masked_mean(states: Tensor, mask: Tensor) -> Tensor:
    """Average each sequence's token states, leaving out the padding."""
    return (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True).clamp(min=1)
