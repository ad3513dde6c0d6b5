"""Put inputs into batches with little padding."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

BATCH_PIECES = {"cpu": 2048, "cuda": 32_768}


def by_length(lengths: Sequence[int], pieces: int) -> Iterator[list[int]]:
    """The inputs' numbers, in batches of like length that have at most so many pieces once padded."""
    batch: list[int] = []
    for number in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[number] > pieces:
            yield batch
            batch = []
        batch.append(number)
    if batch:
        yield batch


def by_width(widths: Sequence[int], pieces: int) -> Iterator[list[int]]:
    """The inputs' numbers, in batches of one width and at most so many pieces."""
    for width, group in groupby(sorted(range(len(widths)), key=widths.__getitem__), widths.__getitem__):
        numbers, size = list(group), max(pieces // width, 1)
        yield from (numbers[first : first + size] for first in range(0, len(numbers), size))


def padded(sequences: Sequence[Sequence[int]], pad: int) -> tuple[Tensor, Tensor]:
    """The ids, and the mask of the real ones."""
    ids = pad_sequence([torch.tensor(one) for one in sequences], batch_first=True, padding_value=pad)
    return ids, torch.arange(ids.shape[1]) < torch.tensor([len(one) for one in sequences])[:, None]


def masked_mean(states: Tensor, mask: Tensor) -> Tensor:
    return (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True).clamp(min=1)
