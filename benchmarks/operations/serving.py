"""`silversmith serve` beside the same work in Python, and under twenty minutes of load.

silversmith factcheck train ...; silversmith keyphrases train ...
python -m benchmarks.operations.serving DATA WORK [rates] [latency] [endurance]

WORK keeps an index of ACM-CR. The clients run in this process, on the same cores as the server.
"""

import argparse
import asyncio
import gzip
import json
import random
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager
from http.client import HTTPConnection
from itertools import islice
from pathlib import Path

import aiohttp
import numpy as np
import psutil

import silversmith
from benchmarks.harness import timed
from silversmith.infra.tracking import registry
from silversmith.infra.tracking.runs import connect
from silversmith.tasks.retrieval.evaluate.beir import read_split

CLIENTS, TURNS_MINUTES, MINUTES = 16, 5, 20
SILVERSMITH = [sys.executable, "-m", "silversmith"]


def lines_of(file):
    with gzip.open(file, "rt") as lines:
        yield from map(json.loads, lines)


def bodies(data):
    """Return the request bodies to send to each route."""
    acm = data / "retrieval" / "acm-cr"
    pairs = lines_of(data / "factcheck" / "factcc_test.jsonl.gz")
    return {
        "check": [{"text": row["text"], "claim": row["claim"]} for row in pairs],
        "extract": [
            {"text": row["text"]} for row in islice(lines_of(acm / "corpus.jsonl.gz"), 1500) if row["text"]
        ],
        "search": [{"text": text} for text in read_split(str(acm), "test").queries.values()],
    }


@contextmanager
def serving(*arguments):
    command = [*SILVERSMITH, "serve", *map(str, arguments), "--port", "0"]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server, server.stdout.readline().split()[1]
        finally:
            server.send_signal(signal.SIGINT)


async def send(url, requests):
    """Send the requests from concurrent clients, and count the replies by route, status and version.

    Each client sends its next request as soon as its previous request is answered.
    """
    outcomes = Counter()

    async def client(session):
        for route, body in requests:
            async with session.post(f"{url}/v1/{route}", json=body) as response:
                outcomes[route, response.status, (await response.json()).get("version")] += 1

    async with aiohttp.ClientSession() as session:
        await asyncio.gather(*(client(session) for _ in range(CLIENTS)))
    return outcomes


def repeated(turn):
    """Call `turn` once to warm up, and then yield its results for some minutes, to average out noise."""
    turn()
    until = time.monotonic() + 60 * TURNS_MINUTES
    while time.monotonic() < until:
        yield turn()


def in_turns(url, route, rows, in_python):
    """Yield pairs of the seconds that the same rows take in Python and through the server."""

    def turn():
        _, batch = timed(in_python, rows)
        outcomes, served = timed(asyncio.run, send(url, ((route, row) for row in rows)))
        assert {status for _, status, _ in outcomes} == {200}
        return batch, served

    return repeated(turn)


def rates(work, index):
    checker, extractor = map(silversmith.load, ("factcheck", "keyphrases"))
    opened = silversmith.open_index(index)
    in_python = {
        "check": checker.check_many,
        "extract": lambda rows: extractor.extract_many(row["text"] for row in rows),
        "search": lambda rows: [opened.search(row["text"]) for row in rows],
    }
    with serving("factcheck", "keyphrases", "--index", index) as (_, url):
        for route, rows in work.items():
            batch, served = np.array(list(in_turns(url, route, rows, in_python[route]))).T
            # The bootstrap resamples whole turns, because a turn's two times share the machine's speed at
            # that moment.
            drawn = np.random.default_rng(0).integers(len(batch), size=(2000, len(batch)))
            low, high = np.quantile(batch[drawn].sum(1) / served[drawn].sum(1), [0.025, 0.975])
            print(
                f"{route}, {len(batch)} turns of {len(rows)}: "
                f"{len(rows) / served.mean():.1f} a second served, {len(rows) / batch.mean():.1f} in Python: "
                f"{batch.sum() / served.sum():.0%} ({low:.0%} to {high:.0%})",
                flush=True,
            )


def latency(work, index):
    """Compare the latency of one search over HTTP and in Python.

    The order is random for each query, because the second call finds some of its data in the CPU's cache.
    """
    opened, rng = silversmith.open_index(index), random.Random(0)
    with serving("--index", index) as (_, url):
        connection = HTTPConnection(url.removeprefix("http://"))

        def post(text):
            connection.request("POST", "/v1/search", json.dumps({"text": text}).encode())
            return json.load(connection.getresponse())["hits"]

        def pair(text):
            seconds = {way: timed(way, text)[1] for way in rng.sample([post, opened.search], 2)}
            return seconds[post], seconds[opened.search]

        turns = list(repeated(lambda: [pair(body["text"]) for body in work["search"]]))
    served, direct = 1000 * np.array(turns).T
    each = np.median(served - direct, axis=0)
    print(
        f"search, the median of {served.size}: {np.median(served):.1f} ms over HTTP, "
        f"{np.median(direct):.1f} ms in Python, and a query takes {np.median(served - direct):.1f} ms longer "
        f"({each.min():.1f} to {each.max():.1f} over {len(turns)} turns)"
    )


def endurance(work, index):
    """Keep the server under load while a model gets a new champion twice and an index is updated twice."""
    client, source = connect(), registry.find_version("factcheck").source
    name, copy = (
        f"endurance-{int(time.time())}",
        shutil.copytree(index, index.with_name("updated"), dirs_exist_ok=True),
    )
    client.create_registered_model(name, {"pipeline": "factcheck"})
    for _ in range(3):
        client.create_model_version(name, source)
    client.set_registered_model_alias(name, "champion", "1")

    def varied(until):
        """Yield random requests, each with a made-up word in its text so that caches keep missing."""
        rng = random.Random(0)
        while time.monotonic() < until:
            body = rng.choice(work[route := rng.choice(list(work))])
            yield route, body | {"text": f"{body['text']} {''.join(rng.choices('aeiklnorst', k=9))}."}

    async def change(server):
        for minute in range(1, MINUTES + 1):
            await asyncio.sleep(60 - 5 * (minute == MINUTES))
            held, mapped = (memory := server.memory_info()).rss / 1e6, memory.shared / 1e6
            print(f"minute {minute}: {held - mapped:.0f} MB, and {mapped:.0f} MB of mapped files", flush=True)
            if minute in (2, 6):
                subprocess.Popen([*SILVERSMITH, "models", "promote", name, str(2 + minute // 6)])
            if minute in (3, 7):
                (new := copy.with_name("new.jsonl")).write_text(
                    json.dumps({"id": f"new {time.time()}", "text": "A paper."})
                )
                update = ["retrieval", "index", new, "--add", "--out", copy]
                subprocess.Popen([*SILVERSMITH, *update], stdout=subprocess.DEVNULL)

    async def both(server, url):
        return await asyncio.gather(send(url, varied(time.monotonic() + 60 * MINUTES)), change(server))

    with serving(name, "keyphrases", "--index", copy) as (server, url):
        outcomes, _ = asyncio.run(both(server, url))
    client.delete_registered_model(name)
    print(f"{outcomes.total():,} requests, by route, status and version:", dict(outcomes))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (rates, latency, endurance)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    arguments = parser.parse_args()
    if not (folder := arguments.work / "acm-cr").exists():
        corpus = arguments.data / "retrieval" / "acm-cr"
        subprocess.run(
            [*SILVERSMITH, "retrieval", "index", corpus, "--model", "fast", "--out", folder], check=True
        )
    for part in arguments.parts:
        parts[part](bodies(arguments.data), folder)
