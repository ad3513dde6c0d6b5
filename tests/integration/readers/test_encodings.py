"""Commands and flows name the line of a file that does not decode."""

import json
import re

import pytest

import samples
import trees
from silversmith import SilversmithError
from silversmith.infra import storage
from silversmith.tasks.common.readers.ingest import read as read_stage
from silversmith.tasks.common.readers.opening import File
from silversmith.tasks.common.readers.records import preview, read_all, read_records
from silversmith.tasks.common.readers.request import Request


def test_one_bad_document_of_a_folder_is_a_bad_record(runner, tmp_path):
    (folder := tmp_path / "news").mkdir()
    (bad := folder / "0.txt").write_bytes(b"Sport\n\nA fine of \xa35.")
    for number in range(1, 12):
        (folder / f"{number}.txt").write_text(f"It cost £{number}.", "utf-8")
    preview([str(folder)], Request())
    texts = {row["text"] for row in read_stage([str(folder)], Request(), 0.1).rows()}
    assert texts == {f"It cost £{number}." for number in range(1, 12)}
    (reject,) = read_records(File(str(bad), bad.name), Request())
    assert re.search("not UTF-8 at line 3.*--encoding", reject.cause)
    (listing,) = (tmp_path / "storage").rglob("rejects-*.jsonl")
    assert json.loads(storage.read_bytes(str(listing)))["cause"] == reject.cause
    with pytest.raises(SilversmithError, match=r"1 of 12 records.*\n.*0\.txt"):
        read_all([str(folder)], Request())


def test_a_treebank_is_refused_by_its_line_and_keeps_its_encoding_once_named(cli, tmp_path):
    content = ("# one\n# Żółw\n" + trees.conllu([trees.sentence(0)])).encode("cp1250")
    (treebank := tmp_path / "a.conllu").write_bytes(content)
    word = content.decode("cp1250").partition("\n1\t")[2].split("\t")
    about = {"file": "a.conllu", "sent_id": "s0", "token_id": 1, "form": word[0], "head": int(word[5])}
    edit = about | {"label": word[6], "decision": "edit", "new_label": "vocative"}
    decisions = samples.write_jsonl(tmp_path / "d.jsonl", [edit])
    command = ("treebank", "apply", treebank, "--decisions", decisions, "--out", tmp_path / "out")
    assert re.search(r"line 2: not UTF-8.*--encoding", cli(*command, status=2).err, re.S)
    cli(*command, "--encoding", "cp1250")
    corrected = (tmp_path / "out/a.conllu").read_bytes().decode("cp1250")
    assert (corrected.splitlines()[1], corrected.count("\tvocative\t")) == ("# Żółw", 1)


def test_a_config_is_refused_by_its_line_and_no_flag_is_named(cli, tmp_path):
    (config := tmp_path / "c.toml").write_bytes(b'seed = 1\nname = "caf\xe9"')
    said = cli("keyphrases", "train", "a.txt", "--config", config, "--dry-run", status=2).err
    assert "line 2: not UTF-8. Save it as UTF-8." in said
    assert "--encoding" not in said
