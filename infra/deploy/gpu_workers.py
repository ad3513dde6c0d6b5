"""Start a Dask worker for each of this machine's GPUs. The arguments are those of `dask worker`.

python -m silversmith.infra.deploy.gpu_workers tcp://scheduler:8786
"""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress

from silversmith.infra.gpus import count_gpus, gpu_fault, worker_environments

# Training takes most of a machine, so an equal share of its memory for each worker would kill it.
_OPTIONS = ["--nthreads", "1", "--memory-limit", "0", "--resources", "GPU=1", "--no-dashboard"]


def run_workers(gpus: int, arguments: Sequence[str]) -> int:
    """If one ends, so do the others, so that whatever started this can start them all again."""
    command = [sys.executable, "-m", "dask", "worker", *_OPTIONS, *arguments]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as workers:
        for environment in worker_environments(gpus):
            worker = workers.enter_context(subprocess.Popen(command, env=os.environ | environment))
            workers.callback(worker.terminate)
        return os.waitstatus_to_exitcode(os.wait()[1])
    return 0


if __name__ == "__main__":
    if not (found := count_gpus()):
        sys.exit(gpu_fault() or "This machine has no GPU. Start its workers with `dask worker`.")
    sys.exit(run_workers(found, sys.argv[1:]))
