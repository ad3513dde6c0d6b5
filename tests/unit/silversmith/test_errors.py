"""Warnings for the user, and the public exception."""

from examples import run_examples
from silversmith.errors import LOG, SilversmithError, forward_warnings


def test_warnings_are_forwarded_only_inside_the_block():
    shown = []
    with forward_warnings(shown.append):
        LOG.warning("%s rows", 3)
        LOG.info("Not a warning.")
    LOG.warning("Too late.")
    assert shown == ["3 rows"]


def test_the_example_of_the_public_exception(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_examples(SilversmithError)
