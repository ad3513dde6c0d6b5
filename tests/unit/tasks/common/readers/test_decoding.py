"""Bytes become text as UTF-8, or as a BOM, the file's own format or --encoding says. Nothing is guessed."""

import gzip

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from silversmith import SilversmithError
from silversmith.tasks.common.readers.records import read_all
from silversmith.tasks.common.readers.request import Request
from silversmith.tasks.retrieval.data.schemas import document_request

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


def test_a_page_that_its_declared_charset_cannot_decode_is_refused_by_its_line(tmp_path):
    with pytest.raises(SilversmithError, match=r"line 2: not cp1252.*--encoding"):
        read(tmp_path, "a.html", '<meta charset="iso-8859-1">\n<p>Łódź'.encode("iso-8859-2") + b"\x81")


@pytest.mark.parametrize("text", ["Łódź", "café"])
def test_utf8_with_a_stale_declaration_is_refused_with_the_flag_that_overrules_it(tmp_path, text):
    with pytest.raises(SilversmithError, match=r"declares another charset.*--encoding utf-8"):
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
    assert [row["title"] for row in read_all([str(tmp_path)], document_request(Request()))] == ["Żółw"]
