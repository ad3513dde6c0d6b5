"""`check`, `index` and `serve` on idle cores, and beside a process that keeps one core busy.

python -m benchmarks.operations.contention DATA [check] [index] [serve] [--model factcheck]
    [--beside CHECKOUT]

With --beside, another checkout takes turns with this one on the idle cores.
"""

import argparse
import gzip
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, nullcontext
from itertools import islice
from pathlib import Path

import httpx

from benchmarks.harness import show

HERE, TURNS = Path(__file__).parents[2], 3
SILVERSMITH = [sys.executable, "-m", "silversmith"]
# Unset these variables, so that the benchmark measures Silversmith's own choice of threads.
THREAD_SETTINGS = ("OMP_", "GOMP_", "MKL_", "KMP_")


def environment(checkout, **more):
    own = {name: value for name, value in os.environ.items() if not name.startswith(THREAD_SETTINGS)}
    return own | {"PYTHONPATH": str(checkout), **more}


def first_rows(file, count):
    with gzip.open(file, "rt") as lines:
        return list(islice(lines, count))


@contextmanager
def busy_core():
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as spinning:
        try:
            yield
        finally:
            spinning.kill()


def command_seconds(words, checkout, scratch, **more):
    started = time.perf_counter()
    command = [*SILVERSMITH, *map(str, words)]
    subprocess.run(command, cwd=scratch, env=environment(checkout, **more), check=True, capture_output=True)
    return time.perf_counter() - started


def check(arguments, checkout, scratch):
    """Time the whole `check` command on FactCC's 503 test claims."""
    file = arguments.data.absolute() / "factcheck" / "factcc_test.jsonl.gz"
    words = ["factcheck", "check", file, "--model", arguments.model, "--out", "verdicts.jsonl"]
    return command_seconds(words, checkout, scratch)


def index(arguments, checkout, scratch):
    """Time the whole `index` command on 500 of SciFact's papers, with an empty cache."""
    papers = first_rows(arguments.data / "retrieval" / "scifact" / "corpus.jsonl.gz", 500)
    (scratch / "papers.jsonl").write_text("".join(papers))
    words = ["retrieval", "index", "papers.jsonl", "--out", "index", "--model", "best"]
    return command_seconds(words, checkout, scratch, SILVERSMITH_STORAGE=str(scratch / "storage"))


def serve(arguments, checkout, scratch):
    """Time 300 claims that one client sends to the server, one at a time."""
    rows = map(json.loads, first_rows(arguments.data / "factcheck" / "factcc_test.jsonl.gz", 300))
    command = [*SILVERSMITH, "serve", arguments.model, "--port", "0"]
    with subprocess.Popen(
        command, cwd=scratch, env=environment(checkout), stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            with httpx.Client(base_url=server.stdout.readline().split()[1], timeout=600) as client:
                started = time.perf_counter()
                for row in rows:
                    client.post("/v1/check", json=row).raise_for_status()
                return time.perf_counter() - started
        finally:
            server.terminate()


def medians(work, arguments):
    """Return the median seconds of `work` on idle cores, beside a busy process, and in any other checkout."""
    ways = [
        (HERE, nullcontext),
        (HERE, busy_core),
        *([(arguments.beside, nullcontext)] if arguments.beside else []),
    ]
    seconds = [[] for _ in ways]
    for _ in range(TURNS):
        for times, (checkout, load) in zip(seconds, ways, strict=True):
            with tempfile.TemporaryDirectory() as scratch, load():
                times.append(work(arguments, checkout.absolute(), Path(scratch)))
    print(work.__name__, [[round(time, 1) for time in times] for times in seconds], file=sys.stderr)
    return list(map(statistics.median, seconds))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (check, index, serve)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--model", default="factcheck")
    parser.add_argument("--beside", type=Path)
    given = parser.parse_intermixed_args()
    table = []
    for name in given.parts:
        idle, busy, *other = medians(parts[name], given)
        beside = f"{other[0]:.1f}" if other else "–"
        table.append([name, f"{idle:.1f}", f"{busy:.1f}", f"{busy / idle:.2f}", beside])
    show("Seconds", ["Work", "Idle", "One core taken", "Ratio", "The other checkout, idle"], table)
