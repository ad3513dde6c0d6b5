"""Untidy pages, BibTeX, tables and folders lose nothing in silence."""

import json
import zipfile

import pytest

from silversmith import SilversmithError
from silversmith.tasks.common.readers.fields import ID, OTHERS, TEXT
from silversmith.tasks.common.readers.files import File
from silversmith.tasks.common.readers.records import Reject, Request, read_all, read_records
from silversmith.tasks.retrieval.data.schemas import documents_of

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


def test_files_that_may_be_copies_are_neither_dropped_nor_read_twice(tmp_path):
    (tmp_path / "birds.csv").write_text("text\nGulls")
    (page := tmp_path / "birds.html").write_text("<p>Terns")
    with pytest.raises(SilversmithError, match=r"birds\.html may hold the same records as .*birds\.csv"):
        read_all([str(tmp_path)], Request())
    assert len(read_all([f"{tmp_path}/*.csv"], Request())) == 1
    assert len(read_all([str(page), str(tmp_path / "birds.csv")], Request())) == 2


def test_an_archive_is_left_out_only_if_all_of_it_has_been_unpacked(tmp_path):
    (tmp_path / "birds").mkdir()
    (tmp_path / "birds/a.txt").write_text("Gulls")
    (tmp_path / "birds.html").write_text("<p>Terns")
    with zipfile.ZipFile(tmp_path / "birds.zip", "w") as archive:
        archive.writestr("a.txt", "Gulls")
    assert [row["text"] for row in read_all([str(tmp_path)], Request())] == ["Terns", "Gulls"]
    with zipfile.ZipFile(tmp_path / "birds.zip", "a") as archive:
        archive.writestr("b.txt", "Auks")
    with pytest.raises(SilversmithError, match=r"birds\.zip may hold the same records"):
        read_all([str(tmp_path)], Request())
