"""Time greedy maximum coverage and the `vocab` flow.

python -m benchmarks.retrieval.vocabulary DATA [greedy] [vocab]
"""

import argparse
import heapq
import os
import tempfile
from pathlib import Path

import numpy as np
from scipy.sparse import csr_matrix

from benchmarks.harness import peak_megabytes, platform, timed
from silversmith.tasks.retrieval.vocabulary.max_coverage import greedy_max_coverage


def generated(documents):
    """Give each document five random phrases of skewed frequency, and return the phrases' postings."""
    rng, phrases = np.random.default_rng(0), documents // 20
    chosen = (phrases * rng.random(5 * documents, np.float32) ** 3).astype(np.int32)
    by_document = csr_matrix(
        (np.ones(len(chosen), bool), chosen, np.arange(0, len(chosen) + 1, 5)), (documents, phrases)
    )
    by_document.sum_duplicates()
    by_phrase = by_document.tocsc()
    return by_phrase.indptr.astype(np.int64), by_phrase.indices


def with_sets(sets, count):
    """Run the lazy greedy algorithm on Python sets, as a baseline, and return the picked phrases."""
    heap, covered, picks = sorted((-len(postings), at) for at, postings in enumerate(sets)), set(), []
    while len(picks) < count:
        negated_gain, phrase = heapq.heappop(heap)
        if (gain := len(sets[phrase] - covered)) == -negated_gain:
            covered |= sets[phrase]
            picks.append(phrase)
        else:
            heapq.heappush(heap, (-gain, phrase))
    return picks


def greedy_speed(data):
    """Print the greedy algorithm's time on generated documents, beside the baselines' times."""
    greedy_max_coverage(*generated(1000), 1000, 5)
    large = generated(10_000_000)
    _, seconds = timed(greedy_max_coverage, *large, 10_000_000, 30_000)
    print(
        f"10 million documents, 30,000 picks: {seconds:.1f} s, "
        f"{peak_megabytes() / 1000:.1f} GB with making them"
    )
    starts, documents = generated(1_000_000)
    ours, fast = timed(greedy_max_coverage, starts, documents, 1_000_000, 3000)
    theirs, slow = timed(
        with_sets, [set(postings.tolist()) for postings in np.split(documents, starts[1:-1])], 3000
    )
    print(
        f"1 million, 3,000 picks: {fast:.2f} s; sets {slow:.2f} s; same picks: {ours.tolist() == theirs}",
        flush=True,
    )
    beside_apricot()


def beside_apricot():
    """Compare with the apricot library on 100,000 documents. On a million, apricot takes over 17 GB."""
    from apricot import MaxCoverageSelection

    starts, documents = generated(100_000)
    matrix = csr_matrix((np.ones(len(documents)), documents, starts.astype(np.int32)))
    ours, fast = timed(greedy_max_coverage, starts, documents, 100_000, 300)
    _, compiling = timed(MaxCoverageSelection(1, optimizer="lazy").fit, matrix)
    theirs, slow = timed(MaxCoverageSelection(300, optimizer="lazy").fit, matrix)
    covered = [len(np.unique(matrix[picks].indices)) for picks in (ours, theirs.ranking)]
    print(
        f"100,000, 300 picks: {fast:.3f} s; apricot {slow:.1f} s, and {compiling:.1f} s for one pick; "
        f"they cover {covered[0]:,} and {covered[1]:,}",
        flush=True,
    )


def vocabulary(data):
    """Print the time and the metrics of `vocab` on ACM-CR."""
    from silversmith.flows.retrieval import VocabConfig, vocab

    with tempfile.TemporaryDirectory() as out:
        outcome, seconds = timed(vocab, VocabConfig(papers=[str(data / "retrieval" / "acm-cr")], out=out))
    print(f"vocab on acm-cr: {seconds:.0f} s; {outcome.metrics}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=["greedy", "vocab"])
    arguments = parser.parse_args()
    with platform(), tempfile.TemporaryDirectory() as storage:
        os.environ["SILVERSMITH_STORAGE"] = storage
        for part in arguments.parts:
            {"greedy": greedy_speed, "vocab": vocabulary}[part](arguments.data)
