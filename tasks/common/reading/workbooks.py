"""Excel's and LibreOffice's workbooks, whose sheets are read as CSV files of them would be."""

import datetime
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import IO, Any

from silversmith.errors import LOG, SilversmithError
from silversmith.tasks.common.reading import tables
from silversmith.tasks.common.reading.fields import Field, has_columns, listed
from silversmith.tasks.common.reading.files import MAX_UNPACKED_BYTES, File, open_seekable
from silversmith.tasks.common.reading.formats import Parsed


def _as_text(cell: Any) -> str:
    """A workbook keeps every number as a float, and may keep a date with a time."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell).removesuffix(" 00:00:00") if isinstance(cell, datetime.datetime) else str(cell)


def _sheets(stream: IO[bytes], file: File) -> dict[str, list[list[Any]]]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    entries = zipfile.ZipFile(stream).infolist() if zipfile.is_zipfile(stream) else []
    if sum(entry.file_size for entry in entries) > MAX_UNPACKED_BYTES:
        raise SilversmithError(f"{file.shown} unpacks to over {MAX_UNPACKED_BYTES:,} bytes. Save it as CSV.")
    stream.seek(0)
    try:
        workbook = CalamineWorkbook.from_filelike(stream)
        return {
            sheet.name: workbook.get_sheet_by_name(sheet.name).to_python(skip_empty_area=False)
            for sheet in workbook.sheets_metadata
            if (sheet.typ, sheet.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
        }
    except CalamineError as error:
        raise SilversmithError(
            f"{file.shown} cannot be read as a workbook: {error}. Save it again with no password, or as CSV."
        ) from error


def _filled(sheet: list[list[Any]]) -> Parsed:
    rows = enumerate((list(map(_as_text, row)) for row in sheet), 1)
    return ((number, row) for number, row in rows if any(map(str.strip, row)))


def _header(sheet: list[list[Any]], fields: Sequence[Field]) -> tables.Header | None:
    head = dict(islice(_filled(sheet), tables.HEADER_SEARCH_LINES))
    rows = (
        (tables.Header(number, row), number > 1 and number - 1 not in head) for number, row in head.items()
    )
    return tables.best_header(rows, fields)


def parse_workbook(file: File, fields: Sequence[Field]) -> Iterator[tuple[File, Parsed]]:
    """Each visible sheet that has the columns. Where several do, each is known as `book.xlsx/Sheet`."""
    with open_seekable(file) as stream:
        sheets = _sheets(stream, file)
    headers = {name: header for name, sheet in sheets.items() if (header := _header(sheet, fields))}
    chosen = [name for name, header in headers.items() if has_columns(fields, header.names)]
    if chosen and (others := [name for name in headers if name not in chosen]):
        LOG.warning(f"Sheets of {file.shown} passed over, for lack of the columns: {listed(others)}.")
    for name in chosen or [next(iter(headers), "")]:
        own = replace(file, url=f"{file.shown}/{name}", name=f"{file.name}/{name}") if chosen[1:] else file
        header = tables.checked_header(headers.get(name), own, fields)
        yield own, tables.rows_under(header, _filled(sheets[name]), fields)
