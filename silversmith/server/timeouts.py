"""A time limit on receiving a request. uvicorn only limits the idle time between requests."""

import asyncio
import json

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

# A request must arrive within _SECONDS + (bytes received / _BYTES_A_SECOND) seconds.
_SECONDS, _BYTES_A_SECOND = 20, 10_000

_REASON = json.dumps({"detail": "The request did not arrive in time. Send it again, whole."}).encode()
_TIMED_OUT = (
    b"HTTP/1.1 408 Request Timeout\r\ncontent-type: application/json\r\nconnection: close\r\n"
    b"content-length: %d\r\n\r\n%s" % (len(_REASON), _REASON)
)


class TimedProtocol(H11Protocol):
    """An HTTP protocol that closes a connection whose request has stalled or is arriving too slowly."""

    _timer: asyncio.TimerHandle | None = None
    _started, _received = 0.0, 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._received += len(data)
        super().data_received(data)

    def handle_events(self) -> None:
        """Parse the received bytes, and start or stop the timer for a request that is still arriving."""
        super().handle_events()
        awaits_headers = self.conn.their_state is h11.IDLE and self.timeout_keep_alive_task is None
        if not (awaits_headers or self.conn.their_state is h11.SEND_BODY):
            self._stop_timer()
        elif not self._timer:
            self._start_timer()

    def _start_timer(self) -> None:
        self._started, self._timer = self.loop.time(), self.loop.call_later(_SECONDS, self._close_if_late)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer, self._received = None, 0

    def _close_if_late(self) -> None:
        """Close the connection if the request has missed its deadline, and otherwise check again later.

        Before closing, send status 408 if the client has begun a request and has had no reply.
        """
        if (left := self._started + _SECONDS + self._received / _BYTES_A_SECOND - self.loop.time()) > 0:
            self._timer = self.loop.call_later(left, self._close_if_late)
            return
        is_unanswered = self.conn.our_state is h11.SEND_RESPONSE or self.conn.trailing_data[0]
        if is_unanswered and self.conn.our_state in (h11.IDLE, h11.SEND_RESPONSE):
            self.transport.write(_TIMED_OUT)
        self.transport.close()
