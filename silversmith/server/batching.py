"""Dynamic batching: requests to a model wait in a queue, and those that wait together run as one batch.

A batch has a size limit, so a large request is answered in parts, with other requests taking turns in
between.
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

# How long to wait for each further request. Clients that were answered in one batch tend to ask again
# together.
_GATHER_SECONDS = 0.01
_IDLE_SECONDS = 1
# The size limit of a batch, which takes a CPU one to a few seconds. A larger item gets a batch to itself.
_BATCH_CHARACTERS = 32_000
# A single item is aborted once it has kept another request waiting for this long.
_LONGEST_WAIT_SECONDS = 60


@dataclass(frozen=True)
class LoadedModel:
    """A model or an index that is loaded and ready to answer.

    Attributes:
        kind: The model's pipeline, or `index`.
        predictor: The loaded model or the opened index.
        version: The version that replies name: a registered version's number, or a digest.
        stamp: The source's stamp at the time of loading. A different stamp means that there is a new version.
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
    """What to run on a request's items: `answer(predictor, items, *options)` gives a result for each item.

    Only requests with equal `Work` can share a batch.
    """

    answer: Callable[..., Sequence[Any]]
    options: tuple[Any, ...] = ()


@dataclass(eq=False)
class _QueuedRequest:
    """A request in the queue, with the `results` of the items that have been answered so far.

    `loaded` is the version that answered its first part, which must answer the remaining parts too.
    """

    work: Work
    items: Sequence[Any]
    reply: asyncio.Future[tuple[list[Any], LoadedModel]]
    results: list[Any] = field(default_factory=list)
    loaded: LoadedModel | None = None
    queued_at: float = field(default_factory=time.monotonic)


class _BatchPart(NamedTuple):
    """The items of one request that are in the current batch."""

    request: _QueuedRequest
    items: list[Any]


def check_count(items: Sequence[Any]) -> None:
    """Refuse a request that has more than `MOST_ITEMS` items, with status 413."""
    if len(items) > MOST_ITEMS:
        raise HTTPException(413, f"That is {len(items):,} items. Send at most {MOST_ITEMS} in a request.")


def _characters(item: Any) -> int:
    return len(item if isinstance(item, str) else repr(item))


class Batcher:
    """The request queue of one served model or index, and the single thread that runs its batches.

    The thread ends after a second without work. Every thread that has used torch keeps a pool of OpenMP
    threads alive, and when there are more of those than cores, they sleep between matrix products and a small
    batch takes up to twice as long.
    """

    def __init__(self, name: str, loaded: LoadedModel, max_queue: int) -> None:
        self.name, self.loaded, self._max_queue = name, loaded, max_queue
        self._waiting, self._request_arrived = deque[_QueuedRequest](), asyncio.Event()
        self._working: asyncio.Task[None] | None = None
        self._labels, self._recent_requests = (loaded.kind, name), 1
        QUEUED.labels(*self._labels).set_function(self._waiting.__len__)
        VERSION.labels(*self._labels, loaded.version).set(1)

    def replace(self, loaded: LoadedModel) -> None:
        """Switch to a new version.

        A request that is partly answered finishes on the version that it started on.
        """
        VERSION.remove(*self._labels, self.loaded.version)
        old, self.loaded = self.loaded, loaded
        VERSION.labels(*self._labels, loaded.version).set(1)
        old.release()

    def retire(self) -> None:
        """Remove this model's metrics and release its version, once the model is no longer served."""
        VERSION.remove(*self._labels, self.loaded.version)
        QUEUED.remove(*self._labels)
        self.loaded.release()

    async def ask(self, work: Work, items: Sequence[Any]) -> tuple[list[Any], LoadedModel]:
        """Queue the items, and return their results and the version that gave them.

        Cancelling stops the work.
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
            with suppress(ValueError):  # The request has already left the queue for a batch.
                self._waiting.remove(request)
            raise

    def _next_batch(self) -> list[_BatchPart]:
        """Fill a batch from the queued requests that have the same work and version as the first request."""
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
        """Return how long the first queued request has been waiting, counted from no earlier than `since`."""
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
        """Wait briefly until as many requests are queued as the last batch saw. A lone client never waits."""
        loop = asyncio.get_running_loop()
        count, last_arrival = len(self._waiting), loop.time()
        while count < self._recent_requests and loop.time() - last_arrival < _GATHER_SECONDS:
            await asyncio.sleep(0.001)
            if len(self._waiting) > count:
                count, last_arrival = len(self._waiting), loop.time()

    async def _answer(self, batch: list[_BatchPart], thread: ThreadPoolExecutor) -> None:
        """Run a batch and reply to its finished requests. An unfinished request is queued again."""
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
