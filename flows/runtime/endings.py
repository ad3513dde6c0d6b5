"""What follows a flow's work: its final state is recorded, even across an outage, and notices are sent."""

import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import httpx
from prefect import get_client
from prefect.settings import PREFECT_CLIENT_MAX_RETRIES, temporary_settings
from prefect.states import Completed

from silversmith.flows.runtime import notifications
from silversmith.infra import settings, terminal
from silversmith.infra.engine.jobs import set_context
from silversmith.infra.services import run_markers
from silversmith.infra.tracking.runs import close_killed

_OUTCOMES = ContextVar[list[Any]]("outcomes")
_OUTAGE_SECONDS = 3600


def _is_prefect_away() -> bool:
    with temporary_settings({PREFECT_CLIENT_MAX_RETRIES: 0}), get_client(sync_client=True) as client:
        error = client.api_healthcheck()
    return error.response.is_server_error if isinstance(error, httpx.HTTPStatusError) else error is not None


def note_done(flow_run_id: str, outcome: Any, is_deployed: bool) -> None:
    """Keep a flow's outcome, in case Prefect cannot record it.

    A deployment's run waits up to an hour for Prefect to return, since its worker would report it as crashed.
    """
    run_markers.note_done(flow_run_id)
    _OUTCOMES.get([]).append(outcome)
    deadline = time.monotonic() + _OUTAGE_SECONDS * is_deployed
    while _is_prefect_away():
        terminal.warn_once("The work is done and saved. Trying to tell Prefect, which takes some minutes.")
        if time.monotonic() >= deadline:
            return
        time.sleep(2)


def despite_outage(call_flow: Callable[[], Any]) -> Any:
    """Call a flow, and return its outcome even if Prefect could not be told that it had completed."""
    with set_context(_OUTCOMES, list[Any]()) as outcomes:
        try:
            return call_flow()
        except httpx.HTTPError:
            if not outcomes:
                raise
            return outcomes[0]


def _unmark(flow: Any, run: Any, state: Any) -> None:
    run_markers.remove(str(run.id))


def _complete_if_done(flow: Any, run: Any, state: Any) -> None:
    """Correct the state of a run whose only crash was that Prefect did not answer at its end."""
    if run_markers.is_done(str(run.id)):
        with get_client(sync_client=True) as client:
            client.set_flow_run_state(run.id, Completed(message=run_markers.DONE_UNSEEN), force=True)


def _close_in_mlflow(flow: Any, run: Any, state: Any) -> None:
    """Close the MLflow run of a cancelled flow run, whose process may have been killed before it could."""
    close_killed(str(run.id))


def _send_notices(flow: Any, run: Any, state: Any) -> None:
    """If this flow run failed, promoted a model or found a rise, wait until the webhook has been notified.

    Without the wait, the process could exit before the notification is sent.
    """
    outcome = state.result() if state.is_completed() else None
    if settings.webhook() and (not outcome or outcome.has_new_champion or outcome.metrics.get("rises")):
        notifications.await_delivery(run.start_time or run.created)


# Prefect calls these once it has recorded the run's state.
HOOKS: dict[str, Any] = {
    "on_completion": [_unmark, _send_notices],
    "on_failure": [_unmark, _send_notices],
    "on_crashed": [_complete_if_done, _unmark, _send_notices],
    "on_cancellation": [_close_in_mlflow, _unmark],
}
