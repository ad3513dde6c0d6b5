"""Machines unlike ours: a proxy, S3 keys for one prefix, an adaptive cluster, and outages of each service."""

import http.client
import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, nullcontext
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import httpx
import httpx2
import pytest
from distributed import Client, LocalCluster
from distributed.comm import CommClosedError
from prefect import get_client
from prefect.client.base import PrefectHttpxSyncClient
from prefect.runtime import flow_run
from prefect.settings import PREFECT_API_URL, temporary_settings
from prefect.states import Running
from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import FTPHandler
from pyftpdlib.servers import ThreadedFTPServer

import light_steps
import samples
from ports import free_port
from silversmith import SilversmithError
from silversmith.cli import doctor_checks
from silversmith.errors import StorageUnavailable
from silversmith.flows.retrieval import SampleConfig, sample
from silversmith.flows.runtime import orphans, session
from silversmith.infra import settings, storage
from silversmith.infra.engine import runner as runner_module
from silversmith.infra.engine.runner import Runner
from silversmith.infra.engine.workers import WorkerWatch
from silversmith.infra.services import run_markers
from silversmith.infra.tracking import history, registry, runs
from silversmith.models.treebank.detectors.boosters import load_booster
from silversmith.tasks.common.readers.records import read_all
from silversmith.tasks.common.readers.request import Request


@contextmanager
def serving(answer):
    """A server on loopback. `answer(request, body)` gives a status, headers and a body."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def respond(self):
            status, headers, body = answer(self, self.rfile.read(int(self.headers["Content-Length"] or 0)))
            self.send_response_only(status)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body * (self.command != "HEAD"))

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = respond

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def only_the_prefix(request, body):
    """Pass a request on to the S3 server if it is about bucket/team, as a bucket's policy would."""
    url = urlsplit(request.path)
    query = parse_qs(url.query, keep_blank_values=True)
    key = unquote(url.path).removeprefix("/bucket").lstrip("/") or query.get("prefix", [""])[0]
    if not (key.startswith("team/") or "delete" in query):
        return 403, {}, b"<Error><Code>AccessDenied</Code><Message>Access Denied</Message></Error>"
    upstream = http.client.HTTPConnection(os.environ["AWS_ENDPOINT_URL"].removeprefix("http://"))
    upstream.request(request.command, request.path, body, dict(request.headers))
    reply = upstream.getresponse()
    headers = {name: value for name, value in reply.getheaders() if name != "Transfer-Encoding"}
    return reply.status, headers, reply.read()


def test_a_training_behind_a_proxy_with_keys_for_one_prefix(s3, tiny_encoder, tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "home/spacy").symlink_to(settings.home() / "spacy")
    own = {
        name: value
        for name, value in os.environ.items()
        if not name.lower().startswith(("prefect", "dask", "mlflow", "no_proxy"))
    }
    flags = (
        "--profile quick --name tiny --max-steps 2 --invented-records 0 --validation-claims 20 --workers 1"
    )
    articles = samples.write_jsonl(tmp_path / "a.jsonl", samples.articles(30))
    with serving(only_the_prefix) as endpoint:
        own |= {"SILVERSMITH_HOME": str(tmp_path / "home"), "SILVERSMITH_STORAGE": f"{s3}/team/work"}
        own |= {"AWS_ENDPOINT_URL": endpoint, "http_proxy": f"http://127.0.0.1:{free_port()}"}
        own |= {"PREFECT_PROFILE": "ephemeral"}
        # As under mpirun, where Accelerate would wait for the job's other ranks.
        own |= {"OMPI_COMM_WORLD_SIZE": "4", "OMPI_COMM_WORLD_RANK": "1"}
        command = [sys.executable, "-m", "silversmith", "factcheck", "train", articles, *flags.split()]
        done = subprocess.run([*command, "--encoder", tiny_encoder], env=own, capture_output=True, text=True)
    assert "Registered tiny version 1 as the champion" in done.stdout, done.stderr


def test_a_web_input_goes_through_the_proxy_and_loopback_does_not(monkeypatch):
    asked = []

    def proxy(request, body):
        asked.append(request.path)
        return 200, {}, b'{"text": "The ferry left."}\n'

    with serving(proxy) as url:
        for name, value in {"http_proxy": url, "no_proxy": "intranet.test", "NO_PROXY": ""}.items():
            monkeypatch.setenv(name, value)
        for source in ("http://papers.test/a.jsonl", f"{url}/b.jsonl"):
            assert read_all([source], Request())[0]["text"] == "The ferry left."
    assert (set(asked), os.environ["NO_PROXY"]) == (
        {"http://papers.test/a.jsonl", "/b.jsonl"},
        "intranet.test,127.0.0.1,localhost",
    )


