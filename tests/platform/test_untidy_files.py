"""Untidy pages, BibTeX and tables lose nothing in silence."""

import json

import pytest

from silversmith.tasks.common.reading.fields import ID, OTHERS, TEXT
from silversmith.tasks.common.reading.files import File
from silversmith.tasks.common.reading.records import Reject, Request, read_records
from silversmith.tasks.retrieval.layouts import documents_of

PAPERS = documents_of(Request(), None, False, OTHERS)


def read(folder, name, content, request=PAPERS):
    (folder / name).write_text(content, "utf-8")
    return list(read_records(File(str(folder / name), name), request))


@pytest.mark.parametrize("line", ["<font color=red>{}<br>", "<div>{}", "<ul><li><b>{}", "<o:p>{}<br>"])
def test_a_page_whose_tags_are_never_closed_keeps_every_line(tmp_path, line):
    lines = [f"Line {number}" for number in range(2500)]
    (page,) = read(tmp_path, "a.html", "".join(map(line.format, lines)))
    assert list(filter(None, page["text"].splitlines())) == lines


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("a<div hidden><p>no<div>no</div>no</div>b", "a\nb"),
        ("a<script>no</script><!-- no -->b\x0cc\x01d", "ab c d"),
        ("10<sup>&minus;3</sup>, 2<sup>nd</sup>, x<sup></sup>2", "10^−3, 2nd, x2"),
        ("<table><tr><td>a<td>b<tr><td>c</table>", "a b\nc"),
    ],
)
def test_a_page_gives_what_a_browser_shows(tmp_path, html, text):
    (page,) = read(tmp_path, "a.html", f"<svg><title>Icon</title></svg><title>R &amp; D</title>{html}")
    assert (page["title"], page["text"]) == ("R & D", text)


def entry(between):
    return (
        f"@misc{{a, title = {{First}}}}\n@misc{{b,\n title = {{Gulls}},{between}abstract = {{They nest.}}\n}}"
    )


@pytest.mark.parametrize(
    "between",
    [
        " // ask Ann\n ",
        " # ask Ann\n # and Bo\n ",
        "\n // abstract = {Old},\n ",
        "\n funding_text 1 = {None},\n Early Access Code = {7},\n ",
        "\n abstract = {},\n ",
    ],
)
def test_a_remark_between_bibtex_fields_hides_no_field(tmp_path, between):
    assert read(tmp_path, "a.bib", entry(between))[1]["text"] == "They nest."


@pytest.mark.parametrize(
    "between",
    [" ask Ann\n ", " ask Ann ", ";", " and terns\n year = 2020,", "}\n", " note = {a}},\n", "note={a}} b},"],
)
def test_a_bibtex_entry_that_would_lose_a_field_is_rejected_by_its_line(tmp_path, between):
    first, second = read(tmp_path, "a.bib", entry(between))
    assert (first["title"], type(second), second.line) == ("First", Reject, 2)


def test_each_of_a_bibtex_entrys_keyword_fields_counts(tmp_path):
    (paper,) = read(tmp_path, "a.bib", '@misc{a, title = "T", keywords = "gulls", keywords = "roofs, nests"}')
    assert json.loads(paper[OTHERS.name])["keywords"] == ["gulls", "roofs", "nests"]


@pytest.mark.parametrize(
    "table",
    [
        "id, text, kind\n7, Gulls nest, bird",
        "id,text, kind\xa0\n7,Gulls nest,bird",
        "id | text       | kind\n7  | Gulls nest | bird",
    ],
)
def test_the_spaces_around_a_columns_name_are_no_part_of_it(tmp_path, table):
    (row,) = read(tmp_path, "a.csv", table, Request((ID, TEXT, OTHERS)))
    assert row == {"id": "7", "text": "Gulls nest", OTHERS.name: '{"kind": "bird"}'}


def test_two_columns_of_one_name_are_both_kept(tmp_path):
    (row,) = read(tmp_path, "a.csv", "text,tag,tag \nGulls,bird,sea", Request((ID, TEXT, OTHERS)))
    assert json.loads(row[OTHERS.name]) == {"tag": "bird", "tag.1": "sea"}
