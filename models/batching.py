"""Run a network over many inputs with little padding."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

_BATCH_PIECES = {"cpu": 2048, "cuda": 32_768}


def by_length(lengths: Sequence[int], device: torch.device) -> Iterator[list[int]]:
    """The inputs' numbers, in batches of like length."""
    batch: list[int] = []
    for number in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[number] > _BATCH_PIECES[device.type]:
            yield batch
            batch = []
        batch.append(number)
    if batch:
        yield batch


def padded(sequences: Sequence[Sequence[int]], pad: int) -> tuple[Tensor, Tensor]:
    """The ids, and the mask of the real ones."""
    ids = pad_sequence([torch.tensor(one) for one in sequences], batch_first=True, padding_value=pad)
    return ids, torch.arange(ids.shape[1]) < torch.tensor([len(one) for one in sequences])[:, None]
