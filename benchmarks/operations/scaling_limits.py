"""Measure the steps that do not scale out at two sizes, and extrapolate their cost to the size of S2ORC.

python -m benchmarks.operations.scaling_limits [shards] [vocabulary] [cap] [shuffle]

The rows are generated. Each size has a new process and a new cluster of two workers.
"""

import multiprocessing
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pyarrow as pa

from benchmarks.harness import in_flow, own_home, peak_megabytes, timed
from benchmarks.operations.idle_step import copy_rows, first_of_key
from benchmarks.retrieval.vocabulary import generated
from silversmith.infra.engine import steps
from silversmith.infra.engine.shards import Shards, write_shard
from silversmith.tasks.common.dataset.selection import select
from silversmith.tasks.retrieval.config import ConceptChoice
from silversmith.tasks.retrieval.frieren import joins
from silversmith.tasks.retrieval.vocabulary import concepts

S2ORC = 81_100_000
PAPERS_IN_A_SHARD = 2000


def stored(table, rows, folder):
    starts = range(0, len(table), rows)
    return Shards(tuple(write_shard(f"{folder}/in/{at}.parquet", table[at : at + rows]) for at in starts))


def shards(papers, folder):
    """Prepare a per-shard step, for which the flow's process holds a future and a receipt for each shard."""
    return partial(copy_rows, stored(pa.table({"n": np.arange(papers // PAPERS_IN_A_SHARD)}), 1, folder))


def vocabulary(papers, folder):
    """Prepare the choice of the vocabulary, for which one worker holds every phrase's postings."""
    starts, documents = generated(papers)
    postings = {
        "phrase": pa.array(np.arange(len(starts) - 1)).cast(pa.string()),
        "count": np.diff(starts),
        "documents": pa.LargeListArray.from_arrays(starts, documents.astype(np.int64)),
    }
    choice = ConceptChoice(vocabulary_size=30_000)
    return partial(concepts.choose_concepts, stored(pa.table(postings), 5000, folder), papers, choice)


def cap(papers, folder):
    """Prepare `--per-source`, in which one worker ranks a source's triplets, here one for each paper."""
    draws = np.random.default_rng(0).random(papers)
    triplets = stored(pa.table({"source": pa.repeat("title", papers), "draw": draws}), 5000, folder)
    return partial(select, triplets, ("source", "draw"), joins._lowest_draws, "over", (1_500_000,))


def shuffle(total, rows, folder):
    """Prepare a shuffle of `rows` rows, with as many partitions as a shuffle of `total` rows would have."""
    table = pa.table(
        {"key": pa.array(np.arange(rows)).cast(pa.string()), "text": pa.repeat("x" * 1000, rows)}
    )
    data = stored(table, PAPERS_IN_A_SHARD, folder)

    def work():
        with patch.object(steps, "PARTITION_ROWS", steps.PARTITION_ROWS * rows // total):
            first_of_key(data)

    return work


def _measure(prepare, size):
    with own_home(), tempfile.TemporaryDirectory() as scratch:
        from silversmith.infra.engine import cluster

        work = prepare(size, scratch)
        # Reset the process's peak memory, so that generating the rows does not count.
        Path("/proc/self/clear_refs").write_text("5")
        with cluster.connect(2) as client:
            _, seconds = in_flow(scratch, client, lambda: timed(work))
            worker = max(map(peak_megabytes, client.run(os.getpid).values()))
    return {"seconds": seconds, "MB in a worker": worker, "MB in the client": peak_megabytes()}


def extend(name, prepare, figure, sizes, total=S2ORC):
    """Print a figure as measured at the two sizes, and as extrapolated linearly to the size `total`."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        small, large = (figures[figure] for figures in pool.map(_measure, [prepare] * 2, sizes))
    whole = small + (large - small) * (total - sizes[0]) / (sizes[1] - sizes[0])
    pairs = zip((*sizes, total), (small, large, whole), strict=True)
    print(f"{name}, {figure}:", ", ".join(f"{value:.1f} at {size:,}" for size, value in pairs), flush=True)


if __name__ == "__main__":
    parts, papers = sys.argv[1:] or ["shards", "vocabulary", "cap", "shuffle"], (2_000_000, 10_000_000)
    if "shards" in parts:
        extend("shards", shards, "MB in the client", papers)
    if "vocabulary" in parts:
        extend("vocabulary", vocabulary, "MB in a worker", papers)
    if "cap" in parts:
        extend("cap", cap, "MB in a worker", papers)
    for total in (1_000_000, S2ORC) if "shuffle" in parts else ():
        extend("shuffle", partial(shuffle, total), "seconds", (100_000, 400_000), total)
