"""Audit old treebank releases through the real command, and score them on the errors fixed since.

python benchmarks/treebank.py DATA [fr_gsd] [ko_ksl] [en_ewt] [scale] [--profile paper]

`scale` audits two million tokens: eight copies of en_ewt, each sentence made different by its last word.
"""

import argparse
import gzip
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from silversmith.tasks.common.reporting.terminal import show
from silversmith.tasks.treebank.evaluation import evaluate, evaluation_table


def audit(file, out, profile):
    """The command's seconds from a new home, and the peak memory of all its processes together, in GB."""
    command = [
        sys.executable,
        "-m",
        "silversmith",
        "treebank",
        "audit",
        file,
        "--out",
        out,
        "--profile",
        profile,
    ]
    with tempfile.TemporaryDirectory() as home:
        started, peak = time.perf_counter(), 0
        process = psutil.Popen(
            command, env=os.environ | {"SILVERSMITH_HOME": home}, stdout=subprocess.DEVNULL
        )
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(
                    peak, sum(one.memory_info().rss for one in [process, *process.children(recursive=True)])
                )
            time.sleep(0.3)
    if process.returncode:
        sys.exit(process.returncode)
    return time.perf_counter() - started, peak / 1e9


def enlarged(file, folder):
    text, last_word = gzip.decompress(file.read_bytes()).decode(), re.compile(r"^(\d+\t[^\t]+)(.*\n\n)", re.M)
    (folder / "large.conllu").write_text(
        "".join(last_word.sub(rf"\g<1>{'.' * copy}\2", text) for copy in range(8))
    )
    return folder / "large.conllu"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=["fr_gsd", "ko_ksl", "en_ewt", "scale"])
    parser.add_argument("--profile", default="standard")
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the audits")
    arguments = parser.parse_args()
    for part in arguments.parts:
        with tempfile.TemporaryDirectory() as scratch:
            folder = arguments.data / "treebanks" / ("en_ewt" if part == "scale" else part)
            file, out = next(folder.glob("old.conllu*")), (arguments.keep or Path(scratch)) / part
            seconds, peak = audit(
                enlarged(file, Path(scratch)) if part == "scale" else file, out, arguments.profile
            )
            print(f"\n{part}: {seconds:.0f} s, {peak:.1f} GB", flush=True)
            if part != "scale":
                show(evaluation_table(evaluate(str(out), str(folder / "corrections.tsv"))))
