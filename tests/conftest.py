"""One home, one Prefect server and one Dask cluster serve the whole suite."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from ports import free_port

pytest_plugins = ["trained"]

TOOLS = Path(__file__).parents[1] / ".tools"
TRAINED_MODELS = {"trained", "audited", "keyphrases", "retrieval"}

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    # Prefect and the workers read the environment once, so it is set before anything is imported.
    home = Path(tempfile.mkdtemp(prefix="silversmith-tests-"))
    (TOOLS / "spacy").mkdir(parents=True, exist_ok=True)
    (home / "spacy").symlink_to(TOOLS / "spacy")
    for name in list(os.environ):
        if name.startswith(("PREFECT_", "MLFLOW_", "DASK_", "SILVERSMITH_", "AWS_", "S2_")):
            del os.environ[name]
    os.environ.update(
        SILVERSMITH_HOME=str(home),
        PREFECT_PROFILE="ephemeral",
        PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL="CRITICAL",
        AWS_EC2_METADATA_DISABLED="true",
        AWS_ACCESS_KEY_ID="test",
        AWS_SECRET_ACCESS_KEY="test-secret",
        AWS_DEFAULT_REGION="us-east-1",
        AWS_ENDPOINT_URL=f"http://127.0.0.1:{free_port()}",
        COLUMNS="200",
        # The suite's processes share the cores, where threads that spin make a tiny model seven times slower.
        OMP_NUM_THREADS="1",
        OMP_WAIT_POLICY="PASSIVE",
    )
    config.add_cleanup(lambda: shutil.rmtree(home, ignore_errors=True))
    import silversmith.flows  # noqa: F401


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Give each file to one process. The files that use the trained models share one, to train them once."""
    sharing = {item.path for item in items if TRAINED_MODELS.intersection(item.fixturenames)}
    for item in items:
        item.add_marker(pytest.mark.xdist_group("trained" if item.path in sharing else str(item.path)))


def program(name):
    found = shutil.which(name) or shutil.which(name, path=TOOLS / "conda" / "bin")
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return found


@pytest.fixture(scope="session")
def client():
    from silversmith.infra.engine import cluster

    with cluster.connect(workers=2) as shared, pytest.MonkeyPatch.context() as patch:
        patch.setenv("DASK_SCHEDULER_ADDRESS", shared.scheduler.address)
        yield shared


@pytest.fixture
def runner(client, tmp_path):
    from silversmith.infra.engine.runner import Runner

    with Runner(str(tmp_path / "storage"), lambda gpu: nullcontext(client)) as entered:
        yield entered


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    """A bucket on a real S3 server."""
    root, address = tmp_path_factory.mktemp("s3"), os.environ["AWS_ENDPOINT_URL"].removeprefix("http://")
    (root / "bucket").mkdir()
    command = [
        program("rclone"),
        "serve",
        "s3",
        root,
        "--addr",
        address,
        "--auth-key",
        "test,test-secret",
        "-q",
    ]
    with subprocess.Popen(command) as server:
        try:
            for _ in range(200):
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", int(address.rpartition(":")[2]))) == 0:
                        break
                time.sleep(0.1)
            yield "s3://bucket"
        finally:
            server.terminate()


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def page(browser):
    """A page that fails the test if it reaches for the network, opens a dialog or has a script error."""
    context, faults = browser.new_context(offline=True), []
    opened = context.new_page()
    opened.on("pageerror", faults.append)
    opened.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    opened.on("request", lambda request: request.url.startswith("http") and faults.append(request.url))
    yield opened
    context.close()
    assert not faults


@pytest.fixture
def cli(capsys):
    """Run a command in this process."""
    from silversmith.cli import main

    def run(*arguments, status=0):
        capsys.readouterr()
        code = 0
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code
        out, err = capsys.readouterr()
        assert code == status, err
        return SimpleNamespace(out=out, err=err)

    return run


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    import tiny

    return tiny.save_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session", autouse=True)
def built_in_checker(tiny_encoder):
    """A tiny checker that is no better than chance, so that no test downloads the real built-in one."""
    import tiny

    return tiny.save_built_in_checker(tiny_encoder)
