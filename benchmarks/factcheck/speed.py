"""Time `check` beside one 512-token BERT-base pass for each claim, and time `--help`.

python -m benchmarks.factcheck.speed DATA [--model factcheck]
"""

import argparse
import statistics
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import torch
from transformers import AutoModel

import silversmith
from silversmith.models.factcheck.evidence.source_index import index_passages
from silversmith.models.nn.pretrained import pretrained
from silversmith.tasks.factcheck.data.pairs import read_labelled


def seconds(work, repeats=1):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def check_rate(checker, rows):
    index_passages.cache_clear()
    return len(rows) / seconds(lambda: checker.check_many((row["text"], row["claim"]) for row in rows))


@torch.inference_mode()
def bert_rate(bert):
    tokens = torch.randint(1000, 20000, (1, 512))
    return 1 / seconds(lambda: bert(tokens), repeats=9)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="factcheck")
    arguments = parser.parse_args()

    rows = read_labelled(str(arguments.data / "factcheck" / "factcc_test.jsonl.gz")).rows
    checker = silversmith.load(arguments.model, device="cpu")
    bert = pretrained(AutoModel, "google-bert/bert-base-uncased")
    for name, int8 in (("int8", True), ("float32", False)):
        # The machine's speed varies, so the two models are timed in turn, and the median round is shown.
        rounds = [(check_rate(replace(checker, int8=int8), rows), bert_rate(bert)) for _ in range(3)]
        ours, theirs = sorted(rounds, key=lambda rates: rates[0] / rates[1])[1]
        print(f"{name}: {ours:.1f} claims/s; BERT-base: {theirs:.2f} passes/s; {ours / theirs:.1f} times")

    command = [Path(sys.executable).with_name("silversmith"), "--help"]
    startup = seconds(lambda: subprocess.run(command, capture_output=True, check=True), repeats=11)
    print(f"--help: {startup:.2f} s")
