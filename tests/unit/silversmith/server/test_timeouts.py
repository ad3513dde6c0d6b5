"""The time limit on receiving a request."""

import asyncio
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import uvicorn

from silversmith.server.timeouts import TimedProtocol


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
