"""`silversmith up`, `down`, `status` and `doctor`."""

import sys
from importlib import import_module
from typing import Annotated, Any

from cyclopts import Parameter

from silversmith.cli.commands import AsJson, LazyModule
from silversmith.cli.output import print_json, print_result
from silversmith.cli.prune import usage_table
from silversmith.errors import SilversmithError
from silversmith.infra import settings
from silversmith.infra.terminal import say, warn_once
from silversmith.infra.urls import redact

services = LazyModule("silversmith.infra.services.local")


def _status() -> dict[str, Any]:
    places = {
        "home": str(settings.home()),
        "storage": settings.storage_root(),
        "prefect_api_url": import_module("silversmith.flows").configured_server(),
        "mlflow_tracking_uri": settings.tracking_uri(),
        "dask_scheduler_address": settings.scheduler_address(),
    }
    return {name: place and redact(place) for name, place in places.items()} | {"services": services.states()}


def _print_status(state: dict[str, Any]) -> None:
    print(f"Prefect  {(state['prefect_api_url'] or 'embedded').removesuffix('/api')}")
    print(f"MLflow   {state['mlflow_tracking_uri']}")
    print(f"Dask     {state['dask_scheduler_address'] or 'embedded'}")
    print(f"Storage  {state['storage']}")
    for name in (name for name, running in state["services"].items() if not running):
        print(f"{name} has ended. `silversmith up` starts it again.")


def status(*, json: AsJson = False) -> None:
    """Show where the state is stored, which services are in use, and the disk usage.

    Example: silversmith status --json
    """
    from silversmith.infra.storage.usage import disk_usage

    state, usage = _status(), None
    if not json:
        _print_status(state)
    try:
        usage = disk_usage()
    except SilversmithError as error:
        warn_once(f"What takes the disk is unknown. {error}")
    print_result((state | {"disk": usage}, *([usage_table(usage)] if usage else [])), json)


def up(
    *,
    prefect_port: Annotated[int | None, Parameter(help="The port of Prefect. The default is 4200.")] = None,
    mlflow_port: Annotated[int | None, Parameter(help="The port of MLflow. The default is 5000.")] = None,
    dask_port: Annotated[int | None, Parameter(help="The port of Dask. The default is 8786.")] = None,
    workers: Annotated[int | None, Parameter(help="Dask workers. The default is one for each core.")] = None,
    json: AsJson = False,
) -> None:
    """Start Prefect with a worker, MLflow and Dask on 127.0.0.1, and schedule each pipeline.

    Example: silversmith up --mlflow-port 5050
    """
    print("Starting the services, which takes about a minute …", file=sys.stderr)
    ports = {"prefect": prefect_port, "mlflow": mlflow_port, "dask": dask_port}
    if not services.up({name: port for name, port in ports.items() if port is not None}, workers):
        print("They are running already.", file=sys.stderr)
    if json:
        print_json(_status())
    else:
        _print_status(_status())
        print(f"\nEach pipeline runs nightly on its folder in {redact(settings.storage_root())}/inputs.")
        print("`silversmith down` ends the services.")


def down() -> None:
    """Stop the services that `up` started, and nothing else.

    Example: silversmith down
    """
    ended = services.down()
    print(f"Ended {', '.join(ended)}. None of their processes is left." if ended else "Nothing was running.")


def doctor(*, json: AsJson = False) -> None:
    """Check the storage, the servers, the workers, the GPU and the models. A fault gives status 1.

    Example: silversmith doctor
    """
    from silversmith.cli.doctor_checks import diagnose

    findings = []
    for finding in diagnose():
        findings.append(finding)
        if not json:
            say(f"{'ok   ' if finding['ok'] else 'FAULT'} {finding['check']:<9} {finding['finding']}")
    if json:
        print_json(findings)
    if not all(finding["ok"] for finding in findings):
        sys.exit(1)
