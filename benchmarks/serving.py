"""`silversmith serve` beside the same work in Python, and under ten minutes of load.

silversmith factcheck train ...; silversmith keyphrases train ...
python benchmarks/serving.py DATA WORK [rates] [latency] [endurance]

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
from statistics import median

import aiohttp
import psutil

import silversmith
from harness import timed
from silversmith.infra.tracking import registry
from silversmith.infra.tracking.runs import connect
from silversmith.tasks.retrieval.benchmarks import read_split

CLIENTS, MINUTES = 16, 10
SILVERSMITH = [sys.executable, "-m", "silversmith"]


def lines_of(file):
    with gzip.open(file, "rt") as lines:
        yield from map(json.loads, lines)


def bodies(data):
    """For each route, the requests to send."""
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
    """Each client sends a request as soon as its last is answered. Counts the statuses and versions."""
    outcomes = Counter()

    async def client(session):
        for route, body in requests:
            async with session.post(f"{url}/v1/{route}", json=body) as response:
                outcomes[route, response.status, (await response.json()).get("version")] += 1

    async with aiohttp.ClientSession() as session:
        await asyncio.gather(*(client(session) for _ in range(CLIENTS)))
    return outcomes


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
            rounds = []
            # The first round warms both up. The machine's speed wanders, so the two are timed in turn.
            for _ in range(6):
                _, batch = timed(in_python[route], rows)
                outcomes, served = timed(asyncio.run, send(url, ((route, row) for row in rows)))
                assert {status for _, status, _ in outcomes} == {200}
                rounds.append((batch / served, len(rows) / served, len(rows) / batch))
            share, served, batch = sorted(rounds[1:])[2]
            print(f"{route}: {served:.1f} a second served, {batch:.1f} in Python: {share:.0%}", flush=True)


def latency(work, index):
    opened = silversmith.open_index(index)
    with serving("--index", index) as (_, url):
        connection = HTTPConnection(url.removeprefix("http://"))

        def post(body):
            connection.request("POST", "/v1/search", json.dumps(body).encode())
            return json.load(connection.getresponse())["hits"]

        for _ in range(2):
            times = [(timed(post, body)[1], timed(opened.search, body["text"])[1]) for body in work["search"]]
    served, direct = (1000 * median(each) for each in zip(*times, strict=True))
    print(f"search, the median of {len(times)}: {served:.1f} ms over HTTP, {direct:.1f} ms in Python")


def endurance(work, index):
    """A model of its own gets a new champion twice, and a copy of the index is updated twice."""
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
        """A made-up word in each text, so that no cache holds them all."""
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
