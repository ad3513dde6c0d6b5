"""Close the runs whose process died before it could tell Prefect and MLflow.

`silversmith up` and `down` run this module, and every flow calls `close` as it starts.
"""

import logging
from argparse import ArgumentParser
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import UUID

from prefect import get_client
from prefect.client.schemas.filters import FlowRunFilter, TaskRunFilter, WorkPoolFilter
from prefect.events import emit_event
from prefect.exceptions import ObjectNotFound
from prefect.states import Completed, Crashed

from silversmith.errors import LOG
from silversmith.flows.runtime import notifications
from silversmith.infra.deploy.schedules import POOL
from silversmith.infra.services import run_markers
from silversmith.infra.tracking import runs

_CAUSE = "Its process was stopped or killed. The next run goes on from what was finished."
_REMINDER_EVENT = "silversmith.run.reminder"
_UNFINISHED = {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}}


def _remind(state: Any) -> None:
    """Emit an event with a state's id, so that the next state's notice is sent.

    Prefect holds back a state's event until it has seen that of the state before, if the two are less than
    five minutes apart. A server that has been restarted has forgotten which events it saw.
    """
    emit_event(_REMINDER_EVENT, {"prefect.resource.id": f"silversmith.state.{state.id}"}, id=state.id)


def _remind_of_recent_runs() -> None:
    """Release the notices of runs that outlived a restart of Prefect, even if they have ended since."""
    recent = {"start_time": {"after_": datetime.now(UTC) - timedelta(minutes=10)}}
    with get_client(sync_client=True) as client:
        for run in client.read_flow_runs(flow_run_filter=FlowRunFilter.model_validate(recent)):
            for state in client.read_flow_run_states(run.id):
                if state.is_running():
                    _remind(state)


def _close(client: Any, flow_run_id: str, is_done: bool) -> bool:
    """Give a run its final state, unless it has one. Return whether it was marked as crashed."""
    runs.close_killed(flow_run_id)
    with suppress(ObjectNotFound):
        if (last := client.read_flow_run(UUID(flow_run_id)).state).is_final():
            return False
        _remind(last)
        state: Any = Completed(message=run_markers.DONE_UNSEEN) if is_done else Crashed(message=_CAUSE)
        of_run = {"flow_run_id": {"any_": [flow_run_id]}, "state": _UNFINISHED}
        for task in client.read_task_runs(task_run_filter=TaskRunFilter.model_validate(of_run)):
            client.set_task_run_state(task.id, state, force=True)
        client.set_flow_run_state(flow_run_id, state, force=True)
        return not is_done
    return False


def close(of_pool: bool = False) -> bool:
    """Close this home's orphans, and return whether any had crashed, which sends a notice.

    With `of_pool`, also close the work pool's unfinished runs that no process holds, such as one that a
    worker had taken and not yet started. That is right only while no worker is running.
    """
    orphans, crashed = run_markers.orphans(seconds=3 if of_pool else 0), False
    with get_client(sync_client=True) as client:
        if of_pool:
            unfinished = client.read_flow_runs(
                flow_run_filter=FlowRunFilter.model_validate({"state": _UNFINISHED}),
                work_pool_filter=WorkPoolFilter.model_validate({"name": {"any_": [POOL]}}),
            )
            orphans = {
                str(run.id): False for run in unfinished if not run_markers.exists(str(run.id))
            } | orphans
        for flow_run_id, is_done in orphans.items():
            crashed |= _close(client, flow_run_id, is_done)
            run_markers.remove(flow_run_id)
    return crashed


if __name__ == "__main__":
    parser = ArgumentParser()
    parser.add_argument("--no-worker", action="store_true")
    parser.add_argument("--stopping", action="store_true", help="Prefect is about to be stopped.")
    options = parser.parse_args()
    lately = datetime.now(UTC) - timedelta(seconds=notifications.DELIVERY_SECONDS)
    close(of_pool=options.no_worker)
    if options.stopping:
        # `down` shows this process's output, so its warnings are to come without Prefect's log prefix.
        LOG.handlers, LOG.propagate = [logging.StreamHandler()], False
        notifications.await_failures(lately)
    else:
        _remind_of_recent_runs()
