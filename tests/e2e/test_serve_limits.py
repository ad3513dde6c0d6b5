"""No request holds a model or a connection for long."""

import asyncio
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import uvicorn
from fastapi import HTTPException

from silversmith.infra.english import english
from silversmith.models.interruption import interruptible, interruption_point
from silversmith.models.nn.inference import in_batches
from silversmith.models.text.noun_phrases import BEYOND_TAGS, noun_phrases
from silversmith.server.batching import Batcher, Loaded, Work
from silversmith.server.timeouts import TimedProtocol

LARGE = [letter * 20_000 for letter in "abc"]


def run(coroutine):
    """The browser's driver may have a loop running in this thread."""
    return ThreadPoolExecutor().submit(asyncio.run, asyncio.wait_for(coroutine, 60)).result()


def test_a_large_request_takes_turns_and_is_answered_by_one_version():
    batches, batcher = [], Batcher("turns", Loaded("test", "old", 1), max_queue=9)

    def answer(predictor, texts):
        batches.append("".join(text[0] for text in texts))
        if len(batches) == 1:
            batcher.replace(Loaded("test", "new", 2))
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
    endless, batcher = Endless(), Batcher("left", Loaded("test", None, 1), max_queue=9)

    async def leave_and_ask_again():
        asking = asyncio.create_task(batcher.ask(Work(endless), LARGE))
        await asyncio.to_thread(endless.started.wait)
        asking.cancel()
        return await batcher.ask(Work(endless), ["x"])

    assert (run(leave_and_ask_again())[0], endless.begun) == (["x"], ["a", "x"])


def test_one_item_is_stopped_only_once_it_keeps_another_request_waiting(monkeypatch):
    monkeypatch.setattr("silversmith.server.batching._LONGEST_WAIT_SECONDS", 0.01)
    endless, batcher = Endless(), Batcher("held", Loaded("test", None, 1), max_queue=9)

    async def hold():
        holding = asyncio.create_task(batcher.ask(Work(endless), LARGE[:1]))
        await asyncio.sleep(0.1)
        assert not holding.done()
        assert (await batcher.ask(Work(endless), ["x"]))[0] == ["x"]
        await holding

    with pytest.raises(HTTPException, match="413: One item kept other requests waiting"):
        run(hold())


@pytest.mark.parametrize(
    "work",
    [
        lambda: in_batches(torch.nn.Linear(1, 1), [2000] * 9, list),
        lambda: noun_phrases(english(*BEYOND_TAGS), ["The wall was mended. " * 800]),
    ],
    ids=["network", "tagger"],
)
def test_a_network_and_the_tagger_can_be_stopped_part_way(work):
    chances = iter(range(2))

    def stop_at_the_third_chance():
        if next(chances, None) is None:
            raise TimeoutError

    with pytest.raises(TimeoutError), interruptible(stop_at_the_third_chance):
        work()
    assert work()


async def slow_echo(scope, receive, send):
    """It takes longer to answer than a request may take to arrive."""
    while (await receive()).get("more_body"):
        pass
    await asyncio.sleep(0.7 * (scope["path"] == "/slow"))
    await send({"type": "http.response.start", "status": 204})
    await send({"type": "http.response.body"})


@pytest.fixture
def address(monkeypatch):
    monkeypatch.setattr("silversmith.server.timeouts._SECONDS", 0.5)
    options = {"lifespan": "off", "log_config": None, "ws": "none", "timeout_keep_alive": 600}
    server = uvicorn.Server(uvicorn.Config(slow_echo, http=TimedProtocol, **options))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (thread := threading.Thread(target=server.run, args=[[listener]])).start()
        yield listener.getsockname()
        server.should_exit = True
        thread.join()


def test_a_half_sent_request_times_out_and_a_slow_answer_does_not(address):
    whole = b"GET /slow HTTP/1.1\r\nHost: a\r\n\r\n"
    halves = [b"POST / HTTP/1.1\r\nHo", b"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n{"]

    def statuses(*requests):
        with socket.create_connection(address, timeout=60) as connection:
            replies = [connection.sendall(request) or connection.recv(999) for request in requests]
            assert connection.recv(999) == b""
        return [int(reply.split()[1]) for reply in replies]

    cases = [[], *([half] for half in halves), *([whole, half] for half in halves)]
    with ThreadPoolExecutor(len(cases)) as pool:
        found = list(pool.map(lambda requests: statuses(*requests), cases))
    assert found == [[], [408], [408], [204, 408], [204, 408]]
