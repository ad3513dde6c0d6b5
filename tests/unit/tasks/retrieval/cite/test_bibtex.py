"""BibTeX for suggested papers. The papers are invented."""

import bibtexparser
import pytest

from segments import index_of, segment_of
from silversmith.tasks.retrieval.cite.bibtex import add_entries


def hits_of(papers, folder):
    hits = index_of(segment_of([paper | {"text": "ice"} for paper in papers], folder)).search("ice")
    return sorted(hits, key=lambda hit: hit.id)


def entries_in(file):
    library = bibtexparser.parse_string(file.read_text())
    assert not library.failed_blocks
    return {entry.key: {field.key: field.value for field in entry.fields} for entry in library.entries}


@pytest.mark.parametrize(
    ("authors", "written"),
    [
        (["Anna Ek", "Bo Ode"], "Anna Ek and Bo Ode"),
        ("Ek, Anna; Ode, Bo", "Ek, Anna and Ode, Bo"),
        ("Anna Ek, Bo Ode", "Anna Ek and Bo Ode"),
        ("Ek, Anna", "Ek, Anna"),
        ("van der Ek, Anna Maria", "van der Ek, Anna Maria"),
        ("Ek, Anna B., Ode, Bo C.", "Ek, Anna B. and Ode, Bo C."),
        ("Ek A., Ode BC", "Ek, A. and Ode, BC"),
        (["Anna Ek", "Office of Wind and Tide"], "Anna Ek and {Office of Wind and Tide}"),
        ([{"author": {"display_name": "Anna Ek"}}], "Anna Ek"),
        ([{"first": "Anna", "middle": ["B"], "last": "Ek"}], "Ek, Anna B"),
    ],
)
def test_authors_are_read_as_exports_give_them(tmp_path, authors, written):
    paper = {"title": "The Ice", "Authors": authors, "date": "2019-03-01", "journal": {"name": "Cold"}}
    assert add_entries(str(file := tmp_path / "a.bib"), hits_of([paper], tmp_path)) == {"0": "ek2019ice"}
    assert entries_in(file) == {
        "ek2019ice": {"title": "{The Ice}", "author": written, "year": "2019", "journal": "Cold"}
    }


def test_a_title_stays_text(tmp_path):
    paper = {"title": r"50% R&D } @misc{x, \input{secret}", "url": "https://a.test/{b}\\c"}
    add_entries(str(file := tmp_path / "a.bib"), hits_of([paper], tmp_path))
    (entry,) = entries_in(file).values()
    assert r"50\% R\&D \}" in entry["title"]
    assert r"\input" not in entry["title"]
    assert entry["url"] == "https://a.test/%7Bb%7D%5Cc"


def test_a_file_keeps_all_that_it_has_and_lends_its_keys(tmp_path):
    own = "% Mine\n@article{mine, DOI={10.1000/AB}, title={Other}}\n@book{ice, title={Taken}}"
    (file := tmp_path / "a.bib").write_text(own)
    hits = hits_of([{"title": "Ice one", "doi": "10.1000/ab"}, {"title": "Ice two"}], tmp_path)
    for _ in range(2):
        assert add_entries(str(file), hits) == {"0": "mine", "1": "ice-2"}
        assert list(entries_in(file)) == ["mine", "ice", "ice-2"]
    assert file.read_text().startswith(own)


def test_an_untidy_file_gets_no_second_entry_or_key(tmp_path):
    own = b"\xef\xbb\xbf@misc{a, title={Ice one}, date={2017-03-01}, note={x}, note={y}}\r\n"
    own += b"@misc{ice, title={{Open}\r\n"
    (file := tmp_path / "a.bib").write_bytes(own)
    hits = hits_of([{"title": "Ice one", "year": 2017}, {"title": "Ice two"}], tmp_path)
    assert add_entries(str(file), hits) == {"0": "a", "1": "ice-2"}
    assert file.read_bytes().startswith(own)
    assert b"\n" not in file.read_bytes().replace(b"\r\n", b"")
