"""Start a training run, either in the current process or in subprocesses launched by Accelerate.

Only single-process CPU training runs in the current process. GPU training needs subprocesses because
Accelerate fixes a process's device and precision permanently, and the calling Dask worker must stay usable
for other jobs.
"""

import logging
import math
import os
import pickle
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Callable, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any

import cloudpickle
import torch
from accelerate import DistributedDataParallelKwargs, InitProcessGroupKwargs
from accelerate.utils import patch_environment

from silversmith.errors import LOG, SilversmithError
from silversmith.models.training.loop import Loop
from silversmith.models.training.objective import History, Objective, Schedule
from silversmith.models.training.optimizer_step import Stepper, accelerator_for

_PROGRESS, _WARNING = "silversmith progress ", "silversmith warning "
# A worker that srun, mpirun or torchrun started inherits these, and Accelerate would join that job's ranks.
_RANKS = (
    "RANK",
    "LOCAL_RANK",
    "WORLD_SIZE",
    "LOCAL_WORLD_SIZE",
    "PMI_",
    "OMPI_COMM_",
    "MV2_COMM_",
    "MPI_LOCAL",
)
_ALONE = {"LOCAL_RANK": -1} | dict.fromkeys(
    ["WORLD_SIZE", "PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE"], 1
)


def fit(
    objective: Objective,
    shards: Sequence[Any],
    schedule: Schedule,
    checkpoint: str,
    device: str = "cpu",
    processes: int = 1,
    progress: Callable[[float], None] = lambda share: None,
) -> History:
    """Train `objective.network` in place, ending with the weights that had the best validation score.

    Training resumes from the file `checkpoint`, if that file exists. `progress` is called with the fraction
    of training steps completed.
    """
    processes, splits = (processes, schedule.splits) if objective.is_divisible else (1, 1)
    if device == "cpu" and processes == 1:
        with patch_environment(**_ALONE):
            accelerator = accelerator_for(torch.device("cpu"))
        return Loop(Stepper(accelerator, objective, schedule, splits), shards, checkpoint).run(progress)
    objective.network.cpu()
    torch.cuda.empty_cache()
    while True:
        result = _fit_in_subprocesses(
            (device, objective, schedule, splits, shards, checkpoint), processes, progress
        )
        if not isinstance(result, torch.OutOfMemoryError):
            break
        # The GPU ran out of memory. Resume from the checkpoint with micro-batches of half the size, in new
        # subprocesses, which start with all their GPU memory free.
        splits = _doubled_splits(splits, math.ceil(schedule.batch_size / processes), objective.is_divisible)
    if isinstance(result, Exception):
        raise result
    objective.network.to(device).eval().load_state_dict(result[1], strict=False)
    return result[0]


def _doubled_splits(splits: int, rows: int, is_divisible: bool) -> int:
    """Return twice `splits`, the number of micro-batches per batch, after the GPU ran out of memory.

    `rows` is the number of examples that one process handles in a batch. Raise an error if each micro-batch
    is already one example, or if `is_divisible` says that a batch cannot be split.
    """
    if splits >= rows or not is_divisible:
        fix = "lower --max-length, or choose a smaller --encoder" if is_divisible else "lower --batch-size"
        raise SilversmithError(
            f"The GPU has too little memory to train this network. End what else is using it, or {fix}."
        )
    LOG.warning(
        f"The GPU ran out of memory, so training goes on with --splits {2 * splits} and the same batch."
    )
    return 2 * splits


