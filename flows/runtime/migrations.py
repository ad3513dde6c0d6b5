"""Update what an earlier release stored in a Prefect server."""

from typing import Any

from prefect.events.schemas.automations import AutomationCore

# The `text` field of a failure's notice, as release 0.2.0 stored it.
_UNESCAPED_TEXT = '(run ~ " " ~ state ~ ": " ~ cause) | tojson'


def escape_text(client: Any, automation: Any, escaped_text: str) -> None:
    """Make a stored automation escape its text for Slack, and keep any other edits that the user made."""
    actions = [action for action in automation.actions if _UNESCAPED_TEXT in getattr(action, "payload", "")]
    for action in actions:
        action.payload = action.payload.replace(_UNESCAPED_TEXT, escaped_text)
    if actions:
        changed = AutomationCore(**automation.model_dump(exclude={"id", "owner_resource"}))
        client.update_automation(automation.id, changed)
