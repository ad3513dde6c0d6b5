"""nDCG and recall, beside trec_eval's."""

import platform
import random

import pytest

from silversmith.tasks.retrieval.evaluate.metrics import query_metrics


@pytest.mark.skipif(platform.machine() == "aarch64", reason="pytrec_eval has no build for ARM Linux")
@pytest.mark.parametrize("hits", [1, 5, 40, 1500])
def test_the_metrics_are_trec_evals_with_ties_and_grades(hits):
    from pytrec_eval import RelevanceEvaluator

    rng, documents = random.Random(hits), [f"{start}{number}" for start in "dDé" for number in range(hits)]
    for _ in range(50):
        scores = {name: rng.randrange(9) / 7 + rng.random() * 1e-10 for name in rng.sample(documents, hits)}
        grades = {
            name: rng.randint(0, 3) for name in rng.sample(documents, rng.randint(1, min(3 * hits, 60)))
        }
        theirs = RelevanceEvaluator({"q": grades}, {"ndcg_cut.10", "recall.100,1000"}).evaluate({"q": scores})
        expected = [theirs["q"][name] for name in ("ndcg_cut_10", "recall_100", "recall_1000")]
        assert list(query_metrics(scores, grades).values()) == pytest.approx(expected)


def test_only_grades_above_zero_count_and_their_scale_does_not():
    scores = {"a": 3.0, "b": 2.0, "c": 1.0}
    assert query_metrics(scores, {"a": -1, "b": 0.1, "c": 0.2}) == pytest.approx(
        query_metrics(scores, {"b": 1, "c": 2})
    )
    assert {*query_metrics({}, {"a": 1}).values(), *query_metrics(scores, {"a": 0}).values()} == {0}
