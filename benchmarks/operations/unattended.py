"""Disturb a deployment's training, and see whether the next scheduled run finishes it unaided.

    python -m benchmarks.operations.unattended [down kill outage]

`down` stops the services, `kill` sends SIGKILL to all their processes, and `outage` stops Prefect's server
for two minutes. Each comes once the training has a checkpoint, and is followed by `silversmith up`. The
encoder is tiny, and the articles are model-written.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from prefect.client.base import PrefectHttpxSyncClient
from safetensors.torch import load_file

from benchmarks.harness import from_tests, show
from silversmith.infra import settings
from silversmith.infra.tracking import runs

OUTAGE_SECONDS, STEPS = 120, 1200
PORTS = {f"--{name}-port": from_tests("ports").free_port() for name in ("prefect", "mlflow", "dask")}
API = PrefectHttpxSyncClient(base_url=f"http://127.0.0.1:{PORTS['--prefect-port']}/api")


def command(*words):
    subprocess.run([sys.executable, "-m", "silversmith", *map(str, words)], check=True, capture_output=True)


def up():
    command("up", "--workers", 1, *(word for pair in PORTS.items() for word in pair))


def wait_for(condition, seconds=400):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "It took too long."
        time.sleep(0.3)


def schedule(config):
    deployment = API.get("/deployments/name/factcheck-train/factcheck").json()["id"]
    return API.post(
        f"/deployments/{deployment}/create_flow_run", json={"parameters": {"config": config}}
    ).json()["id"]


def state_of(run):
    return API.get(f"/flow_runs/{run}").json()["state_type"]


def finish(run):
    wait_for(lambda: state_of(run) in ("COMPLETED", "FAILED", "CRASHED"))


def kill(*names):
    parents = [psutil.Process(settings.started_services()[name]["process"][0]) for name in names]
    for process in [each for parent in parents for each in (parent, *parent.children(recursive=True))]:
        with suppress(psutil.NoSuchProcess):
            process.kill()


FAULTS = {
    "down": lambda: command("down"),
    "kill": lambda: (kill(*settings.started_services()), time.sleep(1)),
    "outage": lambda: (kill("prefect-server"), time.sleep(OUTAGE_SECONDS)),
}


def take_weights(stages):
    """Return the trained weights, and remove them from the cache, so that the next run trains again."""
    (file,) = stages.glob("*train*/*/network.safetensors")
    weights = {name: value.clone() for name, value in load_file(file).items()}
    shutil.rmtree(file.parents[1])
    return weights


def measure(folder, faults):
    samples, stages = from_tests("samples"), Path(settings.storage_root(), "stages")
    samples.write_jsonl(articles := folder / "articles.jsonl", samples.articles(60))
    config = {"articles": [str(articles)], "encoder": from_tests("tiny").save_encoder(folder / "encoder")}
    config |= {"profile": "quick", "name": "tiny", "epochs": 100, "max_steps": STEPS, "max_minutes": None}
    finish(schedule(config))
    undisturbed = take_weights(stages)
    for fault in faults:
        first = schedule(config)
        wait_for(lambda: any(stages.glob("*train*/**/*checkpoint*")))
        following = schedule(config)
        FAULTS[fault]()
        up()
        finish(following)
        weights = take_weights(stages)
        difference = max((weights[name].float() - value).abs().max() for name, value in undisturbed.items())
        running = API.post("/flow_runs/count", json={"flow_runs": {"state": {"type": {"any_": ["RUNNING"]}}}})
        experiment = (client := runs.connect()).get_experiment_by_name("factcheck").experiment_id
        left = running.json() + len(client.search_runs([experiment], "attributes.status = 'RUNNING'"))
        print(
            json.dumps(row := [fault, state_of(first), state_of(following), f"{difference:.0e}", left]),
            flush=True,
        )
        yield row


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.setdefault("SILVERSMITH_HOME", f"{scratch}/home")
        up()
        try:
            rows = list(measure(Path(scratch), sys.argv[1:] or FAULTS))
        finally:
            command("down")
    show("Faults", ["Fault", "The run", "The next run", "Weights differ by", "Left running"], rows)
