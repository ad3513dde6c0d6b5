"""GPU workers that are absent, late or lost. They are real processes, whose GPUs are only a label."""

import os
import shutil
import subprocess
import sys
import threading
from contextlib import ExitStack, nullcontext
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from distributed import Client, Scheduler, SpecCluster

import light_steps
from silversmith import SilversmithError
from silversmith.infra import gpus
from silversmith.infra.engine import Device, cluster, workers
from silversmith.infra.engine.runner import Runner
from silversmith.models.nn.pretrained import pick_device

LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
ENVIRONMENT = {"PYTHONPATH": str(Path(light_steps.__file__).parent)}


@pytest.fixture
def remote(tmp_path, monkeypatch):
    """A user's own cluster, with one CPU worker."""
    options = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with ExitStack() as stack:
        scheduler = stack.enter_context(SpecCluster({}, {"cls": Scheduler, "options": options}))
        client = stack.enter_context(Client(scheduler, set_as_default=False))

        def start(*command):
            process = subprocess.Popen(
                [sys.executable, *command, client.scheduler.address, *LOOPBACK, "--no-nanny"],
                env=os.environ | ENVIRONMENT,
                stderr=subprocess.DEVNULL,
            )
            stack.enter_context(process)
            stack.callback(process.terminate)
            return process

        def join(name, *more):
            start("-m", "dask", "worker", "--name", name, "--nthreads", "1", *more)

        monkeypatch.setenv("DASK_SCHEDULER_ADDRESS", client.scheduler.address)
        monkeypatch.setattr(workers, "count_gpus", light_steps.count_fake_gpus)
        monkeypatch.setattr(workers, "gpu_fault", str)
        join("cpu")
        client.wait_for_workers(1)
        runner = stack.enter_context(Runner(str(tmp_path / "storage"), lambda gpus: nullcontext(client), 60))
        yield SimpleNamespace(
            client=client, runner=runner, start=start, join=lambda name: join(name, "--resources", "GPU=1")
        )


def test_an_absent_gpu_worker_is_waited_for_and_then_named(remote, cli, tmp_path, monkeypatch):
    (tmp_path / "a.txt").write_text("A text.")
    said = cli(
        "keyphrases", "train", tmp_path / "a.txt", "--device", "cuda", "--worker-wait", 1, status=2
    ).err
    assert "Waiting up to 1 s for a GPU worker" in said
    assert "has no GPU worker, and none came in 1 s (--worker-wait)" in said
    monkeypatch.setattr(workers, "count_gpus", int)
    remote.join("blind")
    with pytest.raises(SilversmithError, match="is labelled GPU, but torch finds none there"):
        remote.runner.device("cuda")


def test_a_late_gpu_worker_is_waited_for_by_cuda_and_taken_up_by_auto(remote, capsys):
    automatic = remote.runner.device("auto")
    assert "No worker has a GPU, so networks run on CPUs until one joins" in capsys.readouterr().err
    assert light_steps.whereabouts("early", automatic) == ("cpu", "cpu")
    threading.Timer(1, remote.join, ["late"]).start()
    assert light_steps.whereabouts("waiting", remote.runner.device("cuda")) == ("late", "cuda")
    assert light_steps.whereabouts("training", automatic) == ("late", "cuda")
    assert "A GPU worker has joined, and whereabouts runs on it" in capsys.readouterr().err
    # A GPU worker keeps no network from one step to the next.
    assert light_steps.loaded_at("first", automatic) < light_steps.loaded_at("second", automatic)


def test_a_lost_gpu_worker_is_replaced_in_time_or_else_fails_the_run(remote, tmp_path):
    remote.join("first")
    device, remote.runner.worker_wait = remote.runner.device("cuda"), 1
    with pytest.raises(SilversmithError, match=r"lost its last GPU worker, and none came in 1 s"):
        light_steps.linger(str(tmp_path / "died"), device)

    def replace():
        while not (tmp_path / "died again").exists():
            threading.Event().wait(0.1)
        remote.join("third")

    remote.runner.worker_wait = 60
    remote.join("second")
    threading.Thread(target=replace, daemon=True).start()
    assert light_steps.linger(str(tmp_path / "died again"), device) == "third"


