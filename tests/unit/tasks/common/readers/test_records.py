"""A file gives the same records in every format, and a bad record or file is named."""

import gzip
import json
from dataclasses import replace

import pandas as pd
import pytest
from backports import zstd

from input_files import JSONL, REQUEST, ROWS, parquet, table
from silversmith import SilversmithError
from silversmith.tasks.common.readers.columns import ID, MAX_CHARACTERS, TEXT
from silversmith.tasks.common.readers.opening import File
from silversmith.tasks.common.readers.records import Reject, read_all, read_records
from silversmith.tasks.common.readers.request import Request
from silversmith.tasks.retrieval.evaluate.beir import QUERIES


def read(folder, name, content, request=REQUEST):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_all([str(folder / name)], request)


SAVED_AS = {
    "plain.jsonl": JSONL,
    "windows.jsonl": ("\n" + JSONL + "\n").replace("\n", "\r\n").encode("utf-8-sig"),
    "lines.json": JSONL,
    "list.json": json.dumps(ROWS, indent=2),
    "list.jsonl": json.dumps(ROWS),
    "wrapped.json": json.dumps({"source": "Oban", "data": ROWS}),
    "columns.json": json.dumps(pd.DataFrame(ROWS).to_dict("list")),
    **{
        f"pandas-{orient}.json": pd.DataFrame(ROWS).to_json(orient=orient)
        for orient in ("columns", "index", "split", "table")
    },
    "unpacked.jsonl.gz": JSONL,
    "unnamed.jsonl": gzip.compress(JSONL.encode()),
    "wide.jsonl": JSONL.encode("utf-32"),
    "trailing.csv": table(header=("id", "text", "")),
    "priced.csv": table(header=("id", "text", "Price, EUR"), delimiter=";"),
    "padded.csv": 'id, text\na, "The café said ""no""; it’s shut,\nfor now."\nb, NA',
    "packed.jsonl.gz": gzip.compress(JSONL.encode()),
    "frames.jsonl.zst": b"".join(zstd.compress(line.encode()) for line in JSONL.splitlines(True)),
    "hub.parquet": parquet(),
    "pandas.parquet.gzip": parquet(),
    "plain.csv": table(),
    "EXCEL.CSV": table(delimiter=";").encode("utf-8-sig"),
    "unicode.tsv": table(delimiter="\t").encode("utf-16"),
    "titled.csv": "Export of text, March\n\n" + table() + ",\n\n",
    "hinted.csv": "sep=;\n" + table(delimiter=";"),
    "renamed.csv": table(header=(" ID", "Article Text")),
}
REFUSED = {
    "column.csv": ("id,words\n1,hello", "among 'id', 'words'.*--text-field"),
    "column.jsonl": ('{"words": "hello"}', "line 1.*--text-field"),
    "two.csv": ("article,body\na,b", "any of 'article', 'body'.*--text-field"),
    "twice.csv": ("text,text\na,b", "two columns"),
    "kind.csv": ("kind,copy\narticle,It rained.\nblog,It snowed.", "line 1.*--text-field"),
    "source.csv": ("source,words\nCNN,It rained.", "--text-field"),
    "empty.jsonl": ("", "no records"),
    "cut.jsonl.gz": (gzip.compress(JSONL.encode())[:-12], "Check that it is whole"),
    "cut.jsonl.zst": (zstd.compress(JSONL.encode())[:-5], "Check that it is whole"),
    "cut.parquet": (parquet()[:-20], "not a whole Parquet file"),
    "cut.json": (json.dumps(ROWS, indent=1)[:-5], "not valid JSON .* line"),
    "russian.txt": ("Привет, мир".encode("cp1251"), "--encoding"),
    "book.xlsx": (b"PK\x03\x04\x00\x00", "cannot be read as a workbook"),
    "picture.png": (b"\x89PNG\r\n\x1a\n\x00\x00", "not a text file"),
    "huge.txt": ("x" * (MAX_CHARACTERS + 1), "longer than"),
}