def _fit_in_subprocesses(given: tuple[Any, ...], processes: int, progress: Callable[[float], None]) -> Any:
    """Train in subprocesses. Return (history, best weights), or the first exception that was raised."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "given").write_bytes(cloudpickle.dumps(given))
        output = _launch(folder, processes, progress)
        if not Path(folder, "result").exists():
            raise RuntimeError(f"The training's processes died. Their last output was:\n{output[-3000:]}")
        return pickle.loads(Path(folder, "result").read_bytes())


def _launch(folder: str, processes: int, progress: Callable[[float], None]) -> str:
    """Run the training subprocesses with `accelerate launch`, wait for them, and return their output.

    Progress lines in the output go to the `progress` callback, and warnings go to the log. Only the remaining
    lines are returned, for the caller to show after a crash.
    """
    # The processes find each other through a shared file. torch's default, a TCP store, would open a port on
    # every network interface.
    multiprocess_flags = ["--multi_gpu", "--rdzv_backend", "c10d", "--rdzv_conf", "store_type=file"] * (
        processes > 1
    )
    launcher = [sys.executable, "-m", "accelerate.commands.launch", "--num_processes", str(processes)]
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(_RANKS)}
    environment = {"GLOO_SOCKET_IFNAME": loopback, "NCCL_SOCKET_IFNAME": loopback, **inherited} | {
        "TORCH_DISABLE_SHARE_RDZV_TCP_STORE": "1",
        "OMP_NUM_THREADS": str(max(torch.get_num_threads() // processes, 1)),
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    # Pass a minimal config file, so that Accelerate ignores the user's own default config.
    Path(folder, "config.yaml").write_text("compute_environment: LOCAL_MACHINE\ndistributed_type: 'NO'\n")
    command = [
        *launcher,
        "--config_file",
        f"{folder}/config.yaml",
        *multiprocess_flags,
        "--module",
        __name__,
        folder,
    ]
    output = ""
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=environment, text=True
    ) as process:
        # If this process dies, the subprocesses fail on their next write to the pipe, and so end too.
        for line in process.stdout or ():
            if line.startswith(_PROGRESS):
                progress(float(line.removeprefix(_PROGRESS)))
            elif line.startswith(_WARNING):
                LOG.warning(line.removeprefix(_WARNING).strip())
            else:
                output += line
    return output


def _train_in_this_process(folder: Path) -> None:
    """Train inside a subprocess. Read the arguments from a pickle in `folder`, and write the result there."""
    device, objective, schedule, splits, shards, checkpoint = pickle.loads((folder / "given").read_bytes())
    LOG.addHandler(handler := logging.StreamHandler(sys.stdout))
    handler.setFormatter(logging.Formatter(f"\n{_WARNING}%(message)s"))
    rendezvous = f"file://{folder}/store"
    if device != "cpu":
        # On a GPU, Accelerate does not pass the rank to torch, so the rendezvous URL must carry it.
        rendezvous += f"?rank={os.getenv('RANK')}&world_size={os.getenv('WORLD_SIZE')}"
    handlers = [
        InitProcessGroupKwargs("gloo" if device == "cpu" else "nccl", rendezvous, timedelta(hours=1)),
        DistributedDataParallelKwargs(find_unused_parameters=True, broadcast_buffers=False),
    ]
    accelerator = accelerator_for(torch.device(device), handlers)
    try:
        loop = Loop(Stepper(accelerator, objective, schedule, splits), shards, checkpoint)
        history = loop.run(lambda share: accelerator.print(f"\n{_PROGRESS}{share}", flush=True))
    except Exception as error:
        error.add_note(f"In a training process:\n{traceback.format_exc()}")
        # Several processes may fail. The parent reads only the first error in this file, which is the cause
        # of the others, so append and do not overwrite it.
        with (folder / "result").open("ab") as file:
            file.write(cloudpickle.dumps(error))
        raise
    if accelerator.is_main_process:
        (folder / "result").write_bytes(cloudpickle.dumps((history, loop.best)))
    accelerator.end_training()
    # Exit without Python's normal cleanup, which can deadlock: while freeing the model, torch holds the GIL
    # and waits for a Gloo thread that needs the GIL.
    sys.stdout.flush()
    os._exit(0)


if __name__ == "__main__":
    _train_in_this_process(Path(sys.argv[1]))
