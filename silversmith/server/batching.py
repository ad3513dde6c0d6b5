"""Requests to one model wait in a queue, and those that wait together are answered as one batch."""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from fastapi import HTTPException

from silversmith.server.metrics import BATCH_ITEMS, QUEUED, VERSION

MOST_ITEMS = 256

# Clients that were answered together ask again together, a moment apart.
_GATHER_SECONDS = 0.01
_IDLE_SECONDS = 1


@dataclass(frozen=True)
class Loaded:
    """`kind` is a pipeline, or `index`. Replies name the `version`. The `stamp` tells when it is stale."""

    kind: str
    predictor: Any
    version: int | str
    stamp: Any = None


@dataclass(frozen=True)
class Work:
    """`answer(predictor, items, *options)` gives a result for each item. Equal works share a batch."""

    answer: Callable[..., Sequence[Any]]
    options: tuple[Any, ...] = ()


@dataclass(eq=False)
class _Waiting:
    work: Work
    items: Sequence[Any]
    reply: asyncio.Future[tuple[list[Any], int | str]]


def _answers(predictor: Any, batch: list[_Waiting]) -> list[list[Any] | Exception]:
    """If a batch fails, its requests are tried one by one, so that only the one at fault fails."""
    work = batch[0].work
    try:
        results = iter(work.answer(predictor, [item for one in batch for item in one.items], *work.options))
        return [list(islice(results, len(one.items))) for one in batch]
    except Exception as error:
        return [answer for one in batch for answer in _answers(predictor, [one])] if batch[1:] else [error]


class Batcher:
    """One thread runs the predictor, and ends once it has been idle for a second.

    Each thread that has used torch keeps a team of OpenMP's threads until it ends. With more of those than
    cores, they all sleep between products, and a small batch takes up to twice as long.
    """

    def __init__(self, name: str, loaded: Loaded, most_waiting: int) -> None:
        self.name, self.loaded, self._most_waiting = name, loaded, most_waiting
        self._waiting, self._came = deque[_Waiting](), asyncio.Event()
        self._working: asyncio.Task[None] | None = None
        self._labels, self._recent_requests = (loaded.kind, name), 1
        QUEUED.labels(*self._labels).set_function(self._waiting.__len__)
        VERSION.labels(*self._labels, loaded.version).set(1)

    def replace(self, loaded: Loaded) -> None:
        """A batch that is under way keeps the predictor that it got."""
        VERSION.remove(*self._labels, self.loaded.version)
        self.loaded = loaded
        VERSION.labels(*self._labels, loaded.version).set(1)

    def retire(self) -> None:
        VERSION.remove(*self._labels, self.loaded.version)
        QUEUED.remove(*self._labels)

    async def ask(self, work: Work, items: Sequence[Any]) -> tuple[list[Any], int | str]:
        """The items' results, and the version that gave them."""
        if len(items) > MOST_ITEMS:
            raise HTTPException(413, f"That is {len(items):,} items. Send at most {MOST_ITEMS} in a request.")
        if len(self._waiting) >= self._most_waiting:
            problem = f"{self._most_waiting} requests are waiting for {self.name} already. Try again shortly."
            raise HTTPException(429, problem, {"Retry-After": "1"})
        self._waiting.append(one := _Waiting(work, items, asyncio.get_running_loop().create_future()))
        self._came.set()
        if not self._working or self._working.done():
            self._working = asyncio.create_task(self._work())
        try:
            return await one.reply
        except asyncio.CancelledError:
            with suppress(ValueError):  # Its batch has started.
                self._waiting.remove(one)
            raise

    def _next_batch(self) -> list[_Waiting]:
        batch, items = list[_Waiting](), 0
        for one in [one for one in self._waiting if one.work == self._waiting[0].work]:
            if (items := items + len(one.items)) > MOST_ITEMS:
                break
            batch.append(one)
            self._waiting.remove(one)
        return batch

    async def _gather(self) -> None:
        """Wait a little for as many requests as there were a moment ago. A lone client never waits."""
        loop = asyncio.get_running_loop()
        count, last_came = len(self._waiting), loop.time()
        while count < self._recent_requests and loop.time() - last_came < _GATHER_SECONDS:
            await asyncio.sleep(0.001)
            if len(self._waiting) > count:
                count, last_came = len(self._waiting), loop.time()

    async def _answer(self, batch: list[_Waiting], thread: ThreadPoolExecutor) -> None:
        loaded = self.loaded
        BATCH_ITEMS.labels(*self._labels).observe(sum(len(one.items) for one in batch))
        answers = await asyncio.wrap_future(thread.submit(_answers, loaded.predictor, batch))
        self._recent_requests = len(batch) + len(self._waiting)
        for one, answer in zip(batch, answers, strict=True):
            if one.reply.cancelled():
                continue
            if isinstance(answer, Exception):
                one.reply.set_exception(answer)
            else:
                one.reply.set_result((answer, loaded.version))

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
