"""The summary at the top of a report."""

import re
from types import SimpleNamespace

import pytest

from silversmith.models.training.objective import History
from silversmith.tasks.common.reports.conclusions import (
    BaselineComparison,
    Conclusion,
    shell_command,
    training_warnings,
)
from silversmith.tasks.common.reports.report import Report
from silversmith.tasks.keyphrases.evaluate import report as keyphrases_report
from silversmith.tasks.retrieval.evaluate import report as retrieval_report
from silversmith.tasks.treebank.evaluate import report as treebank_report


def test_the_verdict_puts_the_bad_news_first_and_a_lead_on_few_examples_is_in_doubt():
    others = {"a": 0.5, "b": 0.699, "c": 0.8, "d": 0.6}
    many, few = (Conclusion([BaselineComparison("F1", count, "texts", 0.7, others)]) for count in (1000, 12))
    assert many.headline == "By F1, the model is worse than c; about level with b; better than a and d."
    assert few.headline == (
        "By F1, the model is perhaps worse than c; about level with b; perhaps better than d; better than a."
    )
    assert many.facts[0].startswith("On 1,000 texts, F1 is 70.0% for the model, against 50.0% for a, 69.9%")
    assert (
        BaselineComparison("F1", 1, "texts", 1.0, others)
        .figures()
        .startswith("On texts, only one in all, F1")
    )
    assert (many.all_warnings, few.all_warnings) == ([], ["Too few texts to measure well: 12."])
    assert "perhaps better" in BaselineComparison("F1", 3, "texts", 1.0, {"a": 0.9}).verdict()
    assert (many.tone, Conclusion([BaselineComparison("F1", 99, "", 0.7, {"a": 0.5})]).tone) == (
        "bad",
        "good",
    )


@pytest.mark.parametrize(
    ("steps", "best", "said"),
    [(1, 1, "at 1 step."), (500, 0, "check the data"), (8, 0, "check the data"), (500, 250, "")],
)
def test_a_training_that_cannot_have_mattered_is_warned_of(steps, best, said):
    warnings = training_warnings(History(losses=[1.0] * steps, best_step=best))
    assert [said in warning for warning in warnings] == [True] * bool(said)


def test_a_users_text_stays_text_in_the_page_in_markdown_and_in_a_command():
    command = shell_command("search", "my index; rm", "https://me:secret@host/a")
    conclusion = Conclusion(lines=["<b>*a*</b> [x](y)"], commands=[("Next", command)])
    assert command == "silversmith search 'my index; rm' https://host/a"
    assert conclusion.markdown() == r"\<b\>\*a\*\</b\> \[x\](y)" + f"\n\nNext:\n\n    {command}"
    assert "<b>" not in Report("A", conclusion=conclusion).html()


@pytest.mark.parametrize(("agreement", "flagged", "tone"), [(0.37, 0.7, "bad"), (0.95, 0.08, "good")])
def test_an_audit_that_beats_its_baseline_is_still_called_bad_if_it_flags_most_words(
    agreement, flagged, tone
):
    metrics = {"words": 9000, "label_accuracy": agreement, "flag_rate": flagged, "candidates": 900}
    summary = SimpleNamespace(metrics=metrics, labels=[("det", 1000)], folds=[1])
    conclusion = treebank_report._conclusion(summary, "out", "")
    assert (conclusion.tone, "too badly" in conclusion.headline) == (tone, tone == "bad")


def test_a_discarded_training_of_a_search_model_is_the_headline():
    history = History(losses=[1.0] * 8, validation={0: 0.8, 8: 0.6})
    mrrs = SimpleNamespace(triplets=500, together=0.9, bm25=0.7)
    conclusion = retrieval_report._conclusion(history, Conclusion(), mrrs)
    assert (conclusion.tone, "made the model worse" in conclusion.headline) == ("bad", True)
    assert "raise --epochs" not in conclusion.plain()
    assert re.findall(r"\d\.\d+", conclusion.plain()) == ["0.900", "0.700"]


@pytest.mark.parametrize(("ranker", "is_alarmed"), [(None, True), ("learned", False)])
def test_a_discarded_topic_classifier_is_the_headline_unless_a_ranker_chooses_the_phrases(ranker, is_alarmed):
    history = History(losses=[1.0] * 80, validation={0: 0.8, 80: 0.6})
    trained = SimpleNamespace(history=history, held_out=500, trivial_f1=0.1)
    assert ("was discarded" in keyphrases_report._conclusion(trained, ranker, {}).headline) == is_alarmed
