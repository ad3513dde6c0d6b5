"""Measure the start-up cost of small flows, and the demo's time.

python -m benchmarks.operations.startup [flows] [demo] [--beside CHECKOUT]

CPU-seconds are the whole machine's, since a flow's server and workers are other processes.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import psutil

from benchmarks.harness import from_tests, show, timed

samples, trees = map(from_tests, ("samples", "trees"))
HERE = Path(__file__).parents[2]


def cost(words, checkout, home):
    """Run a command from a checkout, and return its wall-clock seconds and its CPU-seconds."""
    paths = os.pathsep.join(filter(None, [str(checkout.absolute()), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": paths, "SILVERSMITH_HOME": str(home)}
    command, before = [sys.executable, "-m", "silversmith", *map(str, words)], psutil.cpu_times()
    _, seconds = timed(
        subprocess.run, command, env=environment, cwd=home.parent, capture_output=True, check=True
    )
    after = psutil.cpu_times()
    return seconds, after.user + after.system - before.user - before.system


def small_commands(folder, turn):
    """Write tiny inputs, and return commands on them. Each turn has new inputs, to defeat the cache."""
    folder.mkdir()
    papers = samples.write_jsonl(folder / "corpus.jsonl", samples.articles(10 + turn))
    samples.write_jsonl(folder / "queries.jsonl", [{"_id": "q", "text": "bridge"}])
    (folder / "qrels").mkdir()
    (folder / "qrels/test.tsv").write_text(
        f"query-id\tcorpus-id\tscore\nq\t{samples.articles(1)[0]['id']}\t1\n"
    )
    (folder / "a.conllu").write_text(trees.conllu(map(trees.sentence, range(30 + turn))))
    return {
        "index": ["retrieval", "index", papers, "--model", "bm25", "--out", folder / "index"],
        "evaluate": ["retrieval", "evaluate", folder, "--model", "bm25"],
        "audit": ["treebank", "audit", folder / "a.conllu", "--profile", "quick", "--out", folder / "audit"],
    }


def flows(arguments, scratch):
    """Time each command in both checkouts in turn. The run that creates a new home gets its own row."""
    costs = {}
    for turn in range(4):
        for side, checkout in (("here", HERE), ("beside", arguments.beside)):
            commands = small_commands(scratch / f"{side}-{turn}", turn)
            for name, words in commands.items() if turn else [("first", commands["index"])]:
                costs.setdefault(name, {}).setdefault(side, []).append(cost(words, checkout, scratch / side))
    rows = []
    for name, sides in costs.items():
        here, beside = ([median(each) for each in zip(*runs, strict=True)] for runs in sides.values())
        rows.append(
            [
                name,
                *(
                    f"{ours:.1f} / {theirs:.1f} = {ours / theirs:.2f}"
                    for ours, theirs in zip(here, beside, strict=True)
                ),
            ]
        )
    show("This checkout / the other", ["Command", "Seconds", "CPU-seconds"], rows)


def demo(arguments, scratch):
    seconds, _ = cost(["demo"], HERE, scratch / "demo")
    print(f"demo, from an empty home: {seconds:.0f} s", flush=True)


if __name__ == "__main__":
    parts = {"flows": flows, "demo": demo}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--beside", type=Path, default=HERE)
    given = parser.parse_intermixed_args()
    with tempfile.TemporaryDirectory() as folder:
        for part in given.parts:
            parts[part](given, Path(folder))
