"""The regressions that predict silver labels."""

import numpy as np
import pytest

from silversmith.models.keyphrases.ranking.features import PhraseFeatures
from silversmith.models.keyphrases.ranking.silver_labels import LABELS, fit_silver_regressor


def test_only_the_likeness_is_predicted_from_a_phrases_usage():
    rng = np.random.default_rng(0)
    use, wording, vectors = rng.normal(size=3000), rng.normal(size=3000), rng.normal(size=(3000, 3, 2))
    phrases = PhraseFeatures({"letters": wording}, {"mentions": use}, vectors)
    labels = np.tile((use + 2 * wording + vectors[:, 1, 0] + 5)[:, None], len(LABELS))
    expected = fit_silver_regressor([phrases], [labels]).predict(phrases)
    assert expected["expected likeness"] == pytest.approx(labels[:, 0], abs=0.1)
    assert expected["expected recurrence"] == pytest.approx(labels[:, 0] - use, abs=0.3)
