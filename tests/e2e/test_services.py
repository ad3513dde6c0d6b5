"""The manual's worked example, more runs that a worker picks up, and `down`, in a home of their own."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import psutil
import pytest
from filelock import FileLock
from prefect.client.base import PrefectHttpxSyncClient

import samples
import trees
import webhook
from ports import free_port
from silversmith.infra.services import processes
from silversmith.pipelines import DEPLOYMENTS

EXAMPLE = (Path(__file__).parents[2] / "docs" / "example.md").read_text()


@pytest.fixture
def environment(tmp_path, built_in_checker):
    (tmp_path / "checker").mkdir()
    (tmp_path / "checker" / "spacy").symlink_to(Path(os.environ["SILVERSMITH_HOME"], "spacy"))
    shutil.copytree(built_in_checker.parent, tmp_path / "checker" / "built-in")
    own = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("PREFECT_", "DASK_", "MLFLOW_"))
    }
    return own | {
        "PREFECT_PROFILE": "ephemeral",
        "SILVERSMITH_HOME": str(tmp_path / "checker"),
        "PREFECT_HOME": str(tmp_path / "checker" / "prefect"),
        "PREFECT_WORKER_QUERY_SECONDS": "1",
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{own['PATH']}",
    }


@pytest.fixture
def command(tmp_path, environment):
    def run(*arguments, status=0, program="silversmith"):
        done = subprocess.run(
            [program, *map(str, arguments)], env=environment, cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr * bool(status)

    yield run
    run("down")


@pytest.fixture
def notices(environment):
    with webhook.listening() as (environment["SILVERSMITH_WEBHOOK"], received):
        yield received


def test_with_nothing_running(command):
    state = json.loads(command("status", "--json"))
    assert (state["prefect_api_url"], state["mlflow_tracking_uri"][:10]) == (None, "sqlite:///")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is in use" in command("up", "--prefect-port", port, status=2)


def test_status_shows_a_prefect_server_that_a_dotenv_file_names(command, tmp_path):
    (tmp_path / ".env").write_text(f"PREFECT_API_URL={(url := f'http://127.0.0.1:{free_port()}/api')}\n")
    assert json.loads(command("status", "--json"))["prefect_api_url"] == url
    (tmp_path / ".env").write_bytes(b"NAME=caf\xe9\n")
    for words in (["status"], ["demo", "treebank"]):
        assert "Mend the .env" in command(*words, status=2)


def label_twenty(page, folder):
    """Review as a person would, who knows that only the answers about a zeppelin are wrong."""
    page.goto((folder / "checker/storage/outputs/factcheck/review.html").as_uri())
    assert "v2" in page.inner_text("#overview")
    for _ in range(20):
        is_wrong, fails = (
            "zeppelin" in page.text_content("#answer"),
            "INCORRECT" in page.text_content("#checked"),
        )
        page.keyboard.press("a" if is_wrong == fails else "r")
    assert len(trees.exported(page, folder / "labels.jsonl")) == 20


def follow_the_example(command, environment, folder, encoder, page):
    """On free ports and with a tiny model. Gives the server's first reply, and that of the new champion."""
    ports = {default: str(free_port()) for default in ("4200", "5000", "8000", "8786")}
    text = re.sub(r"(?<=[: ])(?:4200|8000)\b", lambda port: ports[port[0]], EXAMPLE)
    for written, ours in {
        "https://hooks.example.com/silversmith": environment["SILVERSMITH_WEBHOOK"],
        "silversmith up": f"silversmith up --prefect-port {ports['4200']} --mlflow-port {ports['5000']} "
        f"--dask-port {ports['8786']} --workers 1",
        "-p profile=quick": f"-p profile=quick -p encoder={encoder} -p max_steps=2 "
        "-p invented_records=0 -p validation_claims=20",
        "--watch": "--watch --watch-interval 1",
    }.items():
        text = text.replace(written, ours)
    *training, serving, asking, checking, calibrating, upkeep = re.findall(r"(?s)```sh\n(.*?)```", text)
    logs = []
    for number in range(40):
        lines = samples.article(number).split(". ")
        answer = "A purple zeppelin carried 731 walruses to Peru." if number % 3 == 0 else lines[1]
        logs.append({"question": "What happened?", "contexts": lines, "answer": answer, "model": "v2"})
    samples.write_jsonl(folder / "logs.jsonl", logs)
    command("-ec", "".join(training), program="bash")
    with subprocess.Popen(serving.split(), env=environment, stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout.readline().startswith(b"Open ")
            replies = [json.loads(command("-ec", asking, program="bash"))]
            api = f"export PREFECT_API_URL=http://127.0.0.1:{ports['4200']}/api\n"
            command("-ec", api + checking, program="bash")
            label_twenty(page, folder)
            assert "version 2 as the champion" in command("-ec", calibrating, program="bash")
            while replies[-1]["version"] == "built-in" and len(replies) < 120:
                time.sleep(0.5)
                replies.append(json.loads(command("-ec", asking, program="bash")))
        finally:
            server.send_signal(signal.SIGINT)
    assert "Nothing is old enough" in command("-ec", upkeep, program="bash")
    return replies[0], replies[-1]


def test_a_command_with_no_services_notifies_of_a_killed_one_too_and_leaves_no_process(
    notices, command, environment, tmp_path
):
    (tmp_path / "a.txt").write_text("Some text.")
    words = ["retrieval", "index", "a.txt", "--model", "absent", "--out", "index"]
    (locks := tmp_path / "checker/locks").mkdir()
    with (
        FileLock(locks / "retrieval.lock"),
        subprocess.Popen(
            ["silversmith", *words], env=environment, cwd=tmp_path, stderr=subprocess.PIPE
        ) as killed,
    ):
        assert any(b"Waiting for another" in line for line in killed.stderr)
        servers = psutil.Process(killed.pid).children()
        killed.kill()
    wait_for(lambda: not any(each.is_running() and each.status() != "zombie" for each in servers))
    command(*words, status=2)
    assert [(one["event"], "'absent'" in one["cause"]) for one in notices] == [
        ("crashed", False),
        ("failed", True),
    ]
    assert [process for process in psutil.process_iter(["cwd"]) if process.info["cwd"] == str(tmp_path)] == []


def test_the_example_more_runs_and_their_notices_and_down(
    notices, command, environment, tmp_path, tiny_encoder, page
):
    reply, calibrated = follow_the_example(command, environment, tmp_path, tiny_encoder, page)
    assert calibrated["version"] == 2
    assert (reply["model"], reply["version"], reply["passage"]) == ("factcheck", "built-in", 0)
    state = json.loads(command("status", "--json"))
    # Prefect's server answers 503 when another write holds SQLite's lock. Its own client then tries again.
    api = PrefectHttpxSyncClient(base_url=state["prefect_api_url"])
    deployments = {one["name"]: one for one in api.post("/deployments/filter").json()}
    assert set(deployments) == set(DEPLOYMENTS)
    assert all(one["schedules"] and not one["global_concurrency_limit"] for one in deployments.values())

    def finished(name, ending="COMPLETED", /, **changes):
        config = deployments[name]["parameters"]["config"] | changes
        given = {"parameters": {"config": config}} if changes else {}
        given["name"] = "a typed name"
        run = api.post(f"/deployments/{deployments[name]['id']}/create_flow_run", json=given).json()
        for _ in range(600):
            if (run := api.get(f"/flow_runs/{run['id']}").json())["state_type"] in (
                "COMPLETED",
                "FAILED",
                "CRASHED",
            ):
                break
            time.sleep(0.5)
        assert run["state_type"] == ending, run["state"]["message"]
        return run, {"flow_run_id": {"any_": [run["id"]]}}

    _, of_run = finished("treebank")
    idle = {"logs": of_run}
    (tmp_path / "checker/storage/inputs/treebank/a.conllu").write_text(
        trees.conllu(map(trees.sentence, range(60)))
    )
    run, of_run = finished("treebank", encoder="none")
    assert run["name"] == "a typed name"
    # A run's logs arrive a little after its end.
    assert any("nothing to do" in log["message"] for log in api.post("/logs/filter", json=idle).json())
    *_, version = versions = json.loads(command("models", "list", "--json"))
    artifacts = {
        one["key"] or one["description"]: one["data"]
        for one in api.post("/artifacts/filter", json={"artifacts": of_run}).json()
    }
    assert version["run_id"] in artifacts["MLflow"]
    assert "Registered treebank version 1 as the champion" in artifacts["treebank-summary"]
    assert f"{version['run_id']}/artifacts/report.html)" in artifacts["treebank-summary"]
    assert len(list(tmp_path.glob("checker/storage/outputs/treebank/**/candidates.csv"))) == 2
    failed, _ = finished("treebank", "FAILED", name="factcheck")
    assert "Choose another name." in failed["state"]["message"]
    assert (
        run["id"]
        in httpx.get(
            f"{state['mlflow_tracking_uri']}/api/2.0/mlflow/runs/get?run_id={version['run_id']}"
        ).text
    )
    assert all(finding["ok"] for finding in json.loads(command("doctor", "--json")))
    assert [(one["event"], one.get("model") or one["run"]) for one in notices] == [
        ("champion", "factcheck"),
        ("champion", "treebank"),
        ("failed", failed["name"]),
    ]

    # Only the service that has ended is started again, and an earlier release's limit of one run is removed.
    api.patch(f"/deployments/{deployments['treebank']['id']}", json={"concurrency_limit": 1})
    before = json.loads((tmp_path / "checker" / "services.json").read_text())["services"]
    processes.end([psutil.Process(before["dask-scheduler"]["process"][0])])
    assert "`silversmith down` first" in command("up", "--dask-port", free_port(), status=2)
    assert json.loads(command("up", "--workers", 1, "--json")) | {"disk": None} == state | {"disk": None}
    assert processes.running(before["prefect-worker"]["process"])
    assert not api.get(f"/deployments/{deployments['treebank']['id']}").json()["global_concurrency_limit"]

    def start_waiting():
        run = api.post(f"/deployments/{deployments['treebank']['id']}/create_flow_run", json={}).json()["id"]
        wait_for((marker := tmp_path / f"checker/running/{run}.run").exists)
        log = tmp_path / "checker/logs/prefect-worker.log"
        wait_for(lambda: "Waiting for another" in log.read_text().partition(f"flow-run/{run}")[2])
        return run, marker

    # While they wait for their turn, one run is cancelled, and `down` stops another, whose worker has died.
    with FileLock(tmp_path / "checker/locks/treebank.lock"):
        run, marker = start_waiting()
        api.post(f"/flow_runs/{run}/set_state", json={"state": {"type": "CANCELLING"}})
        wait_for(lambda: api.get(f"/flow_runs/{run}").json()["state_type"] == "CANCELLED")
        wait_for(lambda: not marker.exists())
        start_waiting()
        check_down(command, tmp_path)
    assert notices[-1]["event"] == "crashed"
    assert json.loads(command("models", "list", "--json")) == versions


def test_down_waits_for_every_notice_even_after_a_restart_of_prefect(notices, command, environment, tmp_path):
    ports = [word for name in ("prefect", "mlflow", "dask") for word in (f"--{name}-port", free_port())]
    state = json.loads(command("up", *ports, "--workers", 1, "--json"))
    api = PrefectHttpxSyncClient(base_url=state["prefect_api_url"])

    def start(name, flow="treebank-audit"):
        flow_id = api.post("/flows/", json={"name": flow}).json()["id"]
        given = {"flow_id": flow_id, "name": name, "state": {"type": "RUNNING"}}
        return api.post("/flow_runs/", json=given).json()["id"]

    def fail(run):
        api.post(f"/flow_runs/{run}/set_state", json={"state": {"type": "FAILED"}})

    survivor = start("refused")
    services = json.loads((tmp_path / "checker/services.json").read_text())["services"]
    processes.end([psutil.Process(services["prefect-server"]["process"][0])])
    command("up", "--workers", 1)
    for _ in range(8):
        (tmp_path / f"checker/running/{start('slow')}.run").touch()
    fail(start("an export", flow="not-a-pipeline"))
    fail(survivor)
    done = subprocess.run(
        ["silversmith", "down"], env=environment, capture_output=True, text=True, check=True
    )
    assert sorted(one["event"] for one in notices) == ["crashed"] * 8 + ["failed"]
    assert "did not accept a run's notice" in done.stderr


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "It took too long."
        time.sleep(0.2)


def check_down(command, tmp_path):
    services = json.loads((tmp_path / "checker" / "services.json").read_text())["services"]
    parents = [psutil.Process(service["process"][0]) for service in services.values()]
    family = [process for parent in parents for process in (parent, *parent.children(recursive=True))]
    psutil.Process(services["prefect-worker"]["process"][0]).kill()
    assert "Ended" in command("down")
    assert not [process for process in family if process.is_running() and process.status() != "zombie"]
