"""What the benchmarks share: a home of their own, and one cluster for all their flows."""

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
    """Import flows inside this, because Prefect reads its home once. SILVERSMITH_HOME keeps the models."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        if not keep_home:
            os.environ.setdefault("SILVERSMITH_HOME", scratch)
        os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
        import_module("silversmith.flows")
        yield


@contextmanager
def platform(keep_home=False):
    with own_home(keep_home):
        from silversmith.flows.runtime.session import one_cluster

        with one_cluster():
            yield


def in_flow(root, client, work):
    """What `work()` gives when its steps run on this cluster. Call it inside `own_home()`."""
    from prefect import flow

    from silversmith.infra.engine.runner import Runner

    @flow(persist_result=False)
    def benchmark():
        with Runner(root, lambda gpu: nullcontext(client)):
            return work()

    return benchmark()


def from_tests(name):
    """One of the tests' modules of model-written samples."""
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    return import_module(name)


def timed(function, *arguments, **options):
    started = time.perf_counter()
    result = function(*arguments, **options)
    return result, time.perf_counter() - started


def peak_megabytes(pid="self"):
    # getrusage would count the peak of the process that started this one.
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024


def show(title, columns, rows):
    terminal.show(Table(title, columns, [[str(cell) for cell in row] for row in rows]))
