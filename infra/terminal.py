"""Print lines and progress bars in the terminal. Users' text is never interpreted as Rich markup."""

import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

from rich.console import Console

if TYPE_CHECKING:
    from rich.progress import Progress

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_BARS_LOCK = threading.Lock()


@cache
def console(stderr: bool) -> Console:
    """Return the shared Rich console for stderr or for stdout."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def printable(text: str) -> str:
    """Replace control characters, so that a user's text cannot send escape codes to the terminal."""
    return _CONTROL.sub("\ufffd", text.replace("\r", ""))


def counted(number: int, noun: str, plural: str = "") -> str:
    """Return a number with its noun in the singular or the plural: "1 row", "1,200 rows"."""
    return f"1 {noun}" if number == 1 else f"{number:,} {plural or noun + 's'}"


def say(text: str, stderr: bool = False, style: str | None = None) -> None:
    """Print a line without wrapping it, so that paths and commands in it can be copied."""
    console(stderr).print(printable(text), soft_wrap=True, style=style)


@cache
def warn_once(message: str) -> None:
    """Print a warning, unless the same warning has already been printed.

    A command may read its input several times, and would otherwise repeat each warning about that input.
    """
    say(f"warning: {message}", stderr=True)


@cache
def _bars() -> "Progress":
    """Return the one progress display that all concurrent steps share."""
    from rich.progress import Progress

    out = console(True)
    return Progress(console=out, transient=True, disable=not out.is_terminal, redirect_stdout=False)


@contextmanager
def progress_bar(name: str) -> Iterator[Callable[[float], None]]:
    """Show a progress bar on stderr, and yield a function that sets its progress from 0 to 1.

    If stderr is not a terminal, a job that has run for over a minute prints a line at every 10% instead.
    """
    with _BARS_LOCK:
        bars, tenths_printed = _bars(), 0
        number = bars.add_task(name, total=1)
        task = bars.tasks[-1]
        bars.start()

    def advance(share: float) -> None:
        nonlocal tenths_printed
        # Stop at 99%, because a full bar turns green and the step may still fail.
        bars.update(number, completed=min(share, 0.99))
        if bars.disable and int(share * 10) > tenths_printed and (task.elapsed or 0) > 60:
            tenths_printed = int(share * 10)
            say(f"{name}: {share:.0%}", stderr=True)

    try:
        yield advance
    finally:
        with _BARS_LOCK:
            bars.remove_task(number)
            if not bars.tasks:
                bars.stop()
