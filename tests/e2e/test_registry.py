"""Which version becomes the champion, and pulling all four models through plain MLflow."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
import pytest

import samples
import trees
from ports import free_port
from silversmith.flows.treebank import AuditConfig, audit
from silversmith.infra.services import processes
from silversmith.infra.tracking import runs

ROWS = {
    "factcheck": ({"text": samples.article(1), "claim": "The bridge opened."}, "score"),
    "treebank": ({"text": trees.conllu([trees.sentence(1)])}, "findings"),
    "keyphrases": ({"text": samples.article(1)}, "keyphrases"),
    "retrieval": ({"text": samples.article(1)}, "tokens"),
}


@pytest.fixture
def offline(trained, audited, keyphrases, retrieval):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return os.environ | {
        "MLFLOW_TRACKING_URI": runs.connect().tracking_uri,
        "HF_HUB_OFFLINE": "1",
        "PATH": path,
    }


def test_the_manuals_examples_run_and_all_four_models_load_in_one_process(offline, tmp_path, beir, cli):
    manual = (Path(__file__).parents[2] / "docs" / "python.md").read_text().partition("## Flows")[0]
    (tmp_path / "new.conllu").write_text(ROWS["treebank"][0]["text"])
    cli("retrieval", "index", beir, "--model", "retrieval", "--out", tmp_path / "my-index")
    code = (
        "\n".join(re.findall(r"(?s)```python\n(.*?)```", manual))
        + f"""
models = {{name: mlflow.pyfunc.load_model(f"models:/{{name}}@champion") for name in {list(ROWS)}}}
for name, (row, _) in {ROWS}.items():
    assert models[name].predict(pd.DataFrame([row | {{"id": 1}}], [7])) == models[name].predict([row])
print(sum(bool(models[name].predict([row])[0][key]) for name, (row, key) in {ROWS}.items()))
"""
    )
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, env=offline, capture_output=True, text=True
    )
    assert done.stdout.endswith("\n4\n"), done.stderr


def test_each_model_answers_through_mlflow_serve(offline, tmp_path):
    ports, servers = {name: free_port() for name in ROWS}, {}
    post = httpx.Client(timeout=180).post
    try:
        for name, port in ports.items():
            command = f"mlflow models serve -m models:/{name}@champion --env-manager local --port {port}"
            servers[name] = psutil.Popen(command.split(), env=offline, cwd=tmp_path)
        for name, (row, key) in ROWS.items():
            url, answer = f"http://127.0.0.1:{ports[name]}/invocations", None
            while answer is None and servers[name].poll() is None:
                time.sleep(0.5)
                with suppress(httpx.ConnectError):
                    answer = post(url, json={"inputs": [row]})
            assert answer.json()["predictions"][0][key], name
            split = {"columns": ["id", *row], "data": [[1, *row.values()]]}
            for frame in ({"dataframe_records": [row]}, {"dataframe_split": split}):
                assert post(url, json=frame).json() == answer.json(), name
        rag = {"contexts": ["The ferry left.", "It is red."], "answer": "It is red.", "question": None}
        for form in ("inputs", "dataframe_records"):
            mixed = {form: [ROWS["factcheck"][0], rag]}
            verdicts = post(
                f"http://127.0.0.1:{ports['factcheck']}/invocations", json=mixed, timeout=5
            ).json()
            assert [one["passage"] for one in verdicts["predictions"]] == [None, 1], form
            blanks = {form: [{"text": None}]}
            found = post(f"http://127.0.0.1:{ports['keyphrases']}/invocations", json=blanks, timeout=5).json()
            assert found == {"predictions": [{"keyphrases": [], "not_english": False}]}, form
    finally:
        for server in servers.values():
            for process in server.children(recursive=True):
                process.kill()
        processes.end(list(servers.values()))


def test_a_tie_and_a_worse_version_are_challengers_until_they_are_promoted(client, cli, tmp_path):
    sentences = list(map(trees.sentence, range(1000)))
    (tmp_path / "good.conllu").write_text(trees.conllu(sentences))

    def version(file, **settings):
        settings |= {
            "name": "contested",
            "heads": False,
            "label_rounds": 4,
            "vector_size": 2,
            "encoder": "none",
        }
        return audit(AuditConfig(files=[str(tmp_path / file)], out=str(tmp_path / "out"), **settings)).model

    assert version("good.conllu").champion == 1
    tie = version("good.conllu", disagreement=0.1)
    assert (tie.champion, tie.reason.partition(":")[0]) == (1, "it is no better than version 1")
    worse = version("good.conllu", rich_features=False, training_words=1000)
    assert (worse.version, worse.champion) == (3, 1)
    assert "label accuracy" in worse.reason
    tags = runs.connect().get_model_version_by_alias("contested", "challenger").tags
    assert {"input_fingerprint", "config", "seed", "silversmith.version", "metrics"} <= set(tags)
    cli("models", "promote", "contested", 3)
    listed = [
        one["aliases"]
        for one in json.loads(cli("models", "list", "--json").out)
        if one["name"] == "contested"
    ]
    assert listed == [["champion"], [], []]
