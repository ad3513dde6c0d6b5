"""Time the building and searching of large indexes against bm25s, with whole commands as a user runs them.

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
from silversmith.models.retrieval.text.passages import with_title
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
    return [with_title(paper["title"], paper["text"]) for paper in papers()]


def queries():
    return list(read_split(str(ACM), "test").queries.values())


def peer_index(documents, **options):
    (peer := bm25s.BM25(k1=1.5, b=0.75, **options)).index(
        bm25s.tokenize(documents, **OPTIONS), show_progress=False
    )
    return peer


def index_command(*arguments):
    """Run `retrieval index`, and return its seconds, its stages' seconds, and its processes' peak GB."""
    command = [sys.executable, "-m", "silversmith", "retrieval", "index", *map(str, arguments), "--json"]
    started, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile() as out, psutil.Popen(command, stdout=out) as process:
        while process.poll() is None:
            family = [process, *process.children(recursive=True)]
            peak = max(
                peak,
                sum(
                    child.as_dict(["memory_info"])["memory_info"].rss
                    for child in family
                    if child.is_running()
                ),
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
    # The first flow in a home creates its databases and fetches the tagger, so that run is not the timed one.
    index_command(ACM.with_name("cranfield"), "--model", "fast", "--out", SCRATCH / "first")
    built("fast")


def lexical():
    """Compare BM25's throughput with that of bm25s: the top 10 from the queries' text, on one thread."""
    query_texts, index, peer = (
        queries(),
        silversmith.open_index(built("fast")),
        peer_index(texts(), backend="numba"),
    )
    ways = {
        "ours": lambda: list(index.rank(query_texts, method="bm25")),
        "bm25s, numba": lambda: peer.retrieve(
            bm25s.tokenize(query_texts, **OPTIONS), n_threads=1, show_progress=False
        ),
    }
    for name, search in ways.items():
        print(
            f"{name}: {len(query_texts) / min(timed(search)[1] for _ in range(7)):,.0f} queries a second",
            flush=True,
        )


def cpu_seconds(command):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *map(str, command)], check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])


def shell():
    """Compare the CPU time of one search from the shell, which includes Python's start-up."""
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
    encoder, documents = (
        silversmith.open_index(built("fast")).encoder,
        [text for text in texts() if len(text) > 800][:5000],
    )
    seconds = timed(encoder.passage_vectors, documents, "int8")[1]
    print(f"fast: {len(documents) / seconds:,.0f} abstracts a second")


def write_varied(file, first, count):
    """Write synthetic papers. Each has a real paper's title, half its sentences, and half of another's."""
    rng = random.Random(first)
    with file.open("w") as stream:
        for number in range(first, first + count):
            first_paper, second_paper = rng.choices(papers(), k=2)
            halves = (
                rng.sample(sentences := paper["text"].split(". "), (len(sentences) + 1) // 2)
                for paper in (first_paper, second_paper)
            )
            row = {
                "id": number,
                "title": first_paper["title"],
                "text": ". ".join([*next(halves), *next(halves)]),
            }
            stream.write(json.dumps(row | {"year": rng.randrange(1990, 2026)}) + "\n")
    return file


def million():
    """Time the building, updating and searching of an index of a million documents."""
    files, out = (
        [write_varied(SCRATCH / f"{part}.jsonl", part * 100_000, 100_000) for part in range(10)],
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
    index, query_texts = silversmith.open_index(out), queries()
    for name, options in {
        "bm25": {"method": "bm25"},
        "fast": {},
        "fast, filtered": {"where": "year>=2020"},
    }.items():
        seconds = median(timed(index.search, query, **options)[1] for query in query_texts)
        print(f"{name}: {1000 * seconds:.0f} ms", flush=True)


if __name__ == "__main__":
    parts = {"build": build, "bm25": lexical, "shell": shell, "encode": encoding, "million": million}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        ACM, SCRATCH = arguments.data / "retrieval" / "acm-cr", Path(scratch)
        os.environ.setdefault("SILVERSMITH_HOME", f"{scratch}/home")
        # An empty storage keeps cached stages from making the runs look faster than they are.
        os.environ["SILVERSMITH_STORAGE"] = f"{scratch}/storage"
        for part in arguments.parts:
            parts[part]()
