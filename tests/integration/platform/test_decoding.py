"""Bytes become text as UTF-8, or as a BOM, the file's own format or --encoding says. Nothing is guessed."""

import gzip
import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import samples
import trees
from silversmith import SilversmithError
from silversmith.infra import storage
from silversmith.tasks.common.readers.files import File
from silversmith.tasks.common.readers.ingest import read as read_stage
from silversmith.tasks.common.readers.records import Request, preview, read_all, read_records
from silversmith.tasks.retrieval.data.schemas import documents_of

TEXTS = {
    "cp1250": "Żółw z Gdańska",
    "cp1252": "A café for £5",
    "cp1253": "IL-6α rose",
    "euc-kr": "At 5±1 in 부산",
    "koi8-r": "Ёж slept",
}


def read(folder, name, content, encoding=None):
    (folder / name).write_bytes(content)
    return [row["text"] for row in read_all([str(folder / name)], Request(encoding=encoding))]


@pytest.mark.parametrize("encoding", TEXTS)
@pytest.mark.parametrize(
    ("name", "layout"),
    [("a.csv", "text\nplain\n{}\n"), ("a.jsonl", '\n{{"text": "plain"}}\n{{"text": "{}"}}')],
)
def test_another_encoding_is_refused_by_its_line_until_it_is_named(tmp_path, name, layout, encoding):
    content = layout.format(TEXTS[encoding]).encode(encoding)
    with pytest.raises(SilversmithError, match=rf"{name}, line 3: not UTF-8.*--encoding"):
        read(tmp_path, name, content)
    assert read(tmp_path, name, content, encoding) == ["plain", TEXTS[encoding]]


@settings(max_examples=30, derandomize=True, deadline=None)
@given(
    st.integers(0, 3000),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([("utf-8", b"\xe9"), ("utf-16-le", b"\0\xd8"), ("utf-16-be", b"\xd8\0")]),
    st.sampled_from([bytes, gzip.compress]),
)
def test_the_line_is_right_wherever_the_bad_byte_lies(tmp_path_factory, rows, line_end, fault, pack):
    codec, bad = fault
    sound = line_end.join(["\ufefftext", *["Ċ é \ufffd" * 9] * rows, "then"])
    content = pack(sound.encode(codec) + bad + f" more{line_end}last".encode(codec))
    with pytest.raises(SilversmithError, match=rf"line {rows + 2}: not UTF"):
        read(tmp_path_factory.getbasetemp(), "bad.csv", content)


@pytest.mark.parametrize("saved_as", ["utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("encoding", [None, "cp1250"])
def test_a_bom_counts_before_all_else(tmp_path, saved_as, encoding):
    page = "<meta charset=koi8-r><p>Żółw".encode(saved_as)
    assert read(tmp_path, "a.html", page, encoding) == ["Żółw"]


def test_utf16_with_no_bom_needs_its_name(tmp_path):
    with pytest.raises(SilversmithError, match=r"line 1: .*UTF-16.*--encoding"):
        read(tmp_path, "a.txt", "Tides".encode("utf-16-le"))
    assert read(tmp_path, "a.txt", "Tides".encode("utf-16-le"), "utf-16-le") == ["Tides"]


@pytest.mark.parametrize(
    ("name", "head", "encoding"),
    [
        ("a.html", '<meta charset="windows-1250">', "cp1250"),
        ("a.htm", '<META HTTP-EQUIV="Content-Type" CONTENT="text/html; charset=EUC-KR">', "euc-kr"),
        ("a.html", "<!-- <meta charset=big5> --><meta charset=koi8-r>", "koi8-r"),
        ("a.html", f"<head><style>{' ' * 9000}</style><meta charset=windows-1253></head>", "cp1253"),
        ("a.xhtml", '<?xml version="1.0" encoding="windows-1250"?><html>', "cp1250"),
        ("saved", "<!--\nsaved\n--><!DOCTYPE html><meta charset=iso-8859-1>", "cp1252"),
    ],
    ids=range(6),
)
def test_a_page_is_read_in_the_charset_that_it_declares(tmp_path, name, head, encoding):
    assert read(tmp_path, name, f"{head}<p>{TEXTS[encoding]}".encode(encoding)) == [TEXTS[encoding]]


def test_the_flag_overrules_a_wrong_declaration(tmp_path):
    assert read(tmp_path, "a.html", "<meta charset=latin1>Żółw".encode(), "utf-8") == ["Żółw"]


@pytest.mark.parametrize("text", ["Łódź", "café", " " * 2**17 + "Łódź"], ids=range(3))
def test_a_stale_declaration_is_named_with_the_flag_that_overrules_it(tmp_path, text):
    with pytest.raises(SilversmithError, match=r"declares charset=iso-8859-1.*--encoding utf-8"):
        read(tmp_path, "a.html", f'<meta charset="iso-8859-1"><p>{text}'.encode())


def test_a_declaration_within_a_text_declares_nothing(tmp_path):
    text = "Write <meta charset=koi8-r> for Ёж"
    assert (
        read(tmp_path, "a.csv", f"text\n{text}".encode()) == read(tmp_path, "a.md", text.encode()) == [text]
    )


@pytest.mark.parametrize("name", ["a.xml", "export.txt"])
def test_xml_is_read_in_the_encoding_that_it_declares(tmp_path, name):
    xml = """<?xml version="1.0" encoding="ISO-8859-2"?>\n<PubmedArticleSet><PubmedArticle><MedlineCitation>
    <PMID>7</PMID><ArticleTitle>Żółw</ArticleTitle></MedlineCitation></PubmedArticle></PubmedArticleSet>"""
    (tmp_path / name).write_bytes(xml.encode("iso-8859-2"))
    assert [row["title"] for row in read_all([str(tmp_path)], documents_of(Request()))] == ["Żółw"]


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
