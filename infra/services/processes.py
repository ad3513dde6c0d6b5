"""Find and stop the processes that Silversmith started.

A process is identified by its id and its start time, because the system may reuse an id.
"""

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
    """Return a process's id and its start time in seconds since boot."""
    return pid, psutil.Process(pid).create_time() - psutil.boot_time()


def running(known: Sequence[float]) -> psutil.Process | None:
    """Return the process with this `(pid, start time)`, or None if that process has ended."""
    with suppress(psutil.Error):
        process = psutil.Process(int(known[0]))
        if abs(identity(process.pid)[1] - known[1]) < 1.5 and process.status() != psutil.STATUS_ZOMBIE:
            return process
    return None


def with_variable(name: str, value: str) -> list[psutil.Process]:
    """Return the other processes that have an environment variable, which outlasts their parent's death."""
    return [
        process
        for process in psutil.process_iter(["environ"])
        if (process.info["environ"] or {}).get(name) == value and process.pid != os.getpid()
    ]


def _alive(processes: Iterable[psutil.Process], seconds: float) -> list[psutil.Process]:
    """Wait up to `seconds` for the processes to end, and return those that are still alive."""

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
    """Stop the processes and their descendants, and return any that survive.

    The signals escalate from SIGINT to SIGTERM to SIGKILL. SIGINT is needed because Prefect's worker ignores
    SIGTERM.
    """
    family = list(processes)
    for process in processes:
        with suppress(psutil.Error):
            family += process.children(recursive=True)
    for signal_number, targets, seconds in (
        (signal.SIGINT, processes, 8),
        (signal.SIGTERM, family, 3),
        (signal.SIGKILL, family, 5),
    ):
        for process in targets:
            with suppress(psutil.Error):
                process.send_signal(signal_number)
        _alive(targets, seconds)
    return _alive(family, 0.1)


@cache
def guard_embedded_server() -> subprocess.Popen[bytes]:
    """Start a watchdog process that stops Prefect's temporary server when this process ends.

    Without the watchdog, that server would keep running if this process were killed.
    """
    quiet = subprocess.DEVNULL
    return subprocess.Popen(
        [sys.executable, "-m", __name__], stdin=subprocess.PIPE, stdout=quiet, stderr=quiet
    )


def _guard(parent: psutil.Process) -> None:
    """Run as a watchdog: wait for the `parent` process to end, then stop the Prefect servers it started.

    The watchdog's stdin is a pipe from the parent. That pipe closes when the parent ends, even if it is
    killed.
    """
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