@pytest.mark.parametrize("name", SAVED_AS)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, name):
    assert read(tmp_path, name, SAVED_AS[name]) == ROWS


def test_each_line_can_be_a_document(tmp_path):
    rows = read(tmp_path, "a.cor", "One\r\n\r\nTwo", replace(REQUEST, per_line=True))
    assert rows == [{"id": "a.cor:1", "text": "One"}, {"id": "a.cor:3", "text": "Two"}]


def test_a_chosen_column_and_encoding_are_used(tmp_path):
    request = Request((ID, replace(TEXT, column="Текст")), encoding="cp1251")
    assert read(tmp_path, "a.csv", "text,текст\nno,Привет".encode("cp1251"), request)[0]["text"] == "Привет"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.jsonl", '{"text": "one"}\n{"text": \n{"text": "three"}', "not valid JSON"),
        ("a.jsonl", '{"text": "one"}\n{"text": " "}\n{"text": "three"}', "the text is empty"),
        ("a.jsonl", '{"text": "one"}\n{"text": {}}\n{"text": "three"}', "is a dict"),
        ("a.jsonl", '{"text": "one"}\n' + "[" * 100_000 + '\n{"text": "three"}', "nested"),
        ("a.csv", 'id,text\n1,"open\n2,one\n3,three', "broken quoting"),
        ("a.csv", "id,text\n1,un,quoted\n2,one\n3,three", "3 cells under 2 columns"),
        ("a.csv", 'id,text\n1,"A "b" c.\nMore, of it.\nThe, end."\n2,one\n3,three', "broken quoting"),
        ("a.jsonl", '{"text": "one"}\n{"source": "a b c d e"}\n{"text": "three"}', "the text is empty"),
        ("a.csv", "id,text,\n1,cut, short\n2,one,\n3,three", "3 cells under 2 columns"),
    ],
    ids=range(9),
)
def test_a_bad_record_is_rejected_by_line_and_its_neighbours_are_kept(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    records = list(read_records(File(str(tmp_path / name), name), REQUEST))
    (reject,) = [record for record in records if isinstance(record, Reject)]
    assert (reject.line, cause in reject.cause) == (2, True)
    assert [record["text"] for record in records if record is not reject] == ["one", "three"]


def test_one_records_text_may_be_a_list_of_sentences(tmp_path):
    assert read(tmp_path, "a.json", '{"id": 1, "text": ["One.", "Two."]}') == [
        {"id": 1, "text": "One.\nTwo."}
    ]


@pytest.mark.parametrize("name", ["q.txt", "q.tsv", "topics"])
@pytest.mark.parametrize("header", ["", "qid\tquery\n"])
def test_queries_keep_the_ids_before_their_tabs(tmp_path, name, header):
    rows = read(tmp_path, name, f'{header}901\ttidal power, in straits\r\nq2\t"red" tides\r\n', QUERIES)
    assert [(row["id"], row["text"]) for row in rows] == [
        ("901", "tidal power, in straits"),
        ("q2", '"red" tides'),
    ]


def test_advice_names_no_flag_that_the_command_lacks(tmp_path):
    with pytest.raises(SilversmithError, match=r"'topic', 'need': call one 'text'"):
        read(tmp_path, "q.tsv", "topic\tneed\n901\ttidal power\n", QUERIES)


@pytest.mark.parametrize("name", REFUSED)
def test_a_bad_file_is_refused_with_its_name_and_the_fix(tmp_path, name):
    content, message = REFUSED[name]
    with pytest.raises(SilversmithError, match=f"{name}.*{message}"):
        read(tmp_path, name, content)


@pytest.mark.parametrize("key", ["data", "news", "document"])
def test_an_object_around_records_may_have_the_name_of_a_column(tmp_path, key):
    (file := tmp_path / "a.json").write_text(json.dumps({key: [{"text": "one"}, {"text": "two"}]}))
    assert [record["text"] for record in read_all([str(file)], Request())] == ["one", "two"]
