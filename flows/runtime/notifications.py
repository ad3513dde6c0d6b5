"""Prefect automations that call SILVERSMITH_WEBHOOK about a failed run, a new champion or a failure rate."""

import time
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from prefect import get_client
from prefect.blocks.webhook import Webhook
from prefect.client.schemas.filters import FlowRunFilter
from prefect.events import emit_event
from prefect.events.actions import CallWebhook
from prefect.events.schemas.automations import AutomationCore, EventTrigger
from prefect.runtime import flow_run

from silversmith.errors import LOG
from silversmith.flows.runtime import migrations
from silversmith.flows.runtime.prefect_server import is_temporary
from silversmith.infra import settings
from silversmith.pipelines import PIPELINES

# How long Prefect is given to send a notice. An older failure is taken to have had its notice.
DELIVERY_SECONDS = 30
_BLOCK = "silversmith-webhook"
_CHAMPION_EVENT, _RISE_EVENT = "silversmith.model.champion", "silversmith.factcheck.rise"
_ON_FAILURE = "Silversmith: a run failed"
_delivered_until = datetime.min.replace(tzinfo=UTC)

# Slack reads <!channel> as a mention and <url|words> as a link, unless these characters are escaped.
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
_ESCAPED_TEXT = " | ".join(
    ['(run ~ " " ~ state ~ ": " ~ cause)', *(f"replace{pair}" for pair in _ESCAPES.items()), "tojson"]
)

_ABOUT_A_FAILURE = """\
{% set run, state = event.resource["prefect.resource.name"], event.resource["prefect.state-name"] | lower %}
{% set cause = event.resource["prefect.state-message"] %}
{"event": {{ state | tojson }}, "run": {{ run | tojson }}, "cause": {{ cause | tojson }},
 "url": {{ flow_run | ui_url | tojson }}, "text": {{ TEXT }}}""".replace("TEXT", _ESCAPED_TEXT)
_FLOW_PREFIXES = tuple(f"{pipeline}-" for pipeline in PIPELINES)
_FAILURES = {
    "expect": {"prefect.flow-run.Failed", "prefect.flow-run.Crashed"},
    "match_related": {
        "prefect.resource.role": "flow",
        "prefect.resource.name": [f"{prefix}*" for prefix in _FLOW_PREFIXES],
    },
}
_AUTOMATIONS: dict[str, tuple[Any, str]] = {
    _ON_FAILURE: (_FAILURES, _ABOUT_A_FAILURE),
    "Silversmith: a new champion": ({"expect": {_CHAMPION_EVENT}}, "{{ event.payload | tojson }}"),
    "Silversmith: a failure rate rose": ({"expect": {_RISE_EVENT}}, "{{ event.payload | tojson }}"),
}


def set_up(url: str) -> None:
    """Store the webhook's URL in Prefect, and create the Prefect automations that send notifications there.

    Existing automations are kept, because the user may have edited them.
    """
    webhook = Webhook(url=url, headers={"Content-Type": "application/json"})  # type: ignore[arg-type]
    # Without `_sync`, Prefect returns a coroutine when an event loop is running, as in a notebook.
    block: Any = webhook.save(_BLOCK, overwrite=True, _sync=True)  # type: ignore[call-arg]
    with get_client(sync_client=True) as client:
        for name, (events, payload) in _AUTOMATIONS.items():
            for automation in (stored := client.read_automations_by_name(name)):
                migrations.escape_text(client, automation, _ESCAPED_TEXT)
            if not stored:
                trigger = EventTrigger.model_validate(events | {"for_each": {"prefect.resource.id"}})
                action = CallWebhook(block_document_id=block, payload=payload)
                client.create_automation(AutomationCore(name=name, trigger=trigger, actions=[action]))


def sync_with_webhook_setting() -> None:
    """Enable Prefect's webhook automations if SILVERSMITH_WEBHOOK is set, and pause them if it is not."""
    if url := settings.webhook():
        set_up(url)
    with get_client(sync_client=True) as client:
        for automation in client.read_automations():
            if automation.name in _AUTOMATIONS and automation.enabled != bool(url):
                (client.resume_automation if url else client.pause_automation)(automation.id)


