"""CSV and TSV files keep every cell, however they were saved."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from input_files import REQUEST, records_of, table
from silversmith.tasks.common.readers.columns import ID, OTHERS, TEXT
from silversmith.tasks.common.readers.records import read_all
from silversmith.tasks.common.readers.request import Request


def read(folder, name, content, request=REQUEST):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_all([str(folder / name)], request)


@given(
    st.lists(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0")), max_size=5),
    st.sampled_from(",;\t"),
)
def test_any_text_survives_a_spreadsheet(tmp_path_factory, texts, delimiter):
    rows = [{"id": str(number), "text": f" x{text}"} for number, text in enumerate(["", *texts])]
    assert read(tmp_path_factory.mktemp("csv"), "a.csv", table(rows, delimiter=delimiter)) == rows


def test_an_unquoted_tsv_keeps_its_quotation_marks(tmp_path):
    rows = read(tmp_path, "a.tsv", 'id\ttext\n1\t"Stop," she said.\n2\t"Open\n3\tshut"')
    assert [row["text"] for row in rows] == ['"Stop," she said.', '"Open', 'shut"']


@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_quoted_cell_may_hold_what_looks_like_rows(tmp_path, delimiter):
    rows = [{"id": "1", "text": "Totals\nMay\t12\nJune\t14"}, {"id": "2", "text": "a\tb\nc\td"}]
    assert read(tmp_path, "a.csv", table(rows, delimiter=delimiter)) == rows


def test_one_column_keeps_its_commas(tmp_path):
    assert [row["text"] for row in read(tmp_path, "a.csv", "text\nYes, it is.\nNo; never.")] == [
        "Yes, it is.",
        "No; never.",
    ]


@pytest.mark.parametrize(
    "table",
    [
        "id, text, kind\n7, Gulls nest, bird",
        "id,text, kind\xa0\n7,Gulls nest,bird",
        "id | text       | kind\n7  | Gulls nest | bird",
    ],
)
def test_the_spaces_around_a_columns_name_are_no_part_of_it(tmp_path, table):
    (row,) = records_of(tmp_path, "a.csv", table, Request((ID, TEXT, OTHERS)))
    assert row == {"id": "7", "text": "Gulls nest", OTHERS.name: '{"kind": "bird"}'}


def test_two_columns_of_one_name_are_both_kept(tmp_path):
    (row,) = records_of(tmp_path, "a.csv", "text,tag,tag \nGulls,bird,sea", Request((ID, TEXT, OTHERS)))
    assert json.loads(row[OTHERS.name]) == {"tag": "bird", "tag.1": "sea"}
