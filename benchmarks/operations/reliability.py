"""Run the platform unattended, and disturb it. It uses tiny models and model-written data.

python -m benchmarks.operations.reliability [overhead] [cron] [kills] [outages]
"""

import argparse
import hashlib
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
import numpy as np
import pyarrow as pa
import yaml
from safetensors.numpy import load_file

from benchmarks.harness import from_tests, in_flow, own_home, timed
from benchmarks.operations.idle_step import copy_rows
from benchmarks.operations.stack import Stack
from silversmith.infra.engine.shards import Shards, write_shard
from silversmith.tasks.retrieval.data.synthetic_papers import write_papers

samples, tiny, trees = map(from_tests, ("samples", "tiny", "trees"))

COMMANDS = {"factcheck": "train", "treebank": "audit", "keyphrases": "train", "retrieval": "train"}


def overhead():
    """Time a step that only copies one row for each shard, so that all its time is the engine's overhead."""
    with own_home(), tempfile.TemporaryDirectory() as scratch:
        from silversmith.infra.engine import cluster

        shards = [write_shard(f"{scratch}/in/{n}.parquet", pa.table({"n": [n]})) for n in range(5001)]

        def measure():
            copy_rows(Shards(tuple(shards[:1])))
            for run in ("computed", "reused"):
                _, seconds = timed(copy_rows, Shards(tuple(shards[1:])))
                print(f"{run}: {seconds / 5:.1f} ms a shard", flush=True)

        with cluster.connect(2) as client:
            in_flow(scratch, client, measure)


def prepare(stack):
    """Fill each pipeline's input folder, and return each pipeline's settings."""
    inputs = stack.client / "inputs"
    write_papers(inputs / "retrieval")
    for name in COMMANDS:
        (inputs / name).mkdir(exist_ok=True)
    samples.write_jsonl(inputs / "factcheck" / "a.jsonl", samples.articles(60))
    samples.write_jsonl(inputs / "keyphrases" / "a.jsonl", map(samples.document, range(250)))
    (inputs / "treebank" / "a.conllu").write_text(trees.conllu(map(trees.sentence, range(400))))
    upload = "import sys; from silversmith.infra import storage; storage.copy_folder(*sys.argv[1:])"
    stack.run(sys.executable, "-c", upload, inputs, "s3://silversmith/inputs")
    neural = {
        "encoder": tiny.save_encoder(stack.folder / "encoder"),
        "max_steps": 12,
        "profile": "quick",
        "max_minutes": 60,
    }
    return dict.fromkeys(COMMANDS, neural) | {
        "treebank": {"profile": "quick", "out": "storage://outputs/treebank"}
    }


def mlflow(stack, path, **query):
    return httpx.get(f"{stack.environment['MLFLOW_TRACKING_URI']}/api/2.0/mlflow/{path}", params=query).json()


def versions(stack, name):
    return len(mlflow(stack, "model-versions/search", filter=f"name = '{name}'").get("model_versions", []))


def cron(stack, settings):
    """Schedule each deployment for the next minute. Then time an unchanged rerun, and cancel a long run."""
    project = yaml.safe_load((Path(__file__).parents[2] / "prefect.yaml").read_text())
    for deployment in project["deployments"]:
        deployment["parameters"]["config"] |= settings[deployment["name"]]
        deployment["schedules"] = [
            {"cron": f"{time.gmtime(time.time() + 75).tm_min} * * * *", "timezone": "UTC"}
        ]
    (file := stack.client / "prefect.yaml").write_text(yaml.safe_dump(project))
    stack.run("prefect", "work-pool", "create", "silversmith", "--type", "process")
    stack.run("prefect", "--no-prompt", "deploy", "--all", "--prefect-file", file)
    stack.start("prefect-worker", "prefect", "worker", "start", "--pool", "silversmith", "--limit", 2)
    api = httpx.Client(base_url=stack.environment["PREFECT_API_URL"])

    def runs(*states):
        return api.post("/flow_runs/filter", json={"flow_runs": {"state": {"type": {"any_": states}}}}).json()

    def ended(count):
        while len(found := runs("COMPLETED", "FAILED", "CRASHED", "CANCELLED")) < count:
            time.sleep(1)
        return sorted(found, key=lambda run: run["end_time"])

    for run in ended(4):
        print(f"{run['name']}: {run['state_name']}, {run['state']['message']}")
    print("versions:", {name: versions(stack, name) for name in COMMANDS}, flush=True)
    deployment = api.get("/deployments/name/keyphrases-train/keyphrases").json()
    again = f"/deployments/{deployment['id']}/create_flow_run"
    api.post(again, json={})
    print(f"unchanged: {ended(5)[-1]['total_run_time']:.0f} s; versions: {versions(stack, 'keyphrases')}")
    long = {
        "documents": ["storage://inputs/keyphrases"],
        **settings["keyphrases"],
        "max_steps": 10**6,
        "epochs": 10**4,
    }
    run = api.post(again, json={"parameters": {"config": long}}).json()
    while not any(
        task["name"] == "train"
        for task in api.post("/task_runs/filter", json={"flow_runs": {"id": {"any_": [run["id"]]}}}).json()
    ):
        time.sleep(1)
    api.post(f"/flow_runs/{run['id']}/set_state", json={"state": {"type": "CANCELLING"}})
    print(f"cancelled as the UI does it: {ended(6)[-1]['state_name']}", flush=True)
    stack.stop("prefect-worker")


