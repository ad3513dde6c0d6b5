"""Tell from a network error which service failed, so that the message does not blame the storage for it."""

import os
import sys
from urllib.parse import urlsplit

from silversmith.errors import SilversmithError, StorageUnavailable
from silversmith.infra.urls import redact

_KEPT = "Another run will keep what was finished."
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
    if any("Proxy" in name for name in kinds):
        return StorageUnavailable(
            f"The proxy refused or did not answer: {cause}. Check HTTP_PROXY and HTTPS_PROXY, or add the "
            f"host to NO_PROXY. {_KEPT}"
        )
    if any(kinds.get(name) == "distributed" for name in _LOST_SCHEDULER):
        return lost_scheduler(cause)
    if url and (prefect := _prefect_url()) and _origin(url) == _origin(prefect):
        return SilversmithError(f"Prefect at {redact(prefect)} failed: {cause}. Check that it is up. {_KEPT}")
    if url and _origin(url) == _origin(hub := os.environ.get("HF_ENDPOINT", "https://huggingface.co")):
        status = getattr(getattr(error, "response", None), "status_code", 500)
        if status == 429 or status >= 500:
            return StorageUnavailable(f"The hub at {redact(hub)} failed: {cause}. Check the network. {_KEPT}")
    return explain(error.__cause__) if error.__cause__ else None
