"""Inputs on S3 and on a web server."""

import gzip
import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest
from backports import zstd

from input_files import JSONL, REQUEST, ROWS, parquet, table
from silversmith import SilversmithError
from silversmith.infra import storage
from silversmith.tasks.common.readers.records import read_all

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
    "plain.csv": table(),
    "EXCEL.CSV": table(delimiter=";").encode("utf-8-sig"),
    "unicode.tsv": table(delimiter="\t").encode("utf-16"),
    "titled.csv": "Export of text, March\n\n" + table() + ",\n\n",
    "hinted.csv": "sep=;\n" + table(delimiter=";"),
    "renamed.csv": table(header=(" ID", "Article Text")),
}


def test_files_and_folders_are_read_from_s3(s3):
    storage.write_bytes(f"{s3}/reading/a.jsonl.gz", SAVED_AS["packed.jsonl.gz"])
    storage.write_bytes(f"{s3}/reading/b.parquet", parquet())
    assert read_all([f"{s3}/reading"], REQUEST) == ROWS * 2
    assert read_all([f"{s3}/reading/*.parquet"], REQUEST) == ROWS


def test_a_url_is_read_and_its_credentials_are_never_shown(tmp_path):
    (tmp_path / "a.parquet").write_bytes(parquet())
    (tmp_path / "a.jsonl.gz").write_bytes(SAVED_AS["packed.jsonl.gz"])
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        base = f"http://me:hunter2@127.0.0.1:{server.server_port}"
        try:
            assert read_all([f"{base}/a.parquet?token=hunter2"], REQUEST) == ROWS
            assert read_all([f"{base}/a.jsonl.gz"], REQUEST) == ROWS
            with pytest.raises(SilversmithError, match=r"gone\.csv") as refusal:
                read_all([f"{base}/gone.csv?token=hunter2"], REQUEST)
        finally:
            server.shutdown()
    assert "hunter2" not in str(refusal.value)
