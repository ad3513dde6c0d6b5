"""`up`, a run that a worker picks up, and `down`, in a home of their own."""

import json
import os
import socket
import subprocess
import sys
import time

import httpx
import psutil
import pytest

import trees
from ports import free_port


@pytest.fixture
def command(tmp_path):
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("PREFECT_", "DASK_", "MLFLOW_"))
    }

    def run(*arguments, status=0):
        done = subprocess.run(
            [sys.executable, "-m", "silversmith", *map(str, arguments)],
            env=environment | {"SILVERSMITH_HOME": str(tmp_path / "home")},
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr * bool(status)

    yield run
    run("down")


def test_with_nothing_running(command):
    assert json.loads(command("status", "--json"))["mlflow_tracking_uri"].startswith("sqlite:///")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is in use" in command("up", "--prefect-port", port, status=2)


def test_a_worker_runs_the_deployments_and_down_ends_everything(command, tmp_path):
    ports = [word for name in ("prefect", "mlflow", "dask") for word in (f"--{name}-port", free_port())]
    state = json.loads(command("up", *ports, "--workers", 1, "--json"))
    api = httpx.Client(base_url=state["prefect_api_url"])
    deployments = {one["name"]: one for one in api.post("/deployments/filter").json()}
    assert set(deployments) == {"factcheck", "treebank", "keyphrases", "retrieval"}
    assert all(
        one["schedules"] and one["global_concurrency_limit"]["limit"] == 1 for one in deployments.values()
    )

    def finished(name, **changes):
        config = deployments[name]["parameters"]["config"] | changes
        given = {"parameters": {"config": config}} if changes else {}
        run = api.post(f"/deployments/{deployments[name]['id']}/create_flow_run", json=given).json()
        for _ in range(600):
            if (run := api.get(f"/flow_runs/{run['id']}").json())["state_type"] in (
                "COMPLETED",
                "FAILED",
                "CRASHED",
            ):
                break
            time.sleep(0.5)
        assert run["state_type"] == "COMPLETED", run["state"]["message"]
        return run, {"flow_run_id": {"any_": [run["id"]]}}

    _, of_run = finished("treebank")
    idle = {"logs": of_run}
    (tmp_path / "home/storage/inputs/treebank/a.conllu").write_text(
        trees.conllu(map(trees.sentence, range(60)))
    )
    run, of_run = finished("treebank", encoder="none")
    assert run["name"].startswith("treebank-audit on treebank")
    # A run's logs arrive a little after its end.
    assert any("nothing to do" in log["message"] for log in api.post("/logs/filter", json=idle).json())
    (version,) = json.loads(command("models", "list", "--json"))
    assert any(
        version["run_id"] in str(one["data"])
        for one in api.post("/artifacts/filter", json={"artifacts": of_run}).json()
    )
    assert (
        run["id"]
        in httpx.get(
            f"{state['mlflow_tracking_uri']}/api/2.0/mlflow/runs/get?run_id={version['run_id']}"
        ).text
    )
    assert all(finding["ok"] for finding in json.loads(command("doctor", "--json")))

    started = json.loads((tmp_path / "home" / "services.json").read_text())["services"].values()
    parents = [psutil.Process(service["process"][0]) for service in started]
    family = [process for parent in parents for process in (parent, *parent.children(recursive=True))]
    assert "Ended" in command("down")
    assert not [process for process in family if process.is_running() and process.status() != "zombie"]
    assert json.loads(command("models", "list", "--json")) == [version]
