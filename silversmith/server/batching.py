"""Dynamic batching: requests to a model wait in a queue, and those that wait together run as one batch.

A batch has a size limit. A large request is therefore spread over several batches, and other requests get
their turn in between.
"""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from fastapi import HTTPException

from silversmith.models.interruption import interruptible
from silversmith.server.metrics import BATCH_ITEMS, QUEUED, VERSION

MOST_ITEMS = 256

# How long to hold back a batch in case another request arrives. Clients that got their replies from the same
# batch tend to send their next requests at about the same time.
_GATHER_SECONDS = 0.01
_IDLE_SECONDS = 1
# The maximum total length of the inputs in one batch, in characters. A full batch takes one to a few seconds
# on a CPU. An input that is longer than this limit is run as a batch of one.
_BATCH_CHARACTERS = 32_000
# Abort the work on a single input, such as a very long text, once it has kept another request waiting for
# this long. The client that sent the input gets an error.
_LONGEST_WAIT_SECONDS = 60


@dataclass(frozen=True)
class LoadedModel:
    """A model or an index that is loaded and ready to answer.

    Attributes:
        kind: The model's pipeline, or `index`.
        predictor: The loaded model or the opened index.
        version: The version to report to clients: a number in the registry, or a hash of the content.
        stamp: What `ModelSource.stamp()` returned for this version. When that function returns something
            else, there is a new version to load.
        model: For an index, the name of the model that made the index.
        release: Called when this version is no longer served.
    """

    kind: str
    predictor: Any
    version: int | str
    stamp: Any = None
    model: str | None = None
    release: Callable[[], None] = lambda: None


@dataclass(frozen=True)
class Work:
    """What to do with the inputs of an HTTP request: a function to call, and its options.

    The function is called as `answer(model, inputs, *options)`, and returns one result per input. Requests
    can share a batch only if they have the same function and the same options.
    """

    answer: Callable[..., Sequence[Any]]
    options: tuple[Any, ...] = ()


@dataclass(eq=False)
class _QueuedRequest:
    """An HTTP request that is waiting for the model. A large request is processed over several batches.

    `items` are the inputs, such as texts, and `results` holds the outputs so far. `loaded` is the model
    version that ran the first batch. The remaining batches use the same version, even if a newer one is
    loaded meanwhile.
    """

    work: Work
    items: Sequence[Any]
    reply: asyncio.Future[tuple[list[Any], LoadedModel]]
    results: list[Any] = field(default_factory=list)
    loaded: LoadedModel | None = None
    queued_at: float = field(default_factory=time.monotonic)


class _BatchPart(NamedTuple):
    """One request's part of a batch: the request, and those of its inputs (`items`) that fitted in."""

    request: _QueuedRequest
    items: list[Any]


def check_count(items: Sequence[Any]) -> None:
    """Raise HTTP error 413 if a request has too many inputs (`items`), such as texts or claims."""
    if len(items) > MOST_ITEMS:
        raise HTTPException(413, f"That is {len(items):,} items. Send at most {MOST_ITEMS} in a request.")


def _characters(item: Any) -> int:
    return len(item if isinstance(item, str) else repr(item))


