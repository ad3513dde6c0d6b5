"""The headline of a fact checker's training report."""

from silversmith.models.training.objective import History
from silversmith.tasks.factcheck.evaluate import conclusion
from silversmith.tasks.factcheck.evaluate.evaluation import Evaluation


def test_a_checkers_verdict_is_on_what_is_registered_and_knows_chance():
    def headline(*aucs):
        model, bigrams, new_words, start = ({"auc": auc} for auc in aucs)
        result = Evaluation(1000, 500, model, bigrams, new_words, start, {}, {}, [], {})
        return conclusion.of_training(History(), result, None).headline

    assert "the pretrained model is better than the new-words" in headline(0.6, 0.7, 0.65, 0.8)
    assert "the model is worse than chance" in headline(0.45, 0.3, 0.3, 0.3)
