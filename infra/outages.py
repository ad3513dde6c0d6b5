"""Tell from a network error which service failed, so that the message does not blame the storage for it."""

import os
import sys
from http import HTTPStatus
from urllib.parse import urlsplit

from silversmith.errors import SilversmithError, StorageUnavailable
from silversmith.infra.urls import redact

_KEPT = "Another run will keep what was finished."
_ABSENT = (HTTPStatus.NOT_FOUND, HTTPStatus.GONE)
_LOST_SCHEDULER = ("CommClosedError", "ClosedClientError", "FutureCancelledError", "FuturesCancelledError")


def _origin(url: object) -> tuple[str | None, str]:
    parts = urlsplit(str(url))
    return parts.hostname, parts.netloc.rpartition("@")[2].partition(":")[2]


def _asked_url(error: BaseException) -> str:
    """Return the URL of the request that failed, as httpx and requests record it, or else ""."""
    try:
        return str(error.request.url)  # type: ignore[attr-defined]
    except (AttributeError, RuntimeError):
        return ""


def _status(error: BaseException) -> int | None:
    """Return the HTTP status of the answer, as aiohttp, httpx or requests records it, if there was one."""
    return getattr(error, "status", None) or getattr(getattr(error, "response", None), "status_code", None)


def _may_pass(error: BaseException) -> bool:
    """Return whether a request is worth a retry: its server was busy, broke down or did not answer."""
    return (status := _status(error)) is None or status == HTTPStatus.TOO_MANY_REQUESTS or status >= 500


def _prefect_url() -> str | None:
    """Return the API that Prefect is using, without importing Prefect into a process that has not."""
    settings = sys.modules.get("prefect.settings")
    return settings.get_current_settings().api.url if settings else None


def cause_of(error: BaseException) -> str:
    """Return an error's text for use within a sentence, shortened and without passwords."""
    return redact(str(error) or type(error).__name__)[:200].rstrip(".")


def lost_scheduler(cause: str) -> SilversmithError:
    return SilversmithError(f"The connection to Dask's scheduler was lost: {cause}. Start it again. {_KEPT}")


def explain(error: BaseException) -> SilversmithError | None:
    """Return an error that names a proxy, Dask, Prefect or the model hub, if `error` came from one."""
    kinds = {kind.__name__: kind.__module__.partition(".")[0] for kind in type(error).__mro__}
    cause, url = cause_of(error), _asked_url(error)
    if any("Proxy" in name for name in kinds) or _status(error) == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
        return StorageUnavailable(
            f"The proxy refused or did not answer: {cause}. Check HTTP_PROXY and HTTPS_PROXY, or add the "
            f"host to NO_PROXY. {_KEPT}"
        )
    if any(kinds.get(name) == "distributed" for name in _LOST_SCHEDULER):
        return lost_scheduler(cause)
    if url and (prefect := _prefect_url()) and _origin(url) == _origin(prefect):
        return SilversmithError(f"Prefect at {redact(prefect)} failed: {cause}. Check that it is up. {_KEPT}")
    hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co")
    if url and _origin(url) == _origin(hub) and _may_pass(error):
        return StorageUnavailable(f"The hub at {redact(hub)} failed: {cause}. Check the network. {_KEPT}")
    return explain(error.__cause__) if error.__cause__ else None


def explain_download(error: BaseException | None, url: str) -> SilversmithError | None:
    """Return an error that says why a web server gave no file, or None if it has no such file."""
    if error is None or isinstance(error, FileNotFoundError) or _status(error) in _ABSENT:
        return None
    if of_service := explain(error):
        return of_service
    problem = f"Cannot read {redact(url)}: {cause_of(error)}."
    if _may_pass(error):
        return StorageUnavailable(f"{problem} Check the address, its server and any proxy. {_KEPT}")
    return SilversmithError(f"{problem} The server refuses it. Check your access, or download it yourself.")