class Batcher:
    """Queues the requests for one served model or index, and runs them in batches on a single thread.

    The thread exits after one idle second, because keeping it would slow other models down. Each thread that
    has used torch keeps an OpenMP thread pool alive. When OpenMP threads outnumber the cores, they sleep
    between matrix multiplications, and a small batch takes up to twice as long.
    """

    def __init__(self, name: str, loaded: LoadedModel, max_queue: int) -> None:
        self.name, self.loaded, self._max_queue = name, loaded, max_queue
        self._waiting, self._request_arrived = deque[_QueuedRequest](), asyncio.Event()
        self._working: asyncio.Task[None] | None = None
        self._labels, self._recent_requests = (loaded.kind, name), 1
        QUEUED.labels(*self._labels).set_function(self._waiting.__len__)
        VERSION.labels(*self._labels, loaded.version).set(1)

    def replace(self, loaded: LoadedModel) -> None:
        """Switch to a new version of the model or index.

        A large request that has been partly processed is finished by the old version.
        """
        VERSION.remove(*self._labels, self.loaded.version)
        old, self.loaded = self.loaded, loaded
        VERSION.labels(*self._labels, loaded.version).set(1)
        old.release()

    def retire(self) -> None:
        """Clean up when the server stops serving this model.

        Its Prometheus metrics are removed, and `silversmith prune` is again allowed to delete its version.
        """
        VERSION.remove(*self._labels, self.loaded.version)
        QUEUED.remove(*self._labels)
        self.loaded.release()

    async def ask(self, work: Work, items: Sequence[Any]) -> tuple[list[Any], LoadedModel]:
        """Queue a request's inputs (`items`) for the model, and return `(results, model version used)`.

        If the caller is cancelled, as when the client disconnects, the remaining work is abandoned.
        """
        check_count(items)
        if len(self._waiting) >= self._max_queue:
            problem = f"{self._max_queue} requests are waiting for {self.name} already. Try again shortly."
            raise HTTPException(429, problem, {"Retry-After": "1"})
        self._waiting.append(
            request := _QueuedRequest(work, items, asyncio.get_running_loop().create_future())
        )
        self._request_arrived.set()
        if not self._working or self._working.done():
            self._working = asyncio.create_task(self._work())
        try:
            return await request.reply
        except asyncio.CancelledError:
            # `remove` raises ValueError if the request is no longer queued, because it is being run.
            with suppress(ValueError):
                self._waiting.remove(request)
            raise

    def _next_batch(self) -> list[_BatchPart]:
        """Take the next batch from the queue: the oldest request, and any compatible requests.

        Requests are compatible if they need the same function, options and model version. If a request is too
        large for the batch, only some of its inputs are taken.
        """
        newest, batch, count, size = self.loaded, list[_BatchPart](), 0, 0
        for request in list(self._waiting):
            loaded = request.loaded or newest
            if batch and (request.work != batch[0].request.work or loaded is not batch[0].request.loaded):
                continue
            items, left = [], request.items[len(request.results) :]
            for item in left:
                count, size = count + 1, size + _characters(item)
                if count > 1 and (count > MOST_ITEMS or size > _BATCH_CHARACTERS):
                    break
                items.append(item)
            if left and not items:
                break
            request.loaded = loaded
            batch.append(_BatchPart(request, items))
            self._waiting.remove(request)
        return batch

    def _seconds_kept_waiting(self, since: float) -> float:
        """Return how many seconds the oldest queued request has waited for the running batch.

        `since` is the time at which that batch started. Return 0 if the queue is empty.
        """
        try:
            return time.monotonic() - max(self._waiting[0].queued_at, since)
        except IndexError:
            return 0

    def _results(self, predictor: Any, batch: list[_BatchPart]) -> list[list[Any] | Exception]:
        """Run a batch, and return each request's results or its exception.

        If the batch fails, its requests are retried one by one, so that only the faulty request fails.
        """
        work, started = batch[0].request.work, time.monotonic()
        items = [item for part in batch for item in part.items]

        def stop_if_due() -> None:
            if all(part.request.reply.cancelled() for part in batch):
                raise HTTPException(499, "The client has gone.")
            if len(items) == 1 and self._seconds_kept_waiting(started) > _LONGEST_WAIT_SECONDS:
                problem = f"One item kept other requests waiting for {_LONGEST_WAIT_SECONDS} seconds."
                raise HTTPException(413, f"{problem} Send it in parts, or give it to the command.")

        try:
            stop_if_due()
            with interruptible(stop_if_due):
                results = iter(work.answer(predictor, items, *work.options))
            return [list(islice(results, len(part.items))) for part in batch]
        except Exception as error:
            if len(batch) == 1:
                return [error]
        return [result for part in batch for result in self._results(predictor, [part])]

    async def _gather(self) -> None:
        """Delay the next batch by a few milliseconds, so that concurrent clients' requests can join it.

        The number of active clients is estimated from the last batch. The wait ends when that many requests
        are queued, or when no more arrive. A single client is therefore never delayed.
        """
        loop = asyncio.get_running_loop()
        count, last_arrival = len(self._waiting), loop.time()
        while count < self._recent_requests and loop.time() - last_arrival < _GATHER_SECONDS:
            await asyncio.sleep(0.001)
            if len(self._waiting) > count:
                count, last_arrival = len(self._waiting), loop.time()

    async def _answer(self, batch: list[_BatchPart], thread: ThreadPoolExecutor) -> None:
        """Run a batch through the model, and reply to each request that is now complete.

        If only part of a request fitted in the batch, the request goes to the back of the queue.
        """
        loaded = batch[0].request.loaded
        assert loaded is not None
        BATCH_ITEMS.labels(*self._labels).observe(sum(len(part.items) for part in batch))
        answers = await asyncio.wrap_future(thread.submit(self._results, loaded.predictor, batch))
        self._recent_requests = len(batch) + len(self._waiting)
        for (request, _), answer in zip(batch, answers, strict=True):
            if request.reply.cancelled():
                continue
            if isinstance(answer, Exception):
                request.reply.set_exception(answer)
                continue
            request.results += answer
            if len(request.results) == len(request.items):
                request.reply.set_result((request.results, loaded))
            else:
                request.queued_at = time.monotonic()
                self._waiting.append(request)

    async def _has_work(self) -> bool:
        """Return whether a request is queued, waiting up to `_IDLE_SECONDS` for one to arrive."""
        self._request_arrived.clear()
        if not self._waiting:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._request_arrived.wait(), _IDLE_SECONDS)
        return bool(self._waiting)

    async def _work(self) -> None:
        with ThreadPoolExecutor(1) as thread:
            while await self._has_work():
                await self._gather()
                # The batch is empty if every waiting client has disconnected.
                if batch := self._next_batch():
                    await self._answer(batch, thread)
