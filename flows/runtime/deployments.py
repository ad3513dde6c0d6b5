"""Bring the home's Prefect server in line with this release and its settings. `silversmith up` runs this."""

from pkgutil import resolve_name

from prefect import get_client

from silversmith.flows.runtime import notifications
from silversmith.pipelines import PIPELINES


def refresh_forms() -> None:
    """A deployment learns this release's parameters, and keeps its schedules and their values."""
    entrypoints = {pipeline.flow for pipeline in PIPELINES.values()}
    with get_client(sync_client=True) as client:
        for deployment in client.read_deployments():
            if deployment.entrypoint in entrypoints:
                schema = resolve_name(deployment.entrypoint).parameters.model_dump_for_openapi()
                change = {"parameter_openapi_schema": schema}
                client.request("PATCH", "/deployments/{id}", path_params={"id": deployment.id}, json=change)


if __name__ == "__main__":
    notifications.sync_with_webhook_setting()
    refresh_forms()
