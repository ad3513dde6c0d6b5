"""Run a trained network over many inputs: on a GPU in half precision, and while the next are prepared."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from contextvars import copy_context
from itertools import chain
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from silversmith.errors import LOG, SilversmithError
from silversmith.models.interruption import interruption_point
from silversmith.models.nn.batching import BATCH_PIECES, by_length, masked_mean, padded
from silversmith.models.nn.pretrained import half_type
from silversmith.models.nn.threads import on_free_cores

Chunk = TypeVar("Chunk")
Result = TypeVar("Result")

# The word pieces in a batch, for each network that has run out of memory.
_LOWERED = WeakKeyDictionary[nn.Module, int]()


def is_gpu(device: torch.device) -> bool:
    return device.type == "cuda"


def halved(device: torch.device, is_wanted: bool = True) -> AbstractContextManager[Any]:
    """Matrix products in half precision, on a GPU. The weights stay in float32."""
    return torch.autocast(device.type, half_type(device)) if is_wanted and is_gpu(device) else nullcontext()


def chunk_size(device: torch.device) -> int:
    """How many texts to prepare at a time, so that those of like length fill some batches."""
    return 512 if is_gpu(device) else 64


def in_batches(
    network: nn.Module, lengths: Sequence[int], run: Callable[[list[int]], Iterable[Result]]
) -> list[Result]:
    """A result for each input, in order. `run` gives those of one batch, from its inputs' numbers."""
    pieces = _LOWERED.get(network) or BATCH_PIECES[next(network.parameters()).device.type]
    results, waiting = dict[int, Result](), deque(by_length(lengths, pieces))
    while waiting:
        interruption_point()
        batch = waiting.popleft()
        try:
            with torch.no_grad(), on_free_cores():
                results.update(zip(batch, run(batch), strict=True))
        except torch.OutOfMemoryError:
            pieces = _LOWERED[network] = _halved_batch(len(batch), lengths[batch[-1]])
            left = [*batch, *chain(*waiting)]
            waiting = deque(
                [left[at] for at in some] for some in by_length([lengths[n] for n in left], pieces)
            )
    return [results[number] for number in range(len(lengths))]


def _halved_batch(rows: int, width: int) -> int:
    if rows == 1:
        raise SilversmithError(
            f"The GPU has no memory for even one text of {width} word pieces. "
            "End what else is using it, or give --device cpu."
        )
    pieces = rows * width // 2
    LOG.warning(f"The GPU ran out of memory, so batches are halved to {pieces:,} word pieces.")
    return pieces


def overlapped(
    chunks: Iterable[Chunk], run: Callable[[Chunk], Result], device: torch.device
) -> Iterator[tuple[Chunk, Result]]:
    """Each chunk with its result. A GPU runs one while `chunks` prepares the next.

    It is `run` that goes to another thread, because a tokenizer must not be shared between two.
    """
    if not is_gpu(device):
        yield from ((chunk, run(chunk)) for chunk in chunks)
        return
    with ThreadPoolExecutor(1) as thread:
        started = deque[tuple[Chunk, Future[Result]]]()
        for chunk in chunks:
            started.append((chunk, thread.submit(copy_context().run, run, chunk)))
            if len(started) == 2:
                earlier, running = started.popleft()
                yield earlier, running.result()
        yield from ((last, running.result()) for last, running in started)


def embed(encoder: Any, sequences: Sequence[Sequence[int]], may_halve: bool = True) -> np.ndarray:
    """The mean of each sequence's token states, at length 1."""

    def run(numbers: list[int]) -> np.ndarray:
        inputs = padded([sequences[number] for number in numbers], encoder.config.pad_token_id or 0)
        ids, mask = (tensor.to(encoder.device) for tensor in inputs)
        with halved(encoder.device, may_halve):
            states = encoder(input_ids=ids, attention_mask=mask).last_hidden_state
        return functional.normalize(masked_mean(states.float(), mask), dim=-1).cpu().numpy()

    vectors = in_batches(encoder, list(map(len, sequences)), run)
    return np.array(vectors, np.float32).reshape(len(sequences), encoder.config.hidden_size)
