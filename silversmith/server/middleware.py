"""The middleware that checks each request's Host, Origin, token and size, and records its metrics."""

import hmac
import ipaddress
import time
from collections.abc import Collection
from dataclasses import dataclass
from urllib.parse import urlsplit

from fastapi import HTTPException
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from silversmith.server.metrics import REQUESTS, SECONDS

# The URL paths that require the bearer token and our own origin. The web page and the API's docs are public,
# because they hold no user data. The web page is also where a user enters the token.
_PRIVATE = ("/v1/", "/metrics")


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    return address.is_loopback if (address := _address(host)) else host == "localhost"


def _hostname(authority: str) -> str:
    try:
        return urlsplit(f"//{authority}").hostname or ""
    except ValueError:
        return ""


@dataclass(frozen=True)
class RequestGuard:
    """ASGI middleware that refuses a request with a wrong Host, Origin or token, or too large a body.

    The Host header must be a loopback address or one of `hosts`. This defeats DNS rebinding, in which a
    malicious site points its own domain name at this machine. A server with a `token` also accepts any IP
    address as the Host. A token is required whenever other machines can reach the server.
    """

    app: ASGIApp
    hosts: Collection[str]
    token: str | None
    max_body: int

    def _too_large(self) -> HTTPException:
        return HTTPException(413, f"The body is over {self.max_body:,} bytes. Send less in one request.")

    def _is_own_name(self, host: str) -> bool:
        return is_loopback(host) or host in self.hosts or bool(self.token and _address(host))

    def _origin_refusal(self, headers: Headers, authority: str) -> HTTPException | None:
        """Refuse a request from a page that this server did not serve. `authority` is the Host header.

        Behind a proxy that rewrites Host, the server's own page has the proxy's origin. Browsers vouch for it
        with Sec-Fetch-Site, but only over HTTPS or loopback. Either way the origin's name must be known,
        because such a proxy would also forward a request for a rebound domain.
        """
        origin = headers.get("origin", f"://{authority}").lower().partition("://")[2]
        name, site = _hostname(origin), headers.get("sec-fetch-site")
        is_proxied = site == "same-origin" if site else name in self.hosts and name != _hostname(authority)
        if origin == authority or (is_proxied and self._is_own_name(name)):
            return None
        fix = f" If it came through your proxy, start the server with --allow-host {name}." * bool(name)
        return HTTPException(403, f"A page of another origin may not call this server.{fix}")

    def _refusal(self, scope: Scope) -> HTTPException | None:
        """Check a request's headers, and return the error to refuse it with, or None to accept it."""
        headers, is_private = Headers(scope=scope), scope["path"].startswith(_PRIVATE)
        if not self._is_own_name(_hostname(authority := headers.get("host", "").lower())):
            return HTTPException(400, "The server does not go by that Host. Start it with --allow-host NAME.")
        if is_private and (refusal := self._origin_refusal(headers, authority)):
            return refusal
        if self.token and is_private:
            scheme, _, given = headers.get("authorization", "").partition(" ")
            if not (
                scheme.lower() == "bearer"
                and hmac.compare_digest(given.encode("latin-1"), self.token.encode())
            ):
                problem = "Send the server's token, as `Authorization: Bearer TOKEN`."
                return HTTPException(401, problem, {"WWW-Authenticate": "Bearer"})
        return self._too_large() if int(headers.get("content-length", 0)) > self.max_body else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        started, size, status = time.perf_counter(), 0, 500

        async def receive_within_the_limit() -> Message:
            nonlocal size
            message = await receive()
            if (size := size + len(message.get("body", b""))) > self.max_body:
                raise self._too_large()
            return message

        async def send_and_note(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        # Parse every body as JSON, even though `curl -d` labels it as form data.
        others = [pair for pair in scope["headers"] if pair[0] != b"content-type"]
        scope["headers"] = [*others, (b"content-type", b"application/json")]
        refusal = self._refusal(scope)
        app = (
            JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
            if refusal
            else self.app
        )
        try:
            return await app(scope, receive_within_the_limit, send_and_note)
        finally:
            route = getattr(scope.get("route"), "path", "") or "other"
            REQUESTS.labels(route, status).inc()
            SECONDS.labels(route).observe(time.perf_counter() - started)
