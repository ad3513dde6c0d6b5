from typing import Annotated, Literal

import pytest
from cyclopts import App
from pydantic import ValidationError
from rich.console import Console

from silversmith import SilversmithError
from silversmith.cli.commands import command
from silversmith.cli.help import HelpLayout
from silversmith.tasks.common.config import Profiled
from silversmith.tasks.common.settings import Only, Settings, by_method, by_profile, setting


class Schedule(Settings):
    rate: Annotated[float, Only("head", "sparse")] = setting(0.1, "The learning rate.")


class Config(Schedule, Profiled):
    head: Literal["dense", "static", "sparse"] = by_profile("static", "dense", "sparse", "The method.")
    epochs: int = by_method("head", {"dense static": 30, "sparse": (1, 2, 3)}, "Passes.")
    layers: Annotated[int, Only("head", "dense")] = by_method("head", {"dense": 4}, "Layers.")


def test_a_default_follows_the_method_and_the_profile():
    assert Config().epochs == Config(profile="quick").epochs == 30
    assert (Config(head="sparse").epochs, Config(profile="paper").epochs) == (2, 3)


def test_a_setting_of_another_method_is_refused_with_the_flag_to_give():
    with pytest.raises(ValidationError, match=r"--rate is not used with --head dense.*give --head sparse"):
        Config(rate=0.2)
    with pytest.raises(ValidationError, match="--layers is not used with --head sparse"):
        Config(profile="paper", layers=2)
    assert Config(head="sparse", rate=0.2).rate == 0.2


def test_a_form_that_sends_every_default_is_accepted():
    assert Config(**dict(Config())) == Config()


def test_the_recorded_settings_are_those_that_the_method_uses():
    assert Config().model_dump() == {"profile": "standard", "head": "dense", "epochs": 30, "layers": 4}
    assert Config().narrowed(Schedule).model_dump() == {"rate": 0.1}


def help_all(monkeypatch, *words):
    app = App(console=(console := Console(width=200)), result_action="return_value")

    @command(app, Method="head")
    def train(config: Config):
        """Train."""

    monkeypatch.setattr(HelpLayout, "words", [*words, "--help-all"])
    with console.capture() as captured:
        app(["train", "--help"])
    return captured.get()


def test_each_method_shows_its_own_settings_and_defaults(monkeypatch):
    dense, sparse = help_all(monkeypatch), help_all(monkeypatch, "--head=sparse", "--profile", "quick")
    assert ("--rate" in dense, "--layers" in dense, "Passes. [default: 30]" in dense) == (False, True, True)
    assert ("--rate" in sparse, "--layers" in sparse, "Passes. [default: 1]" in sparse) == (True, False, True)
    with pytest.raises(SilversmithError, match="'dense', 'static' or 'sparse'"):
        help_all(monkeypatch, "--head", "other")
