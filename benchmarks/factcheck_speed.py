"""Time `check` beside one 512-piece BERT-base pass for each claim, and time `--help`.

python benchmarks/factcheck_speed.py DATA [--model factcheck]
"""

import argparse
import statistics
import subprocess
import sys
import time
from pathlib import Path

import torch
from transformers import AutoModel

import silversmith
from silversmith.models.runtime import pretrained
from silversmith.tasks.factcheck.pairs import read_labelled


def seconds(work, repeats=1):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="factcheck")
    arguments = parser.parse_args()

    rows = read_labelled(str(arguments.data / "factcheck" / "factcc_test.jsonl.gz")).rows
    checker = silversmith.load(arguments.model, device="cpu")
    ours = len(rows) / seconds(lambda: checker.check_many((row["text"], row["claim"]) for row in rows))
    bert = pretrained(AutoModel, "google-bert/bert-base-uncased")
    pieces = torch.randint(1000, 20000, (1, 512))
    with torch.inference_mode():
        theirs = 1 / seconds(lambda: bert(pieces), repeats=15)
    print(f"check: {ours:.1f} claims/s; BERT-base: {theirs:.2f} passes/s; {ours / theirs:.1f} times as fast")

    command = [Path(sys.executable).with_name("silversmith"), "--help"]
    startup = seconds(lambda: subprocess.run(command, capture_output=True, check=True), repeats=11)
    print(f"--help: {startup:.2f} s")
