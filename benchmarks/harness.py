"""What the benchmarks share: a home of their own, and one cluster for all their flows."""

import os
import sys
import tempfile
import time
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from silversmith.tasks.reports import Table
from silversmith.tasks.terminal import show_table


@contextmanager
def platform(keep_home=False):
    """Import flows inside this, because Prefect reads its home once. SILVERSMITH_HOME keeps the models."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        if not keep_home:
            os.environ.setdefault("SILVERSMITH_HOME", scratch)
        os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
        from silversmith.flows.session import one_cluster

        with one_cluster():
            yield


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
    show_table(Table(title, columns, [[str(cell) for cell in row] for row in rows]))
