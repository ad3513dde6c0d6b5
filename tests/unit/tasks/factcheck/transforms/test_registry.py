"""The registry of transformations, and the settings and the manual that follow from it."""

import re
from pathlib import Path

import pytest
from pydantic import ValidationError

from silversmith.flows.configs.factcheck import SynthesizeConfig
from silversmith.tasks.factcheck.transforms.registry import TRANSFORMATIONS, transformation

SOUND = {
    "label": "INCORRECT",
    "target": "claim",
    "error_type": "contradicted",
    "in_paper": False,
    "on_articles": True,
}


def config(**settings):
    return SynthesizeConfig(articles=["a"], out="b", **settings)


def test_the_default_order_stays_because_it_fixes_the_random_draws():
    paper = ["entity_swap", "number_swap", "date_swap", "pronoun_swap", "negation"]
    rewrites = ["clause_deletion", "attribution_move", "subject_naming", "fusion", "splice", "quantity_error"]
    edits = ["evidence_removal", "field_removal", "field_flip", "added_detail", "word_swap", "quantity_error"]
    assert config(profile="paper").transformations == paper
    assert config().transformations[:11] == paper + rewrites
    assert config().corruptions[:11] == edits + paper


@pytest.mark.parametrize(
    "settings", [{"transformations": ["field_flip"]}, {"corruptions": ["fusion"]}, {"corruptions": ["typo"]}]
)
def test_a_flag_takes_only_the_transformations_that_are_declared_for_it(settings):
    with pytest.raises(ValidationError, match="Input should be"):
        config(**settings)


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"target": "text"}, "unknown target"),
        ({"error_type": None}, "do not go together"),
        ({"label": "CORRECT"}, "do not go together"),
        ({"label": "wrong"}, "do not go together"),
        ({"on_articles": False}, "needs on_articles or a response_weight"),
        ({"on_articles": False, "response_weight": 1, "in_paper": True}, "is in the paper"),
        ({"target": "source"}, "cannot edit an article"),
        ({"label": "CORRECT", "error_type": None, "response_weight": 1}, "cannot corrupt a response"),
    ],
)
def test_a_declaration_that_cannot_work_is_refused(changes, problem):
    def typo(context, rng): ...

    with pytest.raises(ValueError, match=f"The transformation typo .*{problem}"):
        transformation(**SOUND | changes)(typo)
    assert "typo" not in TRANSFORMATIONS


@pytest.mark.parametrize("missing", ["label", "target", "error_type", "in_paper"])
def test_nothing_may_be_left_undeclared(missing):
    with pytest.raises(TypeError, match=missing):
        transformation(**{name: value for name, value in SOUND.items() if name != missing})(config)


def test_a_name_cannot_be_taken_twice():
    def negation(context, rng): ...

    with pytest.raises(ValueError, match="name of another"):
        transformation(**SOUND)(negation)


def test_the_manual_lists_each_transformation_as_it_is_declared():
    manual = (Path(__file__).parents[5] / "docs" / "factcheck-training.md").read_text()
    rows = re.findall(r"^\| `(\w+)` \| ((?:IN)?CORRECT) \|(.*?)\|(.*?)\|(.*?)\|", manual, re.M)
    assert {name: [label, *map(str.strip, cells)] for name, label, *cells in rows} == {
        name: [
            edit.label,
            edit.error_type or "",
            ", ".join(["articles"] * edit.on_articles + ["responses"] * bool(edit.response_weight)),
            "yes" * edit.in_paper,
        ]
        for name, edit in TRANSFORMATIONS.items()
    }


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"languages": ["de"]}, "--languages is not used with --no-backtranslate.*give --backtranslate"),
        (
            {"sentences_per_source": 5, "free_wording": False},
            "--sentences-per-source is not used with --no-free-wording",
        ),
        ({"corruptions": ["negation"], "profile": "paper"}, "--corruptions is not used"),
    ],
)
def test_a_setting_that_would_be_ignored_is_refused(settings, problem):
    with pytest.raises(ValidationError, match=problem):
        config(**settings)


@pytest.mark.parametrize("profile", ["quick", "standard", "paper"])
def test_the_settings_that_a_dry_run_prints_are_accepted(profile):
    printed = config(profile=profile).model_dump(mode="json")
    assert SynthesizeConfig(**printed) == config(profile=profile)
