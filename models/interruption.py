"""Cancel a predictor in the middle of a long input, as the server does when its client disconnects."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_CHECK: ContextVar[Callable[[], None] | None] = ContextVar("check", default=None)


@contextmanager
def interruptible(check: Callable[[], None]) -> Iterator[None]:
    """Call `check` at each `interruption_point` within this context. `check` cancels the work by raising."""
    token = _CHECK.set(check)
    try:
        yield
    finally:
        _CHECK.reset(token)


def interruption_point() -> None:
    """Let the caller cancel here. Call this only where stopping leaves the predictor usable."""
    if check := _CHECK.get():
        check()
