"""Print a report's tables and examples in the terminal. Users' text is never interpreted as Rich markup."""

import re
from typing import Any

import rich.table
from rich import box
from rich.cells import cell_len
from rich.text import Text

from silversmith.infra.terminal import console, printable, say
from silversmith.tasks.common.reports.report import Example, Table

_STYLES = {"": "", "good": "green", "bad": "bold red underline", "evidence": "cyan"}
# To fit a printed table into the terminal, the widest column is narrowed first. In that choice, this bonus is
# added to the width of any column that is wider than its longest word. Such a column can shrink without
# splitting a word across lines.
_WORD_COST = 4


def _widths(table: Table, room: int) -> list[int]:
    """Return a width for each column, so that a printed table fits the terminal's width, `room`.

    The widest column is repeatedly narrowed by one character. A column that can shrink without splitting a
    word is preferred, so that names and numbers stay whole.
    """
    columns = list(zip(table.columns, *table.rows, strict=True))
    widths = [max(map(cell_len, cells)) for cells in columns]
    longest_words = [max(map(cell_len, " ".join(cells).split(" "))) for cells in columns]
    while sum(widths) + 3 * (len(widths) - 1) > room and max(widths) > 4:
        claims = [
            width + _WORD_COST * (width > word) for width, word in zip(widths, longest_words, strict=True)
        ]
        widths[max(reversed(range(len(widths))), key=claims.__getitem__)] -= 1
    return widths


def _show_table(table: Table) -> None:
    widths = _widths(table, console(False).width)
    grid = rich.table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for number, column in enumerate(table.columns):
        justify: Any = "left" if number in table.words else "right"
        grid.add_column(column, justify=justify, overflow="fold", width=widths[number])
    for row in table.rows:
        grid.add_row(*(Text(printable(cell)) for cell in row))
    out = console(False)
    out.print(Text(f"\n{printable(table.title)}", "bold"), grid)
    if table.note:
        out.print(Text(printable(table.note), "dim"), soft_wrap=True)


def _show_example(example: Example) -> None:
    out, grid = console(False), rich.table.Table.grid(padding=(0, 2), pad_edge=True)
    grid.add_column(style="dim", no_wrap=True)
    grid.add_column(overflow="fold")
    for passage in example.passages:
        line = Text()
        for text, kind in passage.pieces:
            shown = printable(re.sub(r"\s+", " ", text))
            # Output to a file or a pipe has no colours, so a highlighted span is shown «like this».
            line.append(f"«{shown}»" if kind and not out.is_terminal else shown, _STYLES[kind])
        grid.add_row(Text(printable(passage.caption)), line)
    tone = "bold green" if example.tone == "good" else "bold red"
    out.print(
        Text.assemble("\n", (printable(example.heading), tone), "  ", (printable(example.detail), "dim")),
        grid,
    )


def show(*things: str | Table | Example) -> None:
    """Print lines, tables and examples to stdout, in order."""
    for thing in things:
        if isinstance(thing, Table):
            _show_table(thing)
        elif isinstance(thing, Example):
            _show_example(thing)
        else:
            say(thing)
