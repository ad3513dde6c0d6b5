"""The exceptions and warnings that are shown to users."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# The logger for warnings to the user. A warning that is logged on a Dask worker is forwarded to the flow's
# process, and shown there.
LOG = logging.getLogger("silversmith")


class SilversmithError(Exception):
    """A problem that the user can fix. The message names the wrong value, where it is, and what to do.

    Example:
        >>> import silversmith
        >>> try:
        ...     silversmith.load("./no-such-folder")
        ... except silversmith.SilversmithError as error:
        ...     print(error)
        /.../no-such-folder is not a Silversmith model: ...
    """


class StorageUnavailable(SilversmithError):
    """The storage, such as S3, did not answer. This may be temporary, so a step that raises it is retried."""


class StepFailed(SilversmithError):
    """A step raised an unexpected exception, which means a bug. The error's note holds the traceback."""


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
