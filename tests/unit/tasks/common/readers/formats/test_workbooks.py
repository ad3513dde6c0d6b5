"""A workbook's sheets are read as their CSV exports would be."""

import datetime
import io

import openpyxl
import pytest

from input_files import read
from silversmith import SilversmithError
from silversmith.tasks.common.readers.columns import OTHERS, PLACE
from silversmith.tasks.common.readers.request import Request


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def test_a_workbook_is_read_as_its_csv_would_be(tmp_path, caplog):
    rows = [
        ["Export of March"],
        [],
        ["ID", "Text", "Seen"],
        [17, "One,\ntwo", datetime.datetime(2020, 3, 1)],
        [],
    ]
    content = workbook(Notes=[["Ask about it"]], Data=[*rows, [None, 2.5]])
    first, second = read(tmp_path, "a.xlsx", content)
    assert (first["id"], first["text"], first[OTHERS.name]) == ("17", "One,\ntwo", '{"Seen": "2020-03-01"}')
    assert (second[PLACE.name], second["text"]) == (f"{tmp_path}/a.xlsx, line 6", "2.5")
    assert "'Notes'" in caplog.text
    both = read(tmp_path, "b.xlsx", workbook(A=[["text"], ["one"]], B=[["text"], ["two"]]), Request())
    assert both == [{"id": "b.xlsx/A:2", "text": "one"}, {"id": "b.xlsx/B:2", "text": "two"}]
    with pytest.raises(SilversmithError, match=r"c\.xlsx, line 1: no column for the text among 'x', 'y'"):
        read(tmp_path, "c.xlsx", workbook(A=[["x", "y"], [1, 2]]), Request())