def visible(client):
    states = client.scheduler_info(n_workers=-1)["workers"]
    seen = client.run(os.getenv, "CUDA_VISIBLE_DEVICES")
    return sorted(
        (seen[address] or "", state["resources"].get("GPU", 0)) for address, state in states.items()
    )


def test_each_gpu_of_a_cluster_gets_a_worker(remote, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,GPU-1f")
    code = "import sys, silversmith.infra.deploy.gpu_workers as gpu; gpu.run_workers(2, sys.argv[1:])"
    launcher = remote.start("-c", code)
    remote.client.wait_for_workers(3)
    assert visible(remote.client)[1:] == [("3,GPU-1f", 1), ("GPU-1f,3", 1)]
    processes = psutil.Process(launcher.pid).children()
    launcher.terminate()
    assert not psutil.wait_procs(processes, 30)[1]


def test_each_gpu_of_this_machine_gets_a_worker_and_the_other_workers_see_none(monkeypatch):
    for name in ("DASK_SCHEDULER_ADDRESS", "CUDA_VISIBLE_DEVICES"):
        monkeypatch.delenv(name, raising=False)
    with cluster.connect(workers=3, gpus=2) as client:
        assert visible(client) == [("", 0), ("0,1", 1), ("1,0", 1)]
    assert "CUDA_VISIBLE_DEVICES" not in os.environ


def test_a_second_worker_starts_only_when_jobs_have_waited_and_then_takes_some(monkeypatch, tmp_path):
    monkeypatch.delenv("DASK_SCHEDULER_ADDRESS", raising=False)
    monkeypatch.setattr("silversmith.infra.engine.runner._WORKER_START_SECONDS", 600)
    with Runner(str(tmp_path), lambda gpus: cluster.connect(2, grows=True)) as runner:
        light_steps.naps([0] * 4)
        assert len(runner.client().nthreads()) == 1
        monkeypatch.setattr("silversmith.infra.engine.runner._WORKER_START_SECONDS", 0)
        light_steps.naps([0, 2])
        assert len(runner.client().nthreads()) == 1, "A job that runs is not waiting."
        assert len(set(light_steps.naps([0.5] * 12))) == 2


def test_a_workers_warning_reaches_the_terminal_once(runner, capsys):
    light_steps.complain("The batches are halved.")
    assert capsys.readouterr().err.count("warning: The batches are halved.") == 1


@pytest.mark.parametrize(
    ("cuda", "driver", "advice"),
    [
        ("13.0", "550.54.15", "needs NVIDIA driver 580 or later, and the driver is 550.54.15. Upgrade"),
        ("12.6", "470.82", "needs NVIDIA driver 525 or later"),
        ("13.0", "580.65.06", "cannot start CUDA 13.0 on driver 580.65.06"),
        (None, "580.65.06", "Install a CUDA build"),
    ],
)
def test_a_gpu_that_torch_cannot_use_is_explained(cuda, driver, advice, tmp_path, monkeypatch, capsys):
    from silversmith.cli import doctor_checks

    (tmp_path / "nvidia-smi").write_text(f"#!{shutil.which('sh')}\necho {driver}\necho {driver}\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr("torch.version.cuda", cuda)
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    for refusing in (doctor_checks._gpu, lambda: workers.local_device("cuda")):
        with pytest.raises(SilversmithError, match=advice):
            refusing()
    assert workers.local_device("auto") == Device()
    assert advice in capsys.readouterr().err
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert gpus.gpu_fault() is None


def test_a_gpu_that_torch_has_no_kernels_for_is_not_used(monkeypatch):
    fakes = {"is_available": True, "device_count": 1, "get_arch_list": ["sm_75", "sm_100", "compute_120"]}
    for name, value in (fakes | {"get_device_capability": (7, 0), "get_device_name": "Tesla V100"}).items():
        monkeypatch.setattr(f"torch.cuda.{name}", lambda *number, value=value: value)
    assert (workers.local_device("auto"), pick_device("auto").type) == (Device(), "cpu")
    for choose in (workers.local_device, pick_device):
        with pytest.raises(SilversmithError, match=r"capability 7\.5 or later, and Tesla V100 has 7\.0"):
            choose("cuda")
    monkeypatch.setattr("torch.cuda.get_device_capability", lambda number: (8, 6))
    assert gpus.count_gpus() == 1
