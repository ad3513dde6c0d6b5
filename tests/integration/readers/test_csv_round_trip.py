"""A property test of the CSV parser, which is too slow for the unit tests."""

import csv

from hypothesis import given, settings
from hypothesis import strategies as st

from silversmith.tasks.common.readers.records import read_all
from silversmith.tasks.common.readers.request import Request

CELLS = st.lists(st.sampled_from(["a b", "é", ",", ";", "|", '"', '"q"', "\t", "\n", " "]), max_size=5)


@settings(max_examples=300)
@given(
    st.sampled_from(",;|\t"),
    st.permutations(["id", "text", 'note "x", "y", z', "a;b"]),
    st.lists(st.lists(CELLS.map(lambda bits: "x" + "".join(bits) + "x"), min_size=4, max_size=4), min_size=1),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_a_csv_writer_writes_is_read_back(tmp_path_factory, delimiter, names, rows, quoting):
    with (file := tmp_path_factory.getbasetemp() / "written.csv").open("w", newline="") as stream:
        csv.writer(stream, delimiter=delimiter, quoting=quoting).writerows([names, *rows])
    texts = [record["text"] for record in read_all([str(file)], Request())]
    assert texts == [row[names.index("text")] for row in rows]
