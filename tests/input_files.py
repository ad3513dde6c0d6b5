"""Small input files, and helpers that write and read them, for the tests of the readers."""

import csv
import io
import json
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq

from silversmith.tasks.common.config import ReadsRows
from silversmith.tasks.common.readers.columns import OTHERS
from silversmith.tasks.common.readers.opening import File
from silversmith.tasks.common.readers.records import read_all, read_records
from silversmith.tasks.common.readers.request import Request, request_for
from silversmith.tasks.retrieval.data.schemas import document_request

PAPERS = document_request(Request(), None, False, OTHERS)

REQUEST = request_for(ReadsRows())


def read(folder, name, content, request=PAPERS):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_all([str(folder / name)], request)


def zipped(members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


ROWS = [{"id": "a", "text": 'The café said "no"; it’s shut,\nfor now.'}, {"id": "b", "text": "NA"}]


def table(rows=ROWS, header=("id", "text"), **dialect):
    stream = io.StringIO()
    csv.writer(stream, **dialect).writerows([header, *(row.values() for row in rows)])
    return stream.getvalue()


TEXTS = request_for(ReadsRows())


def records_of(folder, name, content, request=PAPERS):
    (folder / name).write_text(content, "utf-8")
    return list(read_records(File(str(folder / name), name), request))


JSONL = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


def parquet():
    sink = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(ROWS).rename_columns(["id", "article"]), sink)
    return sink.getvalue()
