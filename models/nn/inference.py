"""Run a trained network over many inputs, in batches that fit the device's memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import copy_context
from itertools import chain
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from silversmith.errors import LOG, SilversmithError
from silversmith.models.interruption import interruption_point
from silversmith.models.nn.batching import BATCH_TOKENS, by_length, masked_mean, padded
from silversmith.models.nn.pretrained import half_type
from silversmith.models.nn.threads import on_free_cores

Chunk = TypeVar("Chunk")
Result = TypeVar("Result")

# Maps a network to its reduced limit on tokens per batch. The limit is halved whenever the GPU runs out of
# memory, and is stored here so that later calls do not run out again.
_LOWERED_LIMITS = WeakKeyDictionary[nn.Module, int]()


def is_gpu(device: torch.device) -> bool:
    return device.type == "cuda"


def without_cudnn_attention() -> AbstractContextManager[Any]:
    """Return a context in which attention does not use cuDNN, torch's choice in half precision on some GPUs.

    cuDNN builds a new kernel for each shape of batch, and batches of texts seldom have the same shape.
    """
    return sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH])


@contextmanager
def half_precision(device: torch.device, is_wanted: bool = True) -> Iterator[None]:
    """Make a GPU compute in half precision during the `with` block. On a CPU this does nothing."""
    if is_wanted and is_gpu(device):
        with torch.autocast(device.type, half_type(device)), without_cudnn_attention():
            yield
    else:
        yield


def chunk_size(device: torch.device) -> int:
    """Return how many texts to tokenize at once.

    These texts are then sorted by length and cut into batches, so there must be enough for several batches.
    """
    return 512 if is_gpu(device) else 64


def in_batches(
    network: nn.Module, lengths: Sequence[int], run: Callable[[list[int]], Iterable[Result]]
) -> list[Result]:
    """Run a network over inputs of the given token lengths, and return their results in input order.

    `run` takes the indices of one batch and returns a result for each. If the GPU runs out of memory, the
    remaining inputs are regrouped into batches of half the size.
    """
    max_tokens = _LOWERED_LIMITS.get(network) or BATCH_TOKENS[next(network.parameters()).device.type]
    results, waiting = dict[int, Result](), deque(by_length(lengths, max_tokens))
    while waiting:
        interruption_point()
        batch = waiting.popleft()
        try:
            with torch.no_grad(), on_free_cores():
                results.update(zip(batch, run(batch), strict=True))
        except torch.OutOfMemoryError:
            max_tokens = _LOWERED_LIMITS[network] = _halved_limit(len(batch), lengths[batch[-1]])
            remaining = [*batch, *chain(*waiting)]
            regrouped = by_length([lengths[index] for index in remaining], max_tokens)
            waiting = deque([remaining[at] for at in positions] for positions in regrouped)
    return [results[index] for index in range(len(lengths))]


def _halved_limit(rows: int, width: int) -> int:
    """Return a lower limit on the tokens in a batch, after the GPU ran out of memory.

    The failed batch had `rows` texts of `width` tokens each, so the new limit is `rows * width // 2`. Raise
    an error if the batch had only one text, since it cannot shrink further.
    """
    if rows == 1:
        raise SilversmithError(
            f"The GPU has no memory for even one text of {width} tokens. "
            "End what else is using it, or give --device cpu."
        )
    max_tokens = rows * width // 2
    LOG.warning(f"The GPU ran out of memory, so batches are halved to {max_tokens:,} tokens.")
    return max_tokens


def overlapped(
    chunks: Iterable[Chunk], run: Callable[[Chunk], Result], device: torch.device
) -> Iterator[tuple[Chunk, Result]]:
    """Yield (chunk, `run(chunk)`) pairs. On a GPU, the next chunk is tokenized while this chunk runs.

    `chunks` is a lazy iterator that does the tokenizing. It stays on the caller's thread, because a tokenizer
    must not be shared between threads. Only `run` is called on a background thread.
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
    """Return the mean-pooled, L2-normalised embedding of each sequence of token ids."""

    def run(indices: list[int]) -> np.ndarray:
        inputs = padded([sequences[index] for index in indices], encoder.config.pad_token_id or 0)
        ids, mask = (tensor.to(encoder.device) for tensor in inputs)
        with half_precision(encoder.device, may_halve):
            states = encoder(input_ids=ids, attention_mask=mask).last_hidden_state
        return functional.normalize(masked_mean(states.float(), mask), dim=-1).cpu().numpy()

    vectors = in_batches(encoder, list(map(len, sequences)), run)
    return np.array(vectors, np.float32).reshape(len(sequences), encoder.config.hidden_size)
