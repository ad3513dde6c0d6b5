"""Unit tests mirror the source's folders, and use no cluster, server, browser or download."""

import pytest

_SERVICES = {"client", "browser", "s3"}


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if used := _SERVICES.intersection(item.fixturenames):
        pytest.fail(f"A unit test may not use {', '.join(used)}. Move it to tests/integration.")


@pytest.fixture(scope="session", autouse=True)
def built_in_checker():
    """Unit tests load no model, so they skip the tiny one that the other tests need."""
