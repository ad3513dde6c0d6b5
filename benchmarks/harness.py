"""What the benchmarks share: a temporary home, one cluster for all their flows, and timing helpers."""

import os
import sys
import tempfile
import time
from contextlib import contextmanager, nullcontext
from importlib import import_module
from pathlib import Path

from silversmith.tasks.common.reports import terminal
from silversmith.tasks.common.reports.report import Table


@contextmanager
def own_home(keep_home=False):
    """Use a temporary home, unless SILVERSMITH_HOME is set or `keep_home` asks for the user's own.

    Import the flows inside this block, because Prefect reads the location of its home only once.
    """
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        if not keep_home:
            os.environ.setdefault("SILVERSMITH_HOME", scratch)
        os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
        import_module("silversmith.flows")
        yield


@contextmanager
def platform(keep_home=False):
    """Provide a home and one shared Dask cluster for the flows in the `with` block."""
    with own_home(keep_home):
        from silversmith.flows.runtime.session import shared_cluster

        with shared_cluster():
            yield


def in_flow(root, client, work):
    """Call `work()` inside a flow whose steps run on this Dask client. Use it inside `own_home()`."""
    from prefect import flow

    from silversmith.infra.engine.runner import Runner

    @flow(persist_result=False)
    def benchmark():
        with Runner(root, lambda gpu: nullcontext(client)):
            return work()

    return benchmark()


def from_tests(name):
    """Import a helper module from `tests/`, such as its model-written samples."""
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    return import_module(name)


def timed(function, *arguments, **options):
    """Call a function, and return its result and the seconds that the call took."""
    started = time.perf_counter()
    result = function(*arguments, **options)
    return result, time.perf_counter() - started


def peak_megabytes(pid="self"):
    """Return the peak resident memory of a process, in MiB."""
    # `getrusage` would include the peak of the parent process.
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


def show(title, columns, rows):
    terminal.show(Table(title, columns, [[str(cell) for cell in row] for row in rows]))
