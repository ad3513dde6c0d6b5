"""Measure what citations add to a search of the `ml` papers, and what they cost.

silversmith retrieval index DATA/papers/ml --out INDEX
python -m benchmarks.retrieval.citations DATA INDEX [dev] [test] [like] [weak] [concepts] [speed]
"""

import argparse
import statistics
from pathlib import Path
from unittest.mock import patch

import numpy as np

import silversmith
from benchmarks.harness import show, timed
from benchmarks.retrieval.paired import difference, ndcgs, searched
from silversmith.models.retrieval.search import fusion
from silversmith.tasks.retrieval.evaluate.beir import read_split


def split(data, name, collection="ml"):
    return read_split(str(data / "retrieval" / collection), name)


def without_citations(index):
    """Return the index that `--no-citations` gives, which has the same documents and the same model."""
    other = silversmith.open_index(index.folder)
    other.collection.citations = None
    return other


def quality(data, index, name):
    rows, plain = [], without_citations(index)
    for part in (name, f"{name}_unseen"):
        judged = split(data, part)
        ours, theirs = searched(index, judged), searched(plain, judged)
        means = (searched(index, judged, method="bm25").mean(), theirs.mean(), ours.mean())
        rows.append([part, len(ours), *(f"{mean:.3f}" for mean in means), difference(ours, theirs)])
    show("nDCG@10", ["Split", "Queries", "BM25", "No citations", "Citations", "Difference"], rows)
    print(index.collection.citations.weights)


def like(data, index):
    """Given one of the papers that a dev sentence cites, find the others."""
    groups = {query: list(papers) for query, papers in split(data, "dev").qrels.items() if len(papers) > 1}
    qrels, runs = {query: dict.fromkeys(papers[1:], 1) for query, papers in groups.items()}, {}
    for weight in (0, 0.25, 0.5, 1, 2):
        with patch.object(fusion, "CO_CITATION_WEIGHT", weight):
            found = ([(hit.id, hit.score) for hit in index.like(papers[0])] for papers in groups.values())
            runs[weight] = ndcgs(qrels, found)
    rows = [[weight, f"{run.mean():.3f}", difference(run, runs[0])] for weight, run in runs.items() if weight]
    show(
        f"--like, {len(qrels)} queries: {runs[0].mean():.3f} by the text",
        ["Weight", "nDCG@10", "Difference"],
        rows,
    )


def weak(data, index):
    """Count the queries, of this field and of medicine, for which a search says that nothing matches well."""
    for collection, name in (("ml", "dev"), ("scifact", "train"), ("nfcorpus", "dev")):
        queries = list(split(data, name, collection).queries.values())[:300]
        share = np.mean(
            [all(hit.is_weak for hit in index.search(query, operators=False)) for query in queries]
        )
        print(f"{collection}: nothing matches well for {share:.1%} of {len(queries)} queries")


def concepts(data, index):
    """Check the concepts on the hits' cards against the filter."""
    queries = list(split(data, "dev").queries.values())[:100]
    shown = [(hit.id, name) for query in queries for hit in index.search(query) for name in hit.concepts]
    masks = {name: index._concept_mask(name) for name in {name for _, name in shown}}
    passing = sum(masks[name][index.collection.number_of(paper)] for paper, name in shown)
    print(f"{passing} of {len(shown)} concepts pass their paper's filter")


def speed(data, index):
    """Time warm searches, with and without the citations in turn."""
    queries, pair = list(split(data, "dev").queries.values()), (index, without_citations(index))
    rounds = [[timed(each.search, query)[1] for each in pair] for query in queries][100:]
    ours, theirs = (1000 * statistics.median(times) for times in zip(*rounds, strict=True))
    print(f"A search takes {ours:.1f} ms, and {theirs:.1f} ms with no citations: {ours / theirs:.2f} times")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (like, weak, concepts, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("index")
    parser.add_argument("parts", nargs="*", default=["test", *parts])
    arguments = parser.parse_args()
    opened = silversmith.open_index(arguments.index)
    opened.folder = arguments.index
    for part in arguments.parts:
        parts[part](arguments.data, opened) if part in parts else quality(arguments.data, opened, part)
