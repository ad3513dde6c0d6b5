"""Update the home's Prefect server to match the installed code and settings. `silversmith up` runs this."""

from pkgutil import resolve_name

from prefect import get_client

from silversmith.flows.runtime import notifications
from silversmith.pipelines import PIPELINES


def refresh_forms() -> None:
    """Update each deployment's parameter schema from its flow, and keep its schedules and stored values."""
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
