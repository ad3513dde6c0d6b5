"""The Compose file's stack, from plain programs on loopback. PostgreSQL and rclone must be on PATH.

Dask's workers have homes of their own, and run in a mount namespace that hides the client's. That takes root.
"""

import os
import secrets
import socket
import subprocess
import sys
import time

import psutil

from benchmarks.harness import from_tests
from silversmith.infra.services import processes


class Stack:
    def __init__(self, folder):
        self.folder, self.running, self.commands = folder, {}, {}
        self.ports = {
            name: from_tests("ports").free_port() for name in ("postgres", "s3", "prefect", "mlflow", "dask")
        }
        self.client = folder / "client"
        self.environment = os.environ | {
            "SILVERSMITH_HOME": str(self.client),
            "PREFECT_HOME": str(self.client / "prefect"),
            "SILVERSMITH_STORAGE": "s3://silversmith",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ACCESS_KEY_ID": "benchmark",
            "AWS_SECRET_ACCESS_KEY": secrets.token_hex(),
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.ports['s3']}",
            "PREFECT_API_URL": f"http://127.0.0.1:{self.ports['prefect']}/api",
            "MLFLOW_TRACKING_URI": f"http://127.0.0.1:{self.ports['mlflow']}",
            "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
            "DASK_SCHEDULER_ADDRESS": f"tcp://127.0.0.1:{self.ports['dask']}",
        }

    def start(self, name, *command, user=None, **variables):
        """Start a named process. Without a command, restart the process that last had this name."""
        command, user, variables = self.commands.setdefault(name, (command, user, variables))
        with (self.folder / f"{name}.log").open("ab") as log:
            self.running[name] = psutil.Popen(
                list(map(str, command)),
                env=self.environment | variables,
                stdout=log,
                stderr=log,
                user=user,
                cwd="/",
            )

    def wait(self, name):
        while self.running[name].poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.ports[name])) == 0:
                    return
            time.sleep(0.3)
        sys.exit((self.folder / f"{name}.log").read_text())

    def stop(self, name):
        processes.end([self.running.pop(name)])

    def run(self, *command):
        subprocess.run(list(map(str, command)), env=self.environment, check=True, stdout=subprocess.DEVNULL)

    def __enter__(self):
        try:
            self._start_all()
        except BaseException:
            self.__exit__()
            raise
        return self

    def _start_all(self):
        ports, data, loopback = self.ports, self.folder / "postgres", ("--host", "127.0.0.1")
        for folder in (data, self.client / "prefect", self.folder / "s3" / "silversmith"):
            folder.mkdir(parents=True)
        self.folder.chmod(0o755)
        subprocess.run(["chown", "nobody", data], check=True)
        subprocess.run(
            ["initdb", "-U", "postgres", data], user="nobody", check=True, capture_output=True, cwd="/"
        )
        self.start(
            "postgres",
            "postgres",
            "-D",
            data,
            "-h",
            "127.0.0.1",
            "-p",
            ports["postgres"],
            "-k",
            data,
            user="nobody",
        )
        keys = f"benchmark,{self.environment['AWS_SECRET_ACCESS_KEY']}"
        self.start(
            "s3",
            "rclone",
            "serve",
            "s3",
            self.folder / "s3",
            "--addr",
            f"127.0.0.1:{ports['s3']}",
            "--auth-key",
            keys,
        )
        self.start(
            "dask",
            "dask",
            "scheduler",
            *loopback,
            "--port",
            ports["dask"],
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        )
        self.wait("postgres")
        time.sleep(1)
        for name in ("prefect", "mlflow"):
            self.run("createdb", "-h", "127.0.0.1", "-p", ports["postgres"], "-U", "postgres", name)
        database = f"postgres@127.0.0.1:{ports['postgres']}"
        url = {"PREFECT_API_DATABASE_CONNECTION_URL": f"postgresql+asyncpg://{database}/prefect"}
        self.start("prefect", "prefect", "server", "start", *loopback, "--port", ports["prefect"], **url)
        store = [
            "--backend-store-uri",
            f"postgresql+psycopg2://{database}/mlflow",
            "--no-serve-artifacts",
            "--workers",
            1,
        ]
        store += ["--default-artifact-root", "s3://silversmith/mlflow", "--port", ports["mlflow"]]
        self.start("mlflow", "mlflow", "server", *loopback, *store)
        hidden = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', self.client]
        worker = ["dask", "worker", self.environment["DASK_SCHEDULER_ADDRESS"], *loopback, "--nthreads", 1]
        worker += ["--memory-limit", 0, "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        for name, resources in (("cpu-worker", []), ("gpu-worker", ["--resources", "GPU=1"])):
            self.start(name, *hidden, *worker, *resources, SILVERSMITH_HOME=str(self.folder / name))
        for name in ports:
            self.wait(name)

    def __exit__(self, *error):
        processes.end([process for process in self.running.values() if process.poll() is None])
