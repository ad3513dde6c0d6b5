"""Rows are written in the format of the file's extension."""

import bz2
import gzip
import lzma

import pandas as pd
import pyarrow.parquet as pq
import pytest
from backports import zstd

import samples
from silversmith.tasks.common.writers.rows import write_rows, writing_rows
from silversmith.tasks.retrieval.export import write_run

ROWS = [
    {"id": 1, "claim": 'Çà, "là"\n\tend', "score": -0.5, "span": None, "=name": "-3"},
    {"id": 2, "claim": " =SUM(A1)", "score": 1, "span": [0, 4], "=name": "@x"},
]


@pytest.mark.parametrize("name", ["a.csv", "a.TSV", "a.csv.gz"])
def test_a_spreadsheets_cells_stay_text(tmp_path, name):
    write_rows(str(tmp_path / name), ROWS)
    table = pd.read_csv(tmp_path / name, sep="\t" if "TSV" in name else ",", dtype=str, keep_default_na=False)
    assert list(table) == ["id", "claim", "score", "span", "'=name"]
    assert table.values.tolist() == [
        ["1", ROWS[0]["claim"], "-0.5", "", "-3"],
        ["2", "' =SUM(A1)", "1", "[0, 4]", "'@x"],
    ]


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a"])
def test_any_other_name_gives_json_lines(tmp_path, name):
    write_rows(str(tmp_path / name), ROWS)
    assert samples.read_jsonl(tmp_path / name) == ROWS


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl"])
@pytest.mark.parametrize("codec", {"gz": gzip, "bz2": bz2, "xz": lzma, "zst": zstd}.items())
def test_a_name_with_a_compression_gives_the_plain_file_compressed(tmp_path, suffix, codec):
    extension, module = codec
    for name in (f"a.{suffix}", f"a.{suffix}.{extension}", f"b.{suffix}.{extension}"):
        write_rows(str(tmp_path / name), ROWS)
    plain, first, second = (file.read_bytes() for file in sorted(tmp_path.iterdir()))
    assert (module.decompress(first), second) == (plain, first)


def test_parquet_takes_each_columns_type_from_all_its_rows(tmp_path):
    early = {"id": 1, "score": 1, "keyphrases": [], "note": None, "data": {}}
    phrases = [{"text": "tide", "spans": [[0, 4]], "abbreviation": None}]
    late = {"id": "b", "score": 0.5, "keyphrases": phrases, "note": "=x", "data": {"a": 1}}
    write_rows(str(tmp_path / "a.parquet"), [early] * 1500 + [late])
    rows = pq.read_table(tmp_path / "a.parquet").to_pylist()
    assert (len(rows), rows[0], rows[-1]) == (
        1501,
        early | {"id": "1", "data": "{}"},
        late | {"data": '{"a": 1}'},
    )


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.jsonl.gz"])
def test_a_failure_leaves_the_old_file(tmp_path, name):
    (tmp_path / name).write_text("old")
    with pytest.raises(KeyError), writing_rows(str(tmp_path / name)) as write:  # noqa: PT012
        write(ROWS[0])
        raise KeyError
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_hits_are_a_trec_run_unless_the_name_asks_for_rows(tmp_path):
    for name in ("run.gz", "run.tsv", "run.jsonl"):
        write_run(str(tmp_path / name), [{"id": "q 1"}], [[("d", 1.5)]], lambda share: None)
    assert gzip.decompress((tmp_path / "run.gz").read_bytes()) == b"q%201 Q0 d 1 1.5 silversmith\n"
    assert (tmp_path / "run.tsv").read_text() == "q%201\tQ0\td\t1\t1.5\tsilversmith\n"
    assert samples.read_jsonl(tmp_path / "run.jsonl") == [
        {"query_id": "q 1", "id": "d", "rank": 1, "score": 1.5}
    ]
