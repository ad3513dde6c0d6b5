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

# Set no memory limit. By default Dask gives each worker an equal share of the machine's memory, and training
# a model needs more than one share.
_OPTIONS = ["--nthreads", "1", "--memory-limit", "0", "--resources", "GPU=1", "--no-dashboard"]


def run_workers(gpus: int, arguments: Sequence[str]) -> int:
    """Run a Dask worker for each GPU, and return the exit status of the first worker that ends.

    The other workers are then stopped too, so that a supervisor such as Docker can restart them all.
    """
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
