"""Requests to one model wait in a queue, and those that wait together are answered as one batch.

A batch is limited in size, so a large request is answered in parts, and others have a turn in between.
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

# Clients that were answered together ask again together, a moment apart.
_GATHER_SECONDS = 0.01
_IDLE_SECONDS = 1
# A CPU takes a second or a few over this much text. A larger item is a batch by itself.
_BATCH_CHARACTERS = 32_000
# One item is stopped once it has kept another request waiting for this long.
_LONGEST_WAIT_SECONDS = 60


@dataclass(frozen=True)
class Loaded:
    """`kind` is a pipeline, or `index`. Replies name the `version`. The `stamp` tells when it is stale.

    An index names the `model` that made it. `release` is called once this is no longer served.
    """

    kind: str
    predictor: Any
    version: int | str
    stamp: Any = None
    model: str | None = None
    release: Callable[[], None] = lambda: None


@dataclass(frozen=True)
class Work:
    """`answer(predictor, items, *options)` gives a result for each item. Equal works share a batch."""

    answer: Callable[..., Sequence[Any]]
    options: tuple[Any, ...] = ()


@dataclass(eq=False)
class _QueuedRequest:
    """A request with the `results` that it has so far. All come from the version that is `loaded` here."""

    work: Work
    items: Sequence[Any]
    reply: asyncio.Future[tuple[list[Any], Loaded]]
    results: list[Any] = field(default_factory=list)
    loaded: Loaded | None = None
    queued_at: float = field(default_factory=time.monotonic)


class _BatchPart(NamedTuple):
    """Those items of a request that are in one batch."""

    request: _QueuedRequest
    items: list[Any]


def check_count(items: Sequence[Any]) -> None:
    if len(items) > MOST_ITEMS:
        raise HTTPException(413, f"That is {len(items):,} items. Send at most {MOST_ITEMS} in a request.")


def _characters(item: Any) -> int:
    return len(item if isinstance(item, str) else repr(item))


class Batcher:
    """One thread runs the predictor, and ends once it has been idle for a second.

    Each thread that has used torch keeps a team of OpenMP's threads until it ends. With more of those than
    cores, they all sleep between products, and a small batch takes up to twice as long.
    """

    def __init__(self, name: str, loaded: Loaded, max_queue: int) -> None:
        self.name, self.loaded, self._max_queue = name, loaded, max_queue
        self._waiting, self._came = deque[_QueuedRequest](), asyncio.Event()
        self._working: asyncio.Task[None] | None = None
        self._labels, self._recent_requests = (loaded.kind, name), 1
        QUEUED.labels(*self._labels).set_function(self._waiting.__len__)
        VERSION.labels(*self._labels, loaded.version).set(1)

    def replace(self, loaded: Loaded) -> None:
        """A request that is under way keeps the predictor that it got."""
        VERSION.remove(*self._labels, self.loaded.version)
        old, self.loaded = self.loaded, loaded
        VERSION.labels(*self._labels, loaded.version).set(1)
        old.release()

    def retire(self) -> None:
        VERSION.remove(*self._labels, self.loaded.version)
        QUEUED.remove(*self._labels)
        self.loaded.release()

    async def ask(self, work: Work, items: Sequence[Any]) -> tuple[list[Any], Loaded]:
        """The items' results, and what gave them. To cancel this stops the work."""
        check_count(items)
        if len(self._waiting) >= self._max_queue:
            problem = f"{self._max_queue} requests are waiting for {self.name} already. Try again shortly."
            raise HTTPException(429, problem, {"Retry-After": "1"})
        self._waiting.append(
            request := _QueuedRequest(work, items, asyncio.get_running_loop().create_future())
        )
        self._came.set()
        if not self._working or self._working.done():
            self._working = asyncio.create_task(self._work())
        try:
            return await request.reply
        except asyncio.CancelledError:
            with suppress(ValueError):  # Its batch has started.
                self._waiting.remove(request)
            raise

    def _next_batch(self) -> list[_BatchPart]:
        """Take from the queue what fits in a batch, of the requests that are like the first."""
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
        try:
            return time.monotonic() - max(self._waiting[0].queued_at, since)
        except IndexError:
            return 0

    def _results(self, predictor: Any, batch: list[_BatchPart]) -> list[list[Any] | Exception]:
        """If a batch fails, its requests are tried one by one, so that only the one at fault fails."""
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
        """Wait a little for as many requests as there were a moment ago. A lone client never waits."""
        loop = asyncio.get_running_loop()
        count, last_came = len(self._waiting), loop.time()
        while count < self._recent_requests and loop.time() - last_came < _GATHER_SECONDS:
            await asyncio.sleep(0.001)
            if len(self._waiting) > count:
                count, last_came = len(self._waiting), loop.time()

    async def _answer(self, batch: list[_BatchPart], thread: ThreadPoolExecutor) -> None:
        """A request that has items left goes to the back of the queue."""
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
        self._came.clear()
        if not self._waiting:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._came.wait(), _IDLE_SECONDS)
        return bool(self._waiting)

    async def _work(self) -> None:
        with ThreadPoolExecutor(1) as thread:
            while await self._has_work():
                await self._gather()
                if batch := self._next_batch():  # Its clients may have gone.
                    await self._answer(batch, thread)
