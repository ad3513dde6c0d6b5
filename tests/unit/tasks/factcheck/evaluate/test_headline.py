"""The headline of a fact checker's training report."""

import pytest

from silversmith.models.training.objective import History
from silversmith.tasks.factcheck.evaluate import conclusion
from silversmith.tasks.factcheck.evaluate.evaluation import Evaluation


def concluded(*aucs, best_step=100):
    model, bigrams, new_words, start = ({"auc": auc} for auc in aucs)
    result = Evaluation(1000, 500, model, bigrams, new_words, start, {}, {}, [], {})
    return conclusion.of_training(History(losses=[1.0] * 100, best_step=best_step), result, None)


def test_a_checkers_verdict_is_on_what_is_registered_and_knows_chance():
    assert "the pretrained model is better than the new-words" in concluded(0.6, 0.7, 0.65, 0.8).headline
    assert "the model is worse than chance" in concluded(0.45, 0.3, 0.3, 0.3).headline


@pytest.mark.parametrize(
    ("auc", "best_step", "is_lost"), [(0.9, 100, False), (0.6, 100, True), (0.8, 0, True)]
)
def test_a_lost_training_is_an_alarm_although_the_baselines_are_beaten(auc, best_step, is_lost):
    summary = concluded(auc, 0.55, 0.55, 0.8, best_step=best_step)
    assert summary.headline.startswith("Training made the model worse") == is_lost
    assert summary.tone == ("bad" if is_lost else "good")
