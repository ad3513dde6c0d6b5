"""What the benchmarks share: a home of their own, and one cluster for all their flows."""

import os
import tempfile
import time
from contextlib import contextmanager

from silversmith.tasks.reports import Table
from silversmith.tasks.terminal import show_table


@contextmanager
def platform():
    """Import flows inside this, because Prefect reads its home once. SILVERSMITH_HOME keeps the models."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        os.environ.setdefault("SILVERSMITH_HOME", scratch)
        os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
        from silversmith.flows.session import one_cluster

        with one_cluster():
            yield


def timed(function, *arguments, **options):
    started = time.perf_counter()
    result = function(*arguments, **options)
    return result, time.perf_counter() - started


def show(title, columns, rows):
    show_table(Table(title, columns, [[str(cell) for cell in row] for row in rows]))
