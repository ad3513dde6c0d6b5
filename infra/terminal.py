"""Lines and progress bars in the terminal. Users' text is never read as markup."""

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
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def printable(text: str) -> str:
    return _CONTROL.sub("\ufffd", text.replace("\r", ""))


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {plural or noun + 's'}"


def say(text: str, stderr: bool = False, style: str | None = None) -> None:
    """Print without wrapping, so that paths and commands can be copied."""
    console(stderr).print(printable(text), soft_wrap=True, style=style)


@cache
def warn_once(message: str) -> None:
    """A command may read its input several times."""
    say(f"warning: {message}", stderr=True)


@cache
def _bars() -> "Progress":
    """Steps that run side by side share one display."""
    from rich.progress import Progress

    out = console(True)
    return Progress(console=out, transient=True, disable=not out.is_terminal, redirect_stdout=False)


@contextmanager
def progress_bar(name: str) -> Iterator[Callable[[float], None]]:
    """A bar on stderr. In a log file, a long job gets a line for each tenth."""
    with _BARS_LOCK:
        bars, told = _bars(), 0
        number = bars.add_task(name, total=1)
        task = bars.tasks[-1]
        bars.start()

    def advance(share: float) -> None:
        nonlocal told
        # A full bar turns green, which must wait until the work is known to have ended well.
        bars.update(number, completed=min(share, 0.99))
        if bars.disable and int(share * 10) > told and (task.elapsed or 0) > 60:
            told = int(share * 10)
            say(f"{name}: {share:.0%}", stderr=True)

    try:
        yield advance
    finally:
        with _BARS_LOCK:
            bars.remove_task(number)
            if not bars.tasks:
                bars.stop()
