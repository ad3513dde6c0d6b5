"""Update the automations and deployments that an older Silversmith release left in a Prefect server."""

from typing import Any

from prefect.events.schemas.automations import AutomationCore

# The Jinja expression that release 0.2.0 stored in Prefect for the webhook message about a failed run. It
# does not escape the characters that Slack treats as markup.
_UNESCAPED_TEXT = '(run ~ " " ~ state ~ ": " ~ cause) | tojson'


def escape_text(client: Any, automation: Any, escaped_text: str) -> None:
    """Update an old Prefect automation so that its webhook message escapes &, < and > for Slack.

    Only that one expression in the message's template is replaced, so the user's other edits are kept.
    """
    actions = [action for action in automation.actions if _UNESCAPED_TEXT in getattr(action, "payload", "")]
    for action in actions:
        action.payload = action.payload.replace(_UNESCAPED_TEXT, escaped_text)
    if actions:
        changed = AutomationCore(**automation.model_dump(exclude={"id", "owner_resource"}))
        client.update_automation(automation.id, changed)


def without_concurrency_limit(deployment: Any) -> dict[str, Any]:
    """Return the change that removes the limit of one run, which releases 0.1 and 0.2 gave a deployment."""
    limit = deployment.global_concurrency_limit
    return {"concurrency_limit": None} if limit and limit.limit == 1 else {}


def without_removed_settings(deployment: Any, schema: dict[str, Any]) -> dict[str, Any]:
    """Return a Prefect deployment's stored parameters, minus the settings that an upgrade has removed.

    Prefect's UI saves every setting, even untouched defaults. The upgraded flow would reject any setting that
    is missing from its new parameter schema, `schema`.

    A removed setting is dropped only if it still has its default value. If the user changed the value, the
    run fails and names the setting, which is better than silently ignoring the user's choice.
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
