"""A way to stop a predictor in the middle of a long input, as the server does when its client has left."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_CHECK: ContextVar[Callable[[], None] | None] = ContextVar("check", default=None)


@contextmanager
def interruptible(check: Callable[[], None]) -> Iterator[None]:
    """Call `check` between the pieces of a predictor's work. It stops the work by raising an error."""
    token = _CHECK.set(check)
    try:
        yield
    finally:
        _CHECK.reset(token)


def interruption_point() -> None:
    """Mark a place where a predictor can be stopped and still be fit for its next input."""
    if check := _CHECK.get():
        check()
