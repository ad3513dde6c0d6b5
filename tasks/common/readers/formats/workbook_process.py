"""A program that reads a workbook from stdin, and prints each filled row of its visible sheets as JSON.

calamine holds a sheet as a full rectangle, with a copy of every repeated cell, so a workbook of a few
kilobytes can ask for any amount of memory, and a failed allocation ends the process. It therefore runs here,
in a process whose memory is limited to the bytes given as the argument. Nothing of Silversmith is imported.
"""

import datetime
import io
import json
import resource
import sys
from typing import Any

import psutil

# An exit status. After any other failure, the last line of stderr is the cause.
TOO_LARGE = 3

_BYTES_PER_CELL = 32


def _as_text(cell: Any) -> str:
    """A workbook keeps every number as a float, and may keep a date with a time."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell).removesuffix(" 00:00:00") if isinstance(cell, datetime.datetime) else str(cell)


def _limit_memory(more_bytes: int) -> None:
    _, hard = resource.getrlimit(resource.RLIMIT_AS)
    wanted = psutil.Process().memory_info().vms + more_bytes
    resource.setrlimit(resource.RLIMIT_AS, (wanted if hard < 0 else min(wanted, hard), hard))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def _print_rows(workbook: Any, most_cells: int) -> None:
    """Print `[sheet, row number, cells]`. The sheets are opened one by one, so their cells are added up."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    cells = 0
    for about in workbook.sheets_metadata:
        if (about.typ, about.visible) != (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible):
            continue
        sheet = workbook.get_sheet_by_name(about.name)
        # The empty rows above the first cell are gone through too.
        cells += (sheet.end[0] + 1) * sheet.width if sheet.end else 0
        if cells > most_cells:
            raise MemoryError
        for number, row in enumerate(sheet.iter_rows(), 1):
            if row.count("") < len(row) and any(map(str.strip, texts := list(map(_as_text, row)))):
                line = json.dumps([about.name, number, texts], ensure_ascii=False, separators=(",", ":"))
                sys.stdout.buffer.write(f"{line}\n".encode())
        del sheet


def main(most_bytes: int) -> int | str:
    """The exit status, or a cause for `sys.exit` to print."""
    from python_calamine import CalamineError, CalamineWorkbook

    content = io.BytesIO(sys.stdin.buffer.read())
    _limit_memory(most_bytes)
    try:
        _print_rows(CalamineWorkbook.from_filelike(content), most_bytes // _BYTES_PER_CELL)
    except MemoryError:
        return TOO_LARGE
    except CalamineError as error:
        # calamine has a limit of its own, far above ours.
        return TOO_LARGE if "limit exceeded" in str(error) else str(error)
    return 0


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1])))
