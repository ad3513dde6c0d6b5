"""Bring the local Prefect server's deployments and webhook up to date. `silversmith up` runs this module."""

from http import HTTPStatus
from pkgutil import resolve_name
from typing import Any

from prefect import get_client
from prefect.exceptions import PrefectHTTPStatusError

from silversmith.errors import LOG
from silversmith.flows.runtime import notifications
from silversmith.flows.runtime.migrations import without_concurrency_limit, without_removed_settings
from silversmith.pipelines import DEPLOYMENTS


def refresh_form(client: Any, deployment: Any, flow: Any) -> None:
    """Update the parameter form that Prefect's UI shows for a deployment, to match the flow's current code.

    The deployment's schedules, and the values that the user has entered, are kept.
    """
    schema = flow.parameters.model_dump_for_openapi()
    change = {"parameter_openapi_schema": schema, "parameters": without_removed_settings(deployment, schema)}
    change |= without_concurrency_limit(deployment)
    try:
        client.request("PATCH", "/deployments/{id}", path_params={"id": deployment.id}, json=change)
    except PrefectHTTPStatusError as error:
        if error.response.status_code != HTTPStatus.CONFLICT:
            raise
        # A stored parameter does not fit the new schema. Only warn, so that `silversmith up` still succeeds:
        # the user needs Prefect's UI to be running in order to correct the value.
        LOG.warning(f"The deployment {deployment.name} has a value that is refused: {error.response.text}")


def refresh_forms() -> None:
    """Update the parameter schemas of Silversmith's Prefect deployments to match the installed code."""
    entrypoints = {nightly.flow for nightly in DEPLOYMENTS.values()}
    with get_client(sync_client=True) as client:
        for deployment in client.read_deployments():
            if deployment.entrypoint in entrypoints:
                refresh_form(client, deployment, resolve_name(deployment.entrypoint))


if __name__ == "__main__":
    notifications.sync_with_webhook_setting()
    refresh_forms()
