"""Cancel a predictor in the middle of a long input, as the server does when its client disconnects."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_CHECK: ContextVar[Callable[[], None] | None] = ContextVar("check", default=None)


@contextmanager
def interruptible(check: Callable[[], None]) -> Iterator[None]:
    """Make the predictions inside this `with` block cancellable.

    Predictors call `interruption_point()` between pieces of work, and that calls `check`. To cancel the
    prediction, `check` raises an exception.
    """
    token = _CHECK.set(check)
    try:
        yield
    finally:
        _CHECK.reset(token)


def interruption_point() -> None:
    """Run the cancellation check installed by `interruptible`, if any. The check raises to stop the work.

    Call this only where an exception leaves the predictor usable for later requests.
    """
    if check := _CHECK.get():
        check()
