"""Building and searching large indexes beside bm25s, with whole commands as a user runs them.

python -m benchmarks.retrieval.scale DATA [build] [bm25] [shell] [encode] [million]
"""

import argparse
import gzip
import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path
from statistics import median

import bm25s
import psutil
import Stemmer

import silversmith
from benchmarks.harness import timed
from silversmith.models.retrieval.text.passages import document
from silversmith.tasks.retrieval.evaluate.beir import read_split

OPTIONS = {"stemmer": Stemmer.Stemmer("english"), "show_progress": False}
PEER_SEARCH = """
import sys, bm25s, Stemmer
index = bm25s.BM25.load(sys.argv[1], load_corpus=True, mmap=True)
print(index.retrieve(bm25s.tokenize(sys.argv[2], stemmer=Stemmer.Stemmer("english")), k=10))
"""


@cache
def papers():
    with gzip.open(ACM / "corpus.jsonl.gz", "rt") as lines:
        return list(map(json.loads, lines))


def texts():
    return [document(paper["title"], paper["text"]) for paper in papers()]


def queries():
    return list(read_split(str(ACM), "test").queries.values())


def peer_index(some, **options):
    (peer := bm25s.BM25(k1=1.5, b=0.75, **options)).index(
        bm25s.tokenize(some, **OPTIONS), show_progress=False
    )
    return peer


def index_command(*arguments):
    """Its seconds, those of its stages, and the peak of all its processes' memory in GB."""
    command = [sys.executable, "-m", "silversmith", "retrieval", "index", *map(str, arguments), "--json"]
    started, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile() as out, psutil.Popen(command, stdout=out) as process:
        while process.poll() is None:
            family = [process, *process.children(recursive=True)]
            peak = max(
                peak,
                sum(one.as_dict(["memory_info"])["memory_info"].rss for one in family if one.is_running()),
            )
            time.sleep(0.25)
        seconds, _ = time.perf_counter() - started, out.seek(0)
        return seconds, sum(stage["seconds"] for stage in json.load(out)["stages"]), peak / 1e9


def report(what, figures):
    print("{}: {:.1f} s, {:.1f} s summed over its stages, {:.1f} GB".format(what, *figures), flush=True)


@cache
def built(model):
    report(f"index --model {model}", index_command(ACM, "--model", model, "--out", SCRATCH / model))
    return SCRATCH / model


def build():
    print(f"bm25s, from texts in memory: {timed(peer_index, texts())[1]:.1f} s")
    # A home's first flow makes its databases and fetches the tagger.
    index_command(ACM.with_name("cranfield"), "--model", "fast", "--out", SCRATCH / "first")
    built("fast")


def lexical():
    """One thread and the top 10, from the queries' text."""
    asked, index, peer = (
        queries(),
        silversmith.open_index(built("fast")),
        peer_index(texts(), backend="numba"),
    )
    ways = {
        "ours": lambda: list(index.rank(asked, method="bm25")),
        "bm25s, numba": lambda: peer.retrieve(
            bm25s.tokenize(asked, **OPTIONS), n_threads=1, show_progress=False
        ),
    }
    for name, search in ways.items():
        print(
            f"{name}: {len(asked) / min(timed(search)[1] for _ in range(7)):,.0f} queries a second",
            flush=True,
        )


def cpu_seconds(command):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *map(str, command)], check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])


def shell():
    peer_index(texts()).save(SCRATCH / "bm25s", corpus=papers())
    ours = ["-m", "silversmith", "retrieval", "search", built("fast"), query := queries()[0]]
    ways = {
        "bm25s": ["-c", PEER_SEARCH, SCRATCH / "bm25s", query],
        "bm25": [*ours, "--method", "bm25"],
        "fast": ours,
    }
    for name, command in ways.items():
        print(f"{name}: {median(cpu_seconds(command) for _ in range(7)):.2f} CPU-seconds", flush=True)


def encoding():
    encoder, some = (
        silversmith.open_index(built("fast")).encoder,
        [text for text in texts() if len(text) > 800][:5000],
    )
    print(f"fast: {len(some) / timed(encoder.passage_vectors, some, 'int8')[1]:,.0f} abstracts a second")


def write_varied(file, first, count):
    """Each has one paper's title and half of its sentences, and half of another's."""
    rng = random.Random(first)
    with file.open("w") as stream:
        for number in range(first, first + count):
            one, other = rng.choices(papers(), k=2)
            halves = (
                rng.sample(each := paper["text"].split(". "), (len(each) + 1) // 2) for paper in (one, other)
            )
            row = {"id": number, "title": one["title"], "text": ". ".join([*next(halves), *next(halves)])}
            stream.write(json.dumps(row | {"year": rng.randrange(1990, 2026)}) + "\n")
    return file


def million():
    files, out = (
        [write_varied(SCRATCH / f"{at}.jsonl", at * 100_000, 100_000) for at in range(10)],
        SCRATCH / "million",
    )
    report("a million documents", index_command(*files, "--model", "fast", "--out", out))
    report(
        "adding 1,000",
        index_command(write_varied(SCRATCH / "more.jsonl", 10**6, 1000), "--add", "--out", out),
    )
    files += [SCRATCH / "more.jsonl", write_varied(SCRATCH / "last.jsonl", 10**6 + 1000, 1000)]
    report("1,000 more, among the whole corpus", index_command(*files, "--out", out))
    print(f"{sum(file.stat().st_size for file in out.rglob('*')) / 1e9:.1f} GB on disk")
    index, asked = silversmith.open_index(out), queries()
    for name, options in {
        "bm25": {"method": "bm25"},
        "fast": {},
        "fast, filtered": {"where": "year>=2020"},
    }.items():
        print(
            f"{name}: {1000 * median(timed(index.search, one, **options)[1] for one in asked):.0f} ms",
            flush=True,
        )


if __name__ == "__main__":
    parts = {"build": build, "bm25": lexical, "shell": shell, "encode": encoding, "million": million}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        ACM, SCRATCH = arguments.data / "retrieval" / "acm-cr", Path(scratch)
        os.environ.setdefault("SILVERSMITH_HOME", f"{scratch}/home")
        # A home's storage may hold finished stages, which would take no time.
        os.environ["SILVERSMITH_STORAGE"] = f"{scratch}/storage"
        for part in arguments.parts:
            parts[part]()
