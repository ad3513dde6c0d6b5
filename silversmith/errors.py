"""The exceptions that users are meant to see."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# For what goes wrong and is worked around. A flow shows what its workers log here.
LOG = logging.getLogger("silversmith")


class SilversmithError(Exception):
    """A problem that the user can mend. The message names the value, the place and the fix."""


class StorageUnavailable(SilversmithError):
    """A store did not answer. It may well answer in a moment, so a step that meets this is tried again."""


class StepFailed(SilversmithError):
    """A step raised an error that nobody foresaw. A note holds its traceback."""


@contextmanager
def forward_warnings(show: Callable[[str], None]) -> Iterator[None]:
    """Call `show` with the text of each warning that is written to `LOG` inside the `with` block."""
    handler = logging.Handler(logging.WARNING)
    handler.emit = lambda record: show(record.getMessage())  # type: ignore[method-assign]
    LOG.addHandler(handler)
    try:
        yield
    finally:
        LOG.removeHandler(handler)
