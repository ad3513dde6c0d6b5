"""Tables, highlights and progress in the terminal. Users' text is never read as markup."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import rich.progress
import rich.table
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from silversmith.tasks.reports import Example, Table

_STYLES = {"": "", "good": "green", "bad": "bold red underline", "evidence": "cyan"}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def printable(text: str) -> str:
    return _CONTROL.sub("\ufffd", text.replace("\r", ""))


def say(text: str, stderr: bool = False) -> None:
    """Print without wrapping, so that paths and commands can be copied."""
    console(stderr).print(printable(text), soft_wrap=True)


def _widths(table: Table, room: int) -> list[int]:
    """A narrow terminal takes its room from the widest column, and leaves names and figures whole."""
    widths = [max(map(cell_len, cells)) for cells in zip(table.columns, *table.rows, strict=True)]
    while sum(widths) + 3 * (len(widths) - 1) > room and max(widths) > 4:
        widths[len(widths) - 1 - widths[::-1].index(max(widths))] -= 1
    return widths


def show_table(table: Table) -> None:
    widths = _widths(table, console().width)
    grid = rich.table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for number, column in enumerate(table.columns):
        justify: Any = "left" if number in table.words else "right"
        grid.add_column(column, justify=justify, overflow="fold", width=widths[number])
    for row in table.rows:
        grid.add_row(*(Text(printable(cell)) for cell in row))
    out = console()
    out.print(Text(f"\n{printable(table.title)}", "bold"), grid)
    if table.note:
        out.print(Text(printable(table.note), "dim"), soft_wrap=True)


def show_example(example: Example) -> None:
    out, grid = console(), rich.table.Table.grid(padding=(0, 2), pad_edge=True)
    grid.add_column(style="dim", no_wrap=True)
    grid.add_column(overflow="fold")
    for passage in example.passages:
        line = Text()
        for text, kind in passage.pieces:
            shown = printable(re.sub(r"\s+", " ", text))
            # Where there is no colour, as in a pipe, brackets mark the span.
            line.append(f"«{shown}»" if kind and not out.is_terminal else shown, _STYLES[kind])
        grid.add_row(Text(printable(passage.caption)), line)
    tone = "bold green" if example.tone == "good" else "bold red"
    out.print(
        Text.assemble("\n", (printable(example.heading), tone), "  ", (printable(example.detail), "dim")),
        grid,
    )


@contextmanager
def progress_bar(name: str) -> Iterator[Callable[[float], None]]:
    """A bar on stderr. In a log file, a long job gets a line for each tenth."""
    out = console(stderr=True)
    columns = rich.progress.Progress.get_default_columns()
    with rich.progress.Progress(*columns, console=out, transient=True, disable=not out.is_terminal) as bar:
        task, told = bar.add_task(name, total=1), 0

        def advance(share: float) -> None:
            nonlocal told
            bar.update(task, completed=share)
            if not out.is_terminal and int(share * 10) > told and (bar.tasks[0].elapsed or 0) > 60:
                told = int(share * 10)
                say(f"{name}: {share:.0%}", stderr=True)

        yield advance
