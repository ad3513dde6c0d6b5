"""The semantic scores of keyphrases."""

import numpy as np
import pytest

from silversmith.tasks.retrieval.evaluate.keyphrase_quality import semantic_scores


def test_semantic_scores_by_hand():
    assert semantic_scores(np.eye(2), np.array([[0.6, 0.8]])) == pytest.approx((2 * 0.7 * 0.8 / 1.5, 0.8, 0))
