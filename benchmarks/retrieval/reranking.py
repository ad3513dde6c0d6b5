"""Measure whether a cross-encoder over the default search's top hits would rank them better.

python -m benchmarks.retrieval.reranking DATA

The queries are SciFact's train and NFCorpus's dev queries. The two scores of a query's hits are standardised,
and then mixed.
"""

from dataclasses import replace
from itertools import islice

import numpy as np
from scipy.stats import zscore
from sentence_transformers import CrossEncoder

from benchmarks.harness import show, timed
from benchmarks.retrieval.command import index_folder, parser_for
from benchmarks.retrieval.constants import TUNING
from benchmarks.retrieval.paired import difference, ndcgs
from benchmarks.retrieval.parts import indexed
from silversmith.models.retrieval.text.passages import with_title
from silversmith.tasks.retrieval.evaluate.beir import read_split

CROSS_ENCODER, QUERIES, DEPTH = "cross-encoder/ms-marco-MiniLM-L6-v2", 300, 20


def rescored(index, model, query, hits):
    """Return the hits' ids, the search's standardised scores, and those of the cross-encoder."""
    ids, scores = zip(*hits, strict=True)
    rows = (index.collection.row(index.collection.number_of(paper)) for paper in ids)
    logits = model.predict([(query, with_title(row["title"], row["text"])) for row in rows], batch_size=4)
    return ids, np.nan_to_num(zscore(scores)), np.nan_to_num(zscore(logits))


def compare(index, judged):
    judged = replace(judged, queries=dict(islice(judged.queries.items(), QUERIES)))
    queries, model = list(judged.queries.values()), CrossEncoder(CROSS_ENCODER, max_length=384, device="cpu")
    rankings = list(index.rank(queries, DEPTH))
    scored, seconds = timed(
        lambda: [rescored(index, model, *pair) for pair in zip(queries, rankings, strict=True)]
    )

    def measured(share):
        mixed = (
            zip(ids, (share * theirs + (1 - share) * ours).tolist(), strict=True)
            for ids, ours, theirs in scored
        )
        return ndcgs({query: judged.qrels[query] for query in judged.queries}, mixed)

    runs = {share: measured(share) for share in (0, 0.15, 0.3, 0.5, 1)}
    show(
        f"{len(queries)} queries, reranked in {seconds / len(queries):.1f} s each",
        ["The cross-encoder's share", "nDCG@10", "Difference"],
        [
            [f"{share:g}", f"{run.mean():.3f}", difference(run, runs[0]) if share else ""]
            for share, run in runs.items()
        ],
    )


if __name__ == "__main__":
    arguments = parser_for(__doc__).parse_args()
    with index_folder(arguments) as scratch:
        for name, split in TUNING.items():
            folder = arguments.data / "retrieval" / name
            compare(indexed(folder, "best", scratch / f"{name}-best"), read_split(str(folder), split))
