"""Environment variables that are set for one block."""

import os

import pytest

from silversmith.infra import settings


def test_the_environment_is_restored_even_after_an_error(monkeypatch):
    monkeypatch.setenv("WAS_SET", "old")
    seen = []

    def fail():
        with settings.environment(WAS_SET="new", WAS_UNSET="new"):
            seen.extend([os.environ["WAS_SET"], os.environ["WAS_UNSET"]])
            raise KeyError

    with pytest.raises(KeyError):
        fail()
    assert (seen, os.environ["WAS_SET"], "WAS_UNSET" in os.environ) == (["new", "new"], "old", False)
