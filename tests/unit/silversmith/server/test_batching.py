"""Requests share batches, and no request holds a model for long."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi import HTTPException

from silversmith import SilversmithError
from silversmith.models.interruption import interruption_point
from silversmith.server.batching import Batcher, LoadedModel, Work

LARGE = [letter * 20_000 for letter in "abc"]


def run(coroutine):
    """The browser's driver may have a loop running in this thread."""
    return ThreadPoolExecutor().submit(asyncio.run, asyncio.wait_for(coroutine, 60)).result()


def test_a_large_request_takes_turns_and_is_answered_by_one_version():
    batches, batcher = [], Batcher("turns", LoadedModel("test", "old", 1), max_queue=9)

    def answer(predictor, texts):
        batches.append("".join(text[0] for text in texts))
        if len(batches) == 1:
            batcher.replace(LoadedModel("test", "new", 2))
        return [f"{predictor} {text[0]}" for text in texts]

    async def ask():
        requests = (LARGE, ["x"], [])
        return await asyncio.gather(*(batcher.ask(Work(answer, ()), texts) for texts in requests))

    replies = [(results, loaded.version) for results, loaded in run(ask())]
    assert replies == [(["old a", "old b", "old c"], 1), (["new x"], 2), ([], 2)]
    assert batches == ["a", "x", "b", "c"]


class Endless:
    """A predictor that works on a large text until it is stopped."""

    def __init__(self):
        self.started, self.begun = threading.Event(), []

    def __call__(self, predictor, texts):
        self.begun.append(texts[0][0])
        self.started.set()
        for _ in range(6000 * (texts[0] in LARGE)):
            interruption_point()
            threading.Event().wait(0.01)
        return texts


def test_work_for_a_client_that_has_left_stops_in_the_middle_of_an_item():
    endless, batcher = Endless(), Batcher("left", LoadedModel("test", None, 1), max_queue=9)

    async def leave_and_ask_again():
        asking = asyncio.create_task(batcher.ask(Work(endless), LARGE))
        await asyncio.to_thread(endless.started.wait)
        asking.cancel()
        return await batcher.ask(Work(endless), ["x"])

    assert (run(leave_and_ask_again())[0], endless.begun) == (["x"], ["a", "x"])


def test_one_item_is_stopped_only_once_it_keeps_another_request_waiting(monkeypatch):
    monkeypatch.setattr("silversmith.server.batching._LONGEST_WAIT_SECONDS", 0.01)
    endless, batcher = Endless(), Batcher("held", LoadedModel("test", None, 1), max_queue=9)

    async def hold():
        holding = asyncio.create_task(batcher.ask(Work(endless), LARGE[:1]))
        await asyncio.sleep(0.1)
        assert not holding.done()
        assert (await batcher.ask(Work(endless), ["x"]))[0] == ["x"]
        await holding

    with pytest.raises(HTTPException, match="413: One item kept other requests waiting"):
        run(hold())


def test_waiting_requests_share_a_batch_a_bad_one_fails_alone_and_a_full_queue_refuses():
    batches = []

    def double(predictor, items):
        batches.append(items)
        if "bad" in items:
            raise SilversmithError("bad")
        return [2 * item for item in items]

    async def ask(*items):
        batcher = Batcher("test", LoadedModel("test", None, 7), max_queue=3)
        return await asyncio.gather(
            *(batcher.ask(Work(double), [item]) for item in items), return_exceptions=True
        )

    *answered, refused = run(ask(1, 2, 3, 4))
    assert ([results for results, _ in answered], batches) == ([[2], [4], [6]], [[1, 2, 3]])
    assert (type(refused), refused.status_code) == (HTTPException, 429)
    good, bad = run(ask(1, "bad"))
    assert (good[0], good[1].version, str(bad)) == ([2], 7, "bad")