def flow(stack, settings, pipeline, tag):
    (config := stack.client / f"{pipeline}.json").write_text(json.dumps(settings[pipeline]))
    command = [
        "silversmith",
        pipeline,
        COMMANDS[pipeline],
        f"s3://silversmith/inputs/{pipeline}",
        "--config",
        config,
    ]
    storage = {"SILVERSMITH_STORAGE": f"s3://silversmith/{tag}"} if tag else {}
    return subprocess.Popen(
        [*command, "--name", f"{pipeline}-{tag}" if tag else pipeline],
        env=stack.environment | storage,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )


def disturbed(stack, settings, pipeline, tag, faults):
    """Rerun a flow until it succeeds while injecting faults, and return how many faults were left unused.

    Each fault is a pair: the number of the progress line after which it strikes, and a function of the
    process.
    """
    faults, failures = sorted(faults, key=lambda fault: fault[0]), 0
    while failures < 12:
        with flow(stack, settings, pipeline, tag) as process:
            for number, line in enumerate(process.stderr):
                if line.startswith(("error", "Traceback", "Stopped")):
                    print(" ", line.strip()[:160])
                while faults and faults[0][0] <= number and process.poll() is None:
                    faults.pop(0)[1](process)
        if process.returncode == 0:
            return len(faults)
        failures += 1
    sys.exit(f"{pipeline} never ended well")


def compare(stack, tag):
    """Describe how many shards differ from the undisturbed runs', and the largest difference in a weight."""
    calm, stages = stack.folder / "s3/silversmith/stages", stack.folder / "s3/silversmith" / tag / "stages"
    known = {hashlib.sha256(file.read_bytes()).digest() for file in calm.rglob("*.parquet")}
    shards = [hashlib.sha256(file.read_bytes()).digest() in known for file in stages.rglob("*.parquet")]
    drift = 0.0
    for file in stages.glob("train/*/network.safetensors"):
        ours, others = load_file(file), map(load_file, calm.glob("train/*/network.safetensors"))
        drift = max(
            drift,
            min(
                max(np.abs(ours[n] - other[n]).max() for n in ours)
                for other in others
                if set(other) == set(ours)
            ),
        )
    return f"{shards.count(False)} of {len(shards)} shards differ; weights differ by {drift:.1e}"


def kills(stack, settings):
    rng = random.Random(0)

    def worker(process):
        time.sleep(rng.random())
        children = stack.running[rng.choice(["cpu-worker", "gpu-worker"])].children
        while not (found := [child for child in children() if "spawn_main" in " ".join(child.cmdline())]):
            time.sleep(0.2)
        found[0].kill()

    def whole(process):
        time.sleep(rng.random())
        process.kill()
        process.wait()

    for pipeline, stages in zip(COMMANDS, (10, 3, 10, 18), strict=True):
        faults = [(rng.randrange(stages), kill) for kill in (worker, worker, worker, whole, whole)]
        unused = disturbed(stack, settings, pipeline, "killed", faults)
        print(f"{pipeline}: {5 - unused} kills, {versions(stack, f'{pipeline}-killed')} version", flush=True)
    print(compare(stack, "killed"), flush=True)


def outages(stack, settings):
    def outage(name):
        def strike(process):
            stack.stop(name)
            time.sleep(15)
            stack.start(name)
            stack.wait(name)

        return strike

    def interrupt(process):
        process.send_signal(signal.SIGINT)
        process.wait()

    disturbed(
        stack, settings, "keyphrases", "outage", [(2, interrupt), (8, outage("s3")), (9, outage("mlflow"))]
    )
    print(f"{versions(stack, 'keyphrases-outage')} version; {compare(stack, 'outage')}")


def left_running(stack):
    experiments = [
        experiment["experiment_id"]
        for experiment in mlflow(stack, "experiments/search", max_results=99)["experiments"]
    ]
    query = {"experiment_ids": experiments, "filter": "attributes.status = 'RUNNING'"}
    found = httpx.post(
        f"{stack.environment['MLFLOW_TRACKING_URI']}/api/2.0/mlflow/runs/search", json=query
    ).json()
    return len(found.get("runs", []))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["overhead", "cron", "kills", "outages"])
    parts = parser.parse_args().parts
    if "overhead" in parts:
        overhead()
    if parts := [part for part in (cron, kills, outages) if part.__name__ in parts]:
        os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        with (
            tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
            Stack(Path(scratch)) as stack,
        ):
            settings = prepare(stack)
            for pipeline in COMMANDS if cron not in parts else ():
                disturbed(stack, settings, pipeline, "", [])
            for part in parts:
                part(stack, settings)
            print(f"MLflow runs left running: {left_running(stack)}")
