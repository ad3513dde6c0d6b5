import pytest
from reviewing import Reviewer


@pytest.fixture(scope="module")
def tabs(browser):
    """A tab in each of two browsers. A module's tests share them, since each is slow to open."""
    with browser.new_context(offline=True) as first, browser.new_context(offline=True) as second:
        yield first.new_page(), second.new_page()


@pytest.fixture
def reviewer(tabs):
    yield from Reviewer.at_work(tabs[0])


@pytest.fixture
def colleague(tabs):
    yield from Reviewer.at_work(tabs[1])
