"""Know processes by id and start time, so that an id that was reused is never taken for ours."""

import os
import select
import signal
import subprocess
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache

import psutil


def identity(pid: int) -> tuple[int, float]:
    return pid, psutil.Process(pid).create_time() - psutil.boot_time()


def running(known: Sequence[float]) -> psutil.Process | None:
    with suppress(psutil.Error):
        process = psutil.Process(int(known[0]))
        if abs(identity(process.pid)[1] - known[1]) < 1.5 and process.status() != psutil.STATUS_ZOMBIE:
            return process
    return None


def _alive(processes: Iterable[psutil.Process], seconds: float) -> list[psutil.Process]:
    def lives(process: psutil.Process) -> bool:
        with suppress(psutil.Error):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        return False

    left = list(processes)
    for _ in range(int(seconds * 10)):
        if not (left := list(filter(lives, left))):
            break
        psutil.wait_procs(left, 0.1)
    return left


def end(processes: Sequence[psutil.Process]) -> list[psutil.Process]:
    """End these and their descendants, and give any that outlive it. Prefect's worker ignores SIGTERM."""
    family = list(processes)
    for process in processes:
        with suppress(psutil.Error):
            family += process.children(recursive=True)
    for sent, whom, seconds in (
        (signal.SIGINT, processes, 8),
        (signal.SIGTERM, family, 3),
        (signal.SIGKILL, family, 5),
    ):
        for process in whom:
            with suppress(psutil.Error):
                process.send_signal(sent)
        _alive(whom, seconds)
    return _alive(family, 0.1)


@cache
def guard_embedded_server() -> subprocess.Popen[bytes]:
    """Prefect's embedded server would outlive this process if it were killed.

    A small watcher ends it then.
    """
    quiet = subprocess.DEVNULL
    return subprocess.Popen(
        [sys.executable, "-m", __name__], stdin=subprocess.PIPE, stdout=quiet, stderr=quiet
    )


def _guard(parent: psutil.Process) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    servers: set[psutil.Process] = set()
    while not select.select([sys.stdin], [], [], 5 if servers else 0.3)[0]:
        with suppress(psutil.Error):
            servers.update(
                child for child in parent.children() if "prefect.server" in " ".join(child.cmdline())
            )
    end(list(servers))


if __name__ == "__main__":
    _guard(psutil.Process(os.getppid()))
