"""What a report opens with, and the parameters that override a flow's config."""

import pytest

from silversmith import SilversmithError
from silversmith.flows.factcheck import TrainConfig, train
from silversmith.flows.runtime.overrides import overridden
from silversmith.infra.terminal import counted
from silversmith.models.training.objective import History
from silversmith.tasks.common.predict import phrases_report, phrases_summary
from silversmith.tasks.common.reports.conclusions import (
    Conclusion,
    Standing,
    shell_command,
    training_warnings,
)
from silversmith.tasks.common.reports.report import Curve, Report
from silversmith.tasks.factcheck.evaluate import conclusion as concluding
from silversmith.tasks.factcheck.evaluate.evaluation import Evaluation


def test_one_of_a_thing_is_singular():
    phrases = phrases_report([{"keyphrases": ["tide", "moon"], "blank": False}])
    assert phrases_summary(phrases, "out.jsonl")[1] == "2 keyphrases of 1 document: out.jsonl"
    assert [counted(n, "query", "queries") for n in (0, 1, 1200)] == ["0 queries", "1 query", "1,200 queries"]


def test_the_verdict_puts_the_bad_news_first_and_a_lead_on_few_examples_is_in_doubt():
    others = {"a": 0.5, "b": 0.699, "c": 0.8, "d": 0.6}
    many, few = (Conclusion([Standing("F1", count, "texts", 0.7, others)]) for count in (1000, 12))
    assert many.headline == "By F1, the model is worse than c; about level with b; better than a and d."
    assert few.headline == (
        "By F1, the model is perhaps worse than c; about level with b; perhaps better than d; better than a."
    )
    assert many.facts[0].startswith("On 1,000 texts, F1 is 70.0% for the model, against 50.0% for a, 69.9%")
    assert Standing("F1", 1, "texts", 1.0, others).figures().startswith("On texts, only one in all, F1")
    assert (many.all_warnings, few.all_warnings) == ([], ["Too few texts to measure well: 12."])
    assert "perhaps better" in Standing("F1", 3, "texts", 1.0, {"a": 0.9}).verdict()
    assert (many.tone, Conclusion([Standing("F1", 99, "", 0.7, {"a": 0.5})]).tone) == ("bad", "good")


def test_a_checkers_verdict_is_on_what_is_registered_and_knows_chance():
    def headline(*aucs):
        model, bigrams, new_words, start = ({"auc": auc} for auc in aucs)
        result = Evaluation(1000, 500, model, bigrams, new_words, start, {}, {}, [], {})
        return concluding.of_training(History(), result, None).headline

    assert "the untrained start is better than the new-words" in headline(0.6, 0.7, 0.65, 0.8)
    assert "the model is worse than chance" in headline(0.45, 0.3, 0.3, 0.3)


@pytest.mark.parametrize(
    ("steps", "best", "said"), [(1, 1, "at 1 step."), (500, 0, "No step"), (500, 250, "")]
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


def test_one_point_makes_no_chart():
    one, two = Curve("One", {"a": [(1, 0.5)], "b": [(1, 0.6)]}), Curve("Two", [(0, 0.1), (1, 0.5)])
    assert "Charts" not in Report("A", curves=[one]).html()
    assert Report("A", curves=[one, two]).html().count("<svg") == 1


def test_an_override_keeps_what_was_given_and_works_the_defaults_out_again():
    config = TrainConfig(articles=["a.jsonl"], batch_size=3)
    assert overridden(config, profile="quick", seed=None) == TrainConfig(
        articles=["a.jsonl"], batch_size=3, profile="quick"
    )
    with pytest.raises(SilversmithError, match="Cannot override batch_size: Input should be greater"):
        overridden(config, batch_size=0)


def test_a_runs_page_shows_only_the_overrides_given_and_no_password():
    shown = train.with_options(name="other").serialize_parameters(
        {"seed": None, "articles": ["https://me:secret@host/a"]}
    )
    assert shown == {"articles": ["https://host/a"]}