def prepare() -> None:
    """Before a run, set up the Prefect automations that send notifications to SILVERSMITH_WEBHOOK.

    If the variable is unset, what happens depends on the Prefect server. On a temporary server, the
    automations are paused. On a long-running server, they stay active, because other users may rely on the
    notifications.
    """
    if is_temporary():
        sync_with_webhook_setting()
    elif url := settings.webhook():
        set_up(url)


def _for_slack(text: str) -> str:
    return text.translate(str.maketrans(_ESCAPES))


def announce_champion(name: str, version: int, text: str) -> None:
    """Emit a Prefect event to say that `version` is now the default ("champion") version of a model.

    A Prefect automation forwards the event, with its message `text`, to SILVERSMITH_WEBHOOK.
    """
    payload = {"event": "champion", "model": name, "version": version, "text": _for_slack(text)}
    emit_event(_CHAMPION_EVENT, {"prefect.resource.id": f"silversmith.model.{name}"}, payload=payload)


def announce_rise(text: str) -> None:
    """Emit a Prefect event for SILVERSMITH_WEBHOOK, to say that more answers fail than before."""
    payload = {"event": "rise", "run": flow_run.name, "text": _for_slack(text)}
    emit_event(_RISE_EVENT, {"prefect.resource.id": f"silversmith.monitor.{flow_run.id}"}, payload=payload)


def _await_webhook(since: datetime, states: Iterable[Any] = ()) -> None:
    """Wait for a call of the webhook after `since`, or for one about each run state whose id is given."""
    global _delivered_until
    ends = [f"prefect.automation.action.{end}" for end in ("executed", "failed")]
    asked = {"occurred": {"since": since.isoformat()}, "event": {"name": ends}}
    # A call lists the event that triggered it, and a state's event has that state's id.
    unsent, calls = {f"prefect.event.{state}" for state in states}, list[Any]()
    deadline = time.monotonic() + DELIVERY_SECONDS
    with get_client(sync_client=True) as client:
        while (unsent or not calls) and time.monotonic() < deadline:
            time.sleep(0.5)
            wanted = asked | {"related": {"id": list(unsent)}} if unsent else asked
            calls += client.request("POST", "/events/filter", json={"filter": wanted}).json()["events"]
            unsent -= {related["prefect.resource.id"] for call in calls for related in call["related"]}
    _delivered_until = datetime.now(UTC)
    # Prefect cuts off the reply to a call that overlaps another, so not every call has a status.
    statuses = [call["payload"]["status_code"] for call in calls if "status_code" in call["payload"]]
    if unsent or not calls:
        LOG.warning(f"Prefect did not send a run's notice within {DELIVERY_SECONDS} seconds.")
    elif not statuses or max(statuses) >= 300:
        LOG.warning("SILVERSMITH_WEBHOOK did not accept a run's notice. Check its URL.")


def await_delivery(since: datetime) -> None:
    """Wait until Prefect has sent this run's notification to the webhook, and warn if that failed.

    Only a temporary Prefect server needs this. It stops when the command ends, so an unsent notification
    would be lost.
    """
    if settings.webhook() and is_temporary():
        _await_webhook(max(since, _delivered_until))


def await_failures(since: datetime) -> None:
    """Wait for the notice of each pipeline's run that has failed or crashed after `since`, if one is due."""
    failed = {"state": {"type": {"any_": ["FAILED", "CRASHED"]}}, "end_time": {"after_": since}}
    with get_client(sync_client=True) as client:
        if not any(each.enabled for each in client.read_automations_by_name(_ON_FAILURE)):
            return
        runs = client.read_flow_runs(flow_run_filter=FlowRunFilter.model_validate(failed))
        ours = [run for run in runs if client.read_flow(run.flow_id).name.startswith(_FLOW_PREFIXES)]
    if ours:
        _await_webhook(since, [run.state_id for run in ours])


def announce_promotion(name: str, version: int, text: str) -> None:
    """Tell SILVERSMITH_WEBHOOK that a model version has been promoted by `silversmith models promote`.

    No flow is running then, so this function itself sets up Prefect's automations and waits for the delivery.
    """
    since = datetime.now(UTC)
    prepare()
    announce_champion(name, version, text)
    await_delivery(since)
