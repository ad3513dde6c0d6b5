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


def without_removed_settings(deployment: Any, schema: dict[str, Any]) -> dict[str, Any]:
    """Return a deployment's stored parameters, without the defaults of settings that its flow no longer has.

    Saving Prefect's form stores every default, and the flow would refuse those settings. A value that the
    user changed is kept, so that the run fails and names the setting. `schema` is the flow's new schema.
    """
    known, stored = schema["properties"], deployment.parameters
    old_defaults = {
        name: field.get("default")
        for config in (deployment.parameter_openapi_schema or {}).get("definitions", {}).values()
        for name, field in config.get("properties", {}).items()
    }
    parameters = {name: value for name, value in stored.items() if name in known or value is not None}
    if config := stored.get("config"):
        parameters["config"] = {
            name: value for name, value in config.items() if name in known or value != old_defaults.get(name)
        }
    return parameters