def test_an_adaptive_cluster_starts_a_worker_and_keeps_it_for_the_run(client, tmp_path):
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": str(tmp_path)}
    with LocalCluster(
        n_workers=0, threads_per_worker=1, processes=False, protocol="tcp", **options
    ) as cluster:
        cluster.adapt(minimum=0, maximum=1, interval="50ms")
        with (
            Client(cluster.scheduler_address, set_as_default=False) as own,
            WorkerWatch(own, {}, 30).summoning() as workers,
            Runner(str(tmp_path), lambda gpus: nullcontext(own)),
        ):
            light_steps.naps([0.5])
            assert list(own.run(os.getpid)) == workers


@pytest.mark.parametrize(
    ("error", "kind", "named"),
    [
        (httpx.ProxyError("407"), StorageUnavailable, "The proxy refused"),
        (CommClosedError("Stream is closed"), SilversmithError, "Dask's scheduler was lost"),
        (
            httpx.ConnectError("", request=httpx.Request("GET", "http://prefect.test/api/x")),
            SilversmithError,
            "Prefect at",
        ),
        (
            httpx2.ReadTimeout("", request=httpx2.Request("GET", "https://hub.test/a")),
            StorageUnavailable,
            "The hub at",
        ),
        (
            httpx.ConnectError("", request=httpx.Request("GET", "http://s3.test/a")),
            StorageUnavailable,
            "Cannot use the storage",
        ),
    ],
)
def test_a_fault_names_the_service_that_failed(error, kind, named, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", "https://hub.test")
    with temporary_settings({PREFECT_API_URL: "http://prefect.test/api"}):
        failure = storage.failure(error, "use the storage")
    assert (type(failure), named in str(failure)) == (kind, True)


def test_a_runs_work_needs_no_answer_from_prefect(client, papers, tmp_path, monkeypatch, capsys):
    def refuse(*arguments, **named):
        raise httpx.ConnectError("Connection refused")

    def cut_off(*arguments, work=session._run):
        with monkeypatch.context() as patch:
            for kind in ("Sync", "Async"):
                patch.setattr(f"prefect.client.base.PrefectHttpx{kind}Client.send", refuse)
            return work(*arguments)

    monkeypatch.setattr(runner_module, "_SILENT_SECONDS", 0)
    monkeypatch.setattr(session, "_run", cut_off)
    assert sample(SampleConfig(papers=[str(papers)], out=str(tmp_path / "out"))).report
    assert "Prefect does not answer" in capsys.readouterr().err


@pytest.mark.parametrize(("is_deployed", "refusals"), [(True, 2), (False, 2), (False, 1000)])
def test_a_run_that_ends_during_an_outage_gives_its_result_and_is_completed(
    is_deployed, refusals, client, papers, tmp_path, monkeypatch
):
    """Two refusals are those of a deployment's checks, or of a command's check and its final state."""
    left, ended = iter(range(refusals)), []

    def send(self, request, *arguments, real=PrefectHttpxSyncClient.send, **named):
        if ended and next(left, None) is not None:
            raise httpx.ConnectError("Connection refused")
        return real(self, request, *arguments, **named)

    def work(*arguments, real=session._run):
        outcome = real(*arguments)
        ended.append(flow_run.id)
        return outcome

    with monkeypatch.context() as patch:
        patch.setattr(PrefectHttpxSyncClient, "send", send)
        patch.setattr(session, "_run", work)
        patch.setattr(session, "is_deployed", lambda: is_deployed)
        assert sample(SampleConfig(papers=[str(papers)], out=str(tmp_path / "out"))).report
    if run_markers.exists(ended[0]):  # As when the process ends and `up` follows.
        run_markers._held[ended[0]].release(force=True)
        assert not orphans.close()
    with get_client(sync_client=True) as prefect:
        states = [state.name for state in prefect.read_flow_run_states(ended[0])]
    assert (states[-1], is_deployed and "Crashed" in states) == ("Completed", False)


def test_the_next_run_closes_the_runs_that_died_and_no_other(client, papers, tmp_path):
    with get_client(sync_client=True) as prefect:
        killed, done, live = (str(prefect.create_flow_run(sample, state=Running()).id) for _ in range(3))
        tracked = (
            abandoned := runs.start_run("treebank", "a", {}, {"prefect.flow_run_id": killed})
        ).__enter__()
        code = (
            "from silversmith.infra.services.run_markers import *; add('{0}'); add('{1}'); note_done('{1}')"
        )
        subprocess.run([sys.executable, "-c", code.format(killed, done)], check=True)
        run_markers.add(live)
        with pytest.raises(SilversmithError, match="1 run died"):
            doctor_checks._services()
        sample(SampleConfig(papers=[str(papers)], out=str(tmp_path / "out")))
        states = [prefect.read_flow_run(run).state_name for run in (killed, done, live)]
    run_markers.remove(live)
    assert (states, tracked.client.get_run(tracked.id).info.status) == (
        ["Crashed", "Completed", "Running"],
        "KILLED",
    )
    assert list((settings.home() / "running").iterdir()) == []
    del abandoned


def test_a_scheduler_that_is_killed_during_a_step_is_named(client, tmp_path):
    command = [sys.executable, "-m", "silversmith.infra.engine.cluster", str(port := free_port()), "1"]
    with (
        subprocess.Popen(
            command, env=os.environ | {"PYTHONPATH": os.path.dirname(light_steps.__file__)}
        ) as cluster,
        Client(f"tcp://127.0.0.1:{port}", timeout=60, set_as_default=False) as own,
        Runner(str(tmp_path), lambda gpus: nullcontext(own)),
    ):
        own.wait_for_workers(1)
        own._timeout = 1
        threading.Timer(2, cluster.kill).start()
        with pytest.raises(SilversmithError, match="Dask's scheduler was lost"):
            light_steps.naps([20])


def test_a_deployments_run_waits_for_another_machines(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("SILVERSMITH_STORAGE", str(tmp_path))
    monkeypatch.setattr(session, "is_deployed", lambda: True)
    lease = tmp_path / "leases" / "elsewhere-treebank.json"
    storage.write_json(str(lease), {"activity": "treebank", "until": time.time() + 60})
    threading.Timer(0.3, lease.unlink).start()
    with session._pipeline_lock("treebank"):
        assert not lease.exists()
    assert "Another machine is running treebank" in capsys.readouterr().err


@pytest.fixture
def ftp(tmp_path):
    users = DummyAuthorizer()
    (root := tmp_path / "ftp").mkdir()
    users.add_user("me", "word", str(root), perm="elradfmwMT")
    server = ThreadedFTPServer(("127.0.0.1", 0), type("Handler", (FTPHandler,), {"authorizer": users}))
    threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    yield f"ftp://me:word@127.0.0.1:{server.address[1]}", root
    server.close_all()


@pytest.fixture
def mlflow(tmp_path, monkeypatch):
    """A client of a copy of the suite's MLflow store."""
    runs.connect()
    monkeypatch.setenv(
        "MLFLOW_TRACKING_URI", f"sqlite:///{shutil.copy(settings.embedded_database(), tmp_path)}"
    )
    yield runs.connect()
    monkeypatch.undo()
    runs.connect()


def test_prune_removes_the_files_that_mlflow_cannot(ftp, mlflow):
    url, root = ftp
    run = mlflow.create_run(mlflow.create_experiment("on ftp", f"{url}/mlflow"))
    for name in ("model/weights.txt", "report.html"):
        mlflow.log_text(run.info.run_id, "text", name)
    mlflow.create_registered_model("on ftp")
    history.delete_version(mlflow.create_model_version("on ftp", f"{run.info.artifact_uri}/model"))
    assert [file.name for file in root.rglob("*.*")] == ["report.html"]
    history.delete_run(run)
    assert list(root.rglob("*.*")) == []


def test_our_models_are_found_among_many_of_other_peoples(mlflow, tmp_path):
    for number in range(1001):
        mlflow.create_registered_model(f"a-{number}", {"pipeline": "theirs"} if number % 8 == 0 else {})
    mlflow.create_registered_model("zebra", {"pipeline": "treebank"})
    registry.set_alias(
        mlflow.create_model_version("zebra", str(tmp_path)), registry.CHAMPION, "it is the first"
    )
    assert registry.names_with_champions()["zebra"] == "treebank"
    with pytest.raises(SilversmithError, match="zebra") as refusal:
        registry.find_version("zebr")
    assert "a-0" not in str(refusal.value)


def test_xgboost_without_openmp_says_what_to_install(tmp_path, monkeypatch):
    (tmp_path / "xgboost.py").write_text("raise ValueError('libxgboost.dylib could not be loaded')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "xgboost", raising=False)
    with pytest.raises(SilversmithError, match="brew install libomp"):
        load_booster(tmp_path / "a.ubj")


@pytest.mark.parametrize(
    ("status", "said", "is_retried"),
    [
        (503, "503.* its server and any proxy", True),
        (429, "429.* its server and any proxy", True),
        (407, "The proxy refused", True),
        (401, "401.* Check your access", False),
        (403, "403.* Check your access", False),
        (404, "There is no file", False),
    ],
)
def test_a_web_servers_outage_or_refusal_is_not_called_a_missing_file(status, said, is_retried):
    with (
        serving(lambda request, body: (status, {}, b"")) as url,
        pytest.raises(SilversmithError, match=said) as failure,
    ):
        read_all([f"{url}/a.jsonl"], Request())
    assert isinstance(failure.value, StorageUnavailable) == is_retried


@pytest.mark.parametrize("reply", [(401, {}, b"Log in."), (403, {}, b'{"detail": "Forbidden"}')])
def test_an_mlflow_server_that_wants_a_login_is_not_called_stopped(reply, monkeypatch, cli):
    with serving(lambda request, body: reply) as url:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", url)
        assert "Check MLFLOW_TRACKING_USERNAME" in cli("models", "list", status=2).err


def test_a_dead_proxy_is_named_for_a_web_input(monkeypatch):
    for name, value in {
        "http_proxy": f"http://127.0.0.1:{free_port()}",
        "no_proxy": "",
        "NO_PROXY": "",
    }.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(StorageUnavailable, match="The proxy refused"):
        read_all(["http://papers.test/a.jsonl"], Request())
