"""Start a training: in this process if it takes one CPU process, and else through Accelerate's launcher.

Accelerate fixes a process's device and precision for good, and a worker goes on to other jobs.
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

from silversmith.errors import LOG, SilversmithError
from silversmith.models.training.loop import Loop
from silversmith.models.training.objective import History, Objective, Schedule
from silversmith.models.training.optimizer_step import Stepper, accelerator_for

_PROGRESS, _WARNING = "silversmith progress ", "silversmith warning "


def fit(
    objective: Objective,
    shards: Sequence[Any],
    schedule: Schedule,
    checkpoint: str,
    device: str = "cpu",
    processes: int = 1,
    progress: Callable[[float], None] = lambda share: None,
) -> History:
    """Train, going on from `checkpoint` if that file exists, and leave the network at its best."""
    processes, splits = (processes, schedule.splits) if objective.is_divisible else (1, 1)
    if device == "cpu" and processes == 1:
        stepper = Stepper(accelerator_for(torch.device("cpu")), objective, schedule, splits)
        return Loop(stepper, shards, checkpoint).run(progress)
    objective.network.cpu()
    torch.cuda.empty_cache()
    while True:
        result = _fit_apart((device, objective, schedule, splits, shards, checkpoint), processes, progress)
        if not isinstance(result, torch.OutOfMemoryError):
            break
        # Starting again frees all the memory, and leaves no process waiting for another's gradient.
        splits = _doubled(splits, math.ceil(schedule.batch_size / processes), objective.is_divisible)
    if isinstance(result, Exception):
        raise result
    objective.network.to(device).eval().load_state_dict(result[1], strict=False)
    return result[0]


def _doubled(splits: int, rows: int, is_divisible: bool) -> int:
    """`rows` is a process's share of a batch."""
    if splits >= rows or not is_divisible:
        fix = "lower --max-length, or choose a smaller --encoder" if is_divisible else "lower --batch-size"
        raise SilversmithError(
            f"The GPU has too little memory to train this network. End what else is using it, or {fix}."
        )
    LOG.warning(
        f"The GPU ran out of memory, so training goes on with --splits {2 * splits} and the same batch."
    )
    return 2 * splits


def _fit_apart(given: tuple[Any, ...], processes: int, progress: Callable[[float], None]) -> Any:
    """The history and the best weights, or else the first error."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "given").write_bytes(cloudpickle.dumps(given))
        output = _launch(folder, processes, progress)
        if not Path(folder, "result").exists():
            raise RuntimeError(f"The training's processes died. Their last output was:\n{output[-3000:]}")
        return pickle.loads(Path(folder, "result").read_bytes())


def _launch(folder: str, processes: int, progress: Callable[[float], None]) -> str:
    """Run this module in each process, pass their progress on, and give the rest of their output."""
    # The processes meet through files, because torch's own store would listen on every address.
    several = ["--multi_gpu", "--rdzv_backend", "c10d", "--rdzv_conf", "store_type=file"] * (processes > 1)
    launcher = [sys.executable, "-m", "accelerate.commands.launch", "--num_processes", str(processes)]
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    environment = {"GLOO_SOCKET_IFNAME": loopback, "NCCL_SOCKET_IFNAME": loopback, **os.environ} | {
        "TORCH_DISABLE_SHARE_RDZV_TCP_STORE": "1",
        "OMP_NUM_THREADS": str(max(torch.get_num_threads() // processes, 1)),
        "PYTHONPATH": os.pathsep.join(sys.path),
    }
    # A config of our own keeps the user's defaults for Accelerate out.
    Path(folder, "config.yaml").write_text("compute_environment: LOCAL_MACHINE\ndistributed_type: 'NO'\n")
    command = [*launcher, "--config_file", f"{folder}/config.yaml", *several, "--module", __name__, folder]
    output = ""
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=environment, text=True
    ) as process:
        # If this process dies or stops reading, their next line of progress fails, and they end.
        for line in process.stdout or ():
            if line.startswith(_PROGRESS):
                progress(float(line.removeprefix(_PROGRESS)))
            elif line.startswith(_WARNING):
                LOG.warning(line.removeprefix(_WARNING).strip())
            else:
                output += line
    return output


def _train_here(folder: Path) -> None:
    device, objective, schedule, splits, shards, checkpoint = pickle.loads((folder / "given").read_bytes())
    LOG.addHandler(handler := logging.StreamHandler(sys.stdout))
    handler.setFormatter(logging.Formatter(f"\n{_WARNING}%(message)s"))
    place = f"file://{folder}/store"
    if device != "cpu":
        # Accelerate tells torch a process's rank only on a CPU.
        place += f"?rank={os.getenv('RANK')}&world_size={os.getenv('WORLD_SIZE')}"
    handlers = [
        InitProcessGroupKwargs("gloo" if device == "cpu" else "nccl", place, timedelta(hours=1)),
        DistributedDataParallelKwargs(find_unused_parameters=True, broadcast_buffers=False),
    ]
    accelerator = accelerator_for(torch.device(device), handlers)
    try:
        loop = Loop(Stepper(accelerator, objective, schedule, splits), shards, checkpoint)
        history = loop.run(lambda share: accelerator.print(f"\n{_PROGRESS}{share}", flush=True))
    except Exception as error:
        error.add_note(f"In a training process:\n{traceback.format_exc()}")
        # The first error is the cause of the others. The launcher ends the rest when one process fails.
        with (folder / "result").open("ab") as file:
            file.write(cloudpickle.dumps(error))
        raise
    if accelerator.is_main_process:
        (folder / "result").write_bytes(cloudpickle.dumps((history, loop.best)))
    accelerator.end_training()
    # Freeing the model can deadlock: torch holds the GIL while it joins a Gloo thread that is waiting for it.
    sys.stdout.flush()
    os._exit(0)


if __name__ == "__main__":
    _train_here(Path(sys.argv[1]))
