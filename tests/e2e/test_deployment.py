"""The files of infra/deploy, and the kinds of storage that a cluster may have."""

import subprocess
import sys
import zipfile
from pathlib import Path

import jsonschema
import pytest
import yaml
from dask.utils import parse_bytes
from distributed.cli import dask_scheduler, dask_worker
from prefect import get_client

from silversmith import SilversmithError
from silversmith.flows.runtime.deployments import refresh_form
from silversmith.flows.runtime.session import pipeline_flow
from silversmith.infra.tracking import runs
from silversmith.infra.tracking.artifacts import check_artifacts
from silversmith.tasks.common.config import FlowConfig

ROOT = Path(__file__).parents[2]
CLUSTER, GPU_GROUP = yaml.safe_load_all((ROOT / "infra/deploy/dask-cluster.yaml").read_text())
OPERATOR = "2026.3.0"


@pytest.fixture(scope="module")
def operator():
    """The operator's wheel holds its schemas. It is not installed, because it needs much that we do not."""
    if not (wheel := ROOT / ".tools" / f"dask_kubernetes-{OPERATOR}-py3-none-any.whl").exists():
        download = ["pip", "download", "-q", "--no-deps", "-d", wheel.parent, f"dask-kubernetes=={OPERATOR}"]
        subprocess.run([sys.executable, "-m", *download], check=True)
    return zipfile.Path(wheel, "dask_kubernetes/operator/deployment/helm/dask-kubernetes-operator/crds/")


def strict(schema):
    """Kubernetes drops a field that it does not know, so a misspelt one must fail here."""
    if not isinstance(schema, dict):
        return schema
    closed = (
        {"additionalProperties": False} if schema.get("type") == "object" and "properties" in schema else {}
    )
    return closed | {name: strict(inner) for name, inner in schema.items()}


@pytest.mark.parametrize("resource", [CLUSTER, GPU_GROUP], ids=lambda one: one["kind"])
def test_the_kubernetes_file_fits_the_operators_schema(operator, resource):
    definition = yaml.load((operator / f"{resource['kind'].lower()}.yaml").read_text(), yaml.CSafeLoader)[
        "spec"
    ]
    (version,) = definition["versions"]
    assert resource["apiVersion"] == f"{definition['group']}/{version['name']}"
    validator = jsonschema.Draft4Validator(strict(version["schema"]["openAPIV3Schema"]["properties"]["spec"]))
    validator.validate(resource["spec"])
    assert not validator.is_valid(resource["spec"] | {"worker": resource["spec"]["worker"] | {"replica": 1}})


def parsed(command, container):
    """Dask's own reading of the arguments, which must open the port that the operator asks for."""
    options = command.main.make_context("dask", container["args"][2:]).params
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    assert options["dashboard_address"] == f":{ports['http-dashboard']}"
    return options


def test_kubernetes_workers_know_their_memory_and_the_scheduler_has_the_operators_port():
    scheduler = CLUSTER["spec"]["scheduler"]
    parsed(dask_scheduler, scheduler["spec"]["containers"][0])
    assert {port["name"] for port in scheduler["service"]["ports"]} == {"tcp-comm", "http-dashboard"}
    for resource in (CLUSTER, GPU_GROUP):
        (container,) = resource["spec"]["worker"]["spec"]["containers"]
        limit = parsed(dask_worker, container)["memory_limit"]
        assert parse_bytes(limit) == parse_bytes(container["resources"]["limits"]["memory"]) > 2**32


def test_gpu_workers_have_shared_memory():
    services = yaml.safe_load((ROOT / "infra/deploy/compose.yaml").read_text())["services"]
    (volume,) = GPU_GROUP["spec"]["worker"]["spec"]["volumes"]
    assert (
        min(map(parse_bytes, (services["gpu-worker"]["shm_size"], volume["emptyDir"]["sizeLimit"]))) > 2**30
    )


@pytest.mark.parametrize("storage", ["az://box/a", "abfs://box/a", "memory://a", "hf://datasets/a/b"])
def test_a_storage_that_mlflow_cannot_use_is_refused_before_the_run_starts(storage, monkeypatch):
    monkeypatch.setenv("SILVERSMITH_STORAGE", storage)
    with pytest.raises(SilversmithError, match=r"MLflow cannot keep models\. (Write it as abfs|Use a local)"):
        runs.start_run("refused", "a", {}, {}).__enter__()


@pytest.mark.parametrize("storage", ["memory://a", "foo://a"])
def test_a_storage_that_workers_cannot_use_is_named_before_any_work(
    storage, cli, papers, tmp_path, monkeypatch
):
    monkeypatch.setenv("SILVERSMITH_STORAGE", storage)
    said = cli("retrieval", "sample", papers, "--out", tmp_path, status=2).err
    assert f"error: SILVERSMITH_STORAGE is {storage}. " in said
    assert "read:" not in said


def test_a_store_that_mlflow_cannot_open_says_what_to_do(monkeypatch):
    monkeypatch.setitem(sys.modules, "google.auth.exceptions", None)
    with pytest.raises(SilversmithError, match="pip install google-cloud-storage"):
        check_artifacts("gs://bucket/a", "factcheck")
    with pytest.raises(SilversmithError, match=r"'factcheck' keeps its artifacts in s3a://bucket.*Rename"):
        check_artifacts("s3a://bucket/a", "factcheck")


def test_a_run_keeps_its_report_in_an_s3a_storage(s3, monkeypatch):
    from silversmith.infra import storage

    monkeypatch.setenv("SILVERSMITH_STORAGE", root := s3.replace("s3:", "s3a:") + "/hadoop")
    with runs.start_run("on s3a", "a", {}, {}) as run:
        assert run.log_report("a report").startswith(f"{s3}/hadoop/mlflow/")
    storage.copy_folder(f"{root}/mlflow", f"{root}/copy")
    assert [storage.read_bytes(f"{root}/copy/{name}") for name in storage.sizes(f"{root}/copy")] == [
        b"a report"
    ]


class OldConfig(FlowConfig):
    penalty: float = 0


@pipeline_flow("treebank")
def old_flow(config: OldConfig):
    pass


@pipeline_flow("treebank")
def new_flow(config: FlowConfig):
    pass


@pytest.mark.parametrize("penalty", [0, 0.5])
def test_a_deployment_forgets_a_removed_setting_only_if_the_user_left_its_default(penalty, caplog):
    stored = {"config": {"workers": 3, "penalty": penalty}, "penalty": None}
    old_schema, new_schema = (flow.parameters.model_dump_for_openapi() for flow in (old_flow, new_flow))
    with get_client(sync_client=True) as client:
        number = client.create_deployment(
            client.create_flow(old_flow),
            f"penalty {penalty}",
            parameters=stored,
            parameter_openapi_schema=old_schema,
            enforce_parameter_schema=True,
        )
        refresh_form(client, client.read_deployment(number), new_flow)
        refreshed = client.read_deployment(number)
    expected = (stored, old_schema) if penalty else ({"config": {"workers": 3}}, new_schema)
    assert (refreshed.parameters, refreshed.parameter_openapi_schema) == expected
    assert ("has a value that is refused" in caplog.text) == bool(penalty)
