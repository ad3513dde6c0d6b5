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

# How long to hold back a batch in case another request arrives. Clients that got their replies from the same
# batch tend to send their next requests at about the same time.
_GATHER_SECONDS = 0.01
_IDLE_SECONDS = 1
# The most characters of input in one batch, which is one to a few seconds of work for a CPU. An item that is
# longer than this is run alone.
_BATCH_CHARACTERS = 32_000
# If one item of a request, such as a very long text, keeps another request waiting for this long, the work on
# it is aborted and its client gets an error.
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
    """The function to run on a request's items, such as its texts, and the options to run it with.

    `answer(predictor, items, *options)` returns one result for each item. Requests can share a batch only if
    they have the same function and the same options.
    """

    answer: Callable[..., Sequence[Any]]
    options: tuple[Any, ...] = ()


@dataclass(eq=False)
class _QueuedRequest:
    """An HTTP request that is waiting for the model. A large request is processed over several batches.

    `results` holds the results of the items that are done so far. `loaded` is the model version that produced
    them, which must process the remaining items too, even if a newer version has been loaded since.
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
    """Queues the requests for one served model or index, and runs them in batches on a single thread.

    The thread exits after a second without work, to keep other models fast. Each thread that has used torch
    keeps its own pool of OpenMP threads alive. Once those outnumber the cores, OpenMP puts them to sleep
    between matrix products, and a small batch takes up to twice as long.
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
        """Clean up after a model that is no longer served: remove its metrics, and let `prune` delete it."""
        VERSION.remove(*self._labels, self.loaded.version)
        QUEUED.remove(*self._labels)
        self.loaded.release()

    async def ask(self, work: Work, items: Sequence[Any]) -> tuple[list[Any], LoadedModel]:
        """Queue a request's items, wait for their results, and return those with the model version that ran.

        If the caller is cancelled, as when the client disconnects, the remaining work on the items is
        abandoned.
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
        """Take the next batch from the queue: the oldest request, and any others that can be run with it.

        Requests can be run together if they need the same function, options and model version. A request that
        does not fit within the batch's size limit contributes only some of its items.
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
        """Return for how long the running batch, which started at `since`, has held up a queued request."""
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

        The wait ends when as many requests are queued as were running or queued during the last batch, or
        when no more arrive. With a single client, that number is one, so there is no delay.
        """
        loop = asyncio.get_running_loop()
        count, last_arrival = len(self._waiting), loop.time()
        while count < self._recent_requests and loop.time() - last_arrival < _GATHER_SECONDS:
            await asyncio.sleep(0.001)
            if len(self._waiting) > count:
                count, last_arrival = len(self._waiting), loop.time()

    async def _answer(self, batch: list[_BatchPart], thread: ThreadPoolExecutor) -> None:
        """Run a batch through the model, and reply to each request whose items are now all done.

        A request that was too large to fit in the batch goes to the back of the queue with its remaining
        items.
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
