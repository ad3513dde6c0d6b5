"""A subprocess that reads a workbook from stdin, and prints each non-blank row of its visible sheets as JSON.

The spreadsheet library, calamine, holds a sheet as a dense grid, with a copy of every repeated cell. A
workbook of a few kilobytes can therefore demand any amount of memory, and a failed allocation aborts the
process. This subprocess keeps such a crash away from the caller. Its only argument is its memory limit in
bytes, and it imports nothing from Silversmith.
"""

import datetime
import io
import json
import resource
import sys
from typing import Any

import psutil

# This script's exit status when a workbook needs too much memory. For any other failure, the last line of
# stderr gives the cause.
TOO_LARGE = 3

_BYTES_PER_CELL = 32


def _as_text(cell: Any) -> str:
    """Return a cell as CSV would show it: 17.0 as `17`, and a date at midnight without its time."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell).removesuffix(" 00:00:00") if isinstance(cell, datetime.datetime) else str(cell)


def _limit_memory(more_bytes: int) -> None:
    """Let this process allocate at most `more_bytes` beyond its current size, and disable core dumps."""
    _, hard = resource.getrlimit(resource.RLIMIT_AS)
    wanted = psutil.Process().memory_info().vms + more_bytes
    resource.setrlimit(resource.RLIMIT_AS, (wanted if hard < 0 else min(wanted, hard), hard))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def _print_rows(workbook: Any, max_cells: int) -> None:
    """Print a JSON line `[sheet name, row number, cells]` for each non-blank row of the visible sheets.

    Raise `MemoryError` if the sheets together have more than `max_cells` cells.
    """
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    cells = 0
    for metadata in workbook.sheets_metadata:
        if (metadata.typ, metadata.visible) != (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible):
            continue
        sheet = workbook.get_sheet_by_name(metadata.name)
        # Count the cells from row 1 down, because `iter_rows` also visits the empty rows above the data.
        cells += (sheet.end[0] + 1) * sheet.width if sheet.end else 0
        if cells > max_cells:
            raise MemoryError
        for number, row in enumerate(sheet.iter_rows(), 1):
            if row.count("") < len(row) and any(map(str.strip, texts := list(map(_as_text, row)))):
                line = json.dumps([metadata.name, number, texts], ensure_ascii=False, separators=(",", ":"))
                sys.stdout.buffer.write(f"{line}\n".encode())
        del sheet


def main(max_bytes: int) -> int | str:
    """Read a workbook from stdin, and print its rows as JSON, using at most `max_bytes` more memory.

    Return the exit status, or an error message for `sys.exit` to print.
    """
    from python_calamine import CalamineError, CalamineWorkbook

    content = io.BytesIO(sys.stdin.buffer.read())
    _limit_memory(max_bytes)
    try:
        _print_rows(CalamineWorkbook.from_filelike(content), max_bytes // _BYTES_PER_CELL)
    except MemoryError:
        return TOO_LARGE
    except CalamineError as error:
        # The calamine library has no exception type for an oversized sheet, so its message is checked.
        return TOO_LARGE if "limit exceeded" in str(error) else str(error)
    return 0


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1])))
