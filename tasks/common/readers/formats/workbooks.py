"""Parse Excel and LibreOffice workbooks. Each sheet gives the records that its CSV export would give."""

import json
import shutil
import signal
import subprocess
import sys
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from silversmith.errors import LOG, SilversmithError
from silversmith.tasks.common.readers.columns import Field, has_columns, quoted_names
from silversmith.tasks.common.readers.compression import MAX_RATIO, within_budget
from silversmith.tasks.common.readers.formats import Parsed, csv_tsv, workbook_process
from silversmith.tasks.common.readers.opening import MAX_UNPACKED_BYTES, File, budget_of, open_seekable

# One sheet of a workbook, as the row number and the cells of each non-blank row.
Sheet = list[tuple[int, list[str]]]

_FREE_MEMORY = 2**29


def _sheets(file: File) -> dict[str, Sheet]:
    """Read a workbook's visible, non-empty sheets, and return them by name.

    They are parsed in a subprocess with a memory limit, because a small workbook can need huge memory.
    """
    with (
        open_seekable(file) as stream,
        tempfile.TemporaryFile() as content,
        tempfile.TemporaryFile() as errors,
    ):
        budget = budget_of(file)
        entries = zipfile.ZipFile(stream).infolist() if zipfile.is_zipfile(stream) else []
        if sum(entry.file_size for entry in entries) > MAX_UNPACKED_BYTES:
            raise SilversmithError(
                f"{file.shown} unpacks to over {MAX_UNPACKED_BYTES:,} bytes. Save it as CSV."
            )
        stream.seek(0)
        shutil.copyfileobj(stream, content)
        content.seek(0)
        memory, sheets = _FREE_MEMORY + MAX_RATIO * budget.packed_bytes, defaultdict[str, Sheet](list)
        command = [sys.executable, "-P", workbook_process.__file__, str(memory)]
        with subprocess.Popen(command, stdin=content, stdout=subprocess.PIPE, stderr=errors) as process:
            for line in within_budget(process.stdout, budget):
                # Skip an incomplete last line, which the subprocess may leave if it runs out of memory.
                if line.endswith(b"\n"):
                    name, number, cells = json.loads(line)
                    sheets[name].append((number, cells))
        if process.returncode in (workbook_process.TOO_LARGE, -signal.SIGABRT):
            raise SilversmithError(
                f"{file.shown} would take over {memory // 2**20:,} MiB of memory. Delete any stray cell far "
                "from the table (Ctrl+End goes to the last one), or save the table as CSV."
            )
        if process.returncode:
            errors.seek(0)
            cause = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise SilversmithError(
                f"{file.shown} cannot be read as a workbook: {cause}. "
                "Save it again with no password, or as CSV."
            )
    return sheets


def _header(sheet: Sheet, fields: Sequence[Field]) -> csv_tsv.Header | None:
    head = dict(sheet[: csv_tsv.HEADER_SEARCH_LINES])
    rows = (
        (csv_tsv.Header(number, row), number > 1 and number - 1 not in head) for number, row in head.items()
    )
    return csv_tsv.best_header(rows, fields)


def parse_workbook(file: File, fields: Sequence[Field]) -> Iterator[tuple[File, Parsed]]:
    """Yield each visible sheet that has the required columns, together with its records.

    If there are several such sheets, each is named like `book.xlsx/Sheet`. If there is none, an error is
    raised that says which column the first sheet lacks.
    """
    sheets = _sheets(file)
    headers = {name: header for name, sheet in sheets.items() if (header := _header(sheet, fields))}
    chosen = [name for name, header in headers.items() if has_columns(fields, header.names)]
    if chosen and (others := [name for name in headers if name not in chosen]):
        LOG.warning(f"Sheets of {file.shown} passed over, for lack of the columns: {quoted_names(others)}.")
    for name in chosen or [next(iter(headers), "")]:
        part = replace(file, url=f"{file.shown}/{name}", name=f"{file.name}/{name}") if chosen[1:] else file
        header = csv_tsv.checked_header(headers.get(name), part, fields)
        yield part, csv_tsv.records_under(header, iter(sheets[name]), fields)
