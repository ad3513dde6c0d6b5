"""nDCG@10 for each query, and the interval of a difference between two runs on the same queries."""

import numpy as np
from pytrec_eval import RelevanceEvaluator
from scipy.stats import bootstrap


def ndcgs(qrels, rankings):
    """Return each query's nDCG@10. `rankings` has a list of (id, score) for each query of `qrels`."""
    run = {query: dict(hits) for query, hits in zip(qrels, rankings, strict=True)}
    measured = RelevanceEvaluator(qrels, {"ndcg_cut.10"}).evaluate(run)
    return np.array([measured.get(query, {}).get("ndcg_cut_10", 0) for query in qrels])


def searched(index, judged, **options):
    """Return the nDCG@10 of each of a split's queries."""
    qrels = {query: judged.qrels[query] for query in judged.queries}
    return ndcgs(qrels, index.rank(judged.queries.values(), 10, **options))


def difference(ours, theirs):
    """Format the mean difference with its paired 95% bootstrap interval."""
    low, high = bootstrap([ours - theirs], np.mean, method="percentile", rng=0).confidence_interval
    return f"{np.mean(ours - theirs):+.3f} ({low:+.3f} to {high:+.3f})"
