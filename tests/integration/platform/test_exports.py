"""Bibliographies, workbooks, pages and archives. The papers are model-written, and their authors invented."""

import bz2
import datetime
import io
import json
import lzma
import zipfile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from silversmith import SilversmithError
from silversmith.tasks.common.readers.fields import OTHERS, PLACE
from silversmith.tasks.common.readers.files import File
from silversmith.tasks.common.readers.ingest import read as read_stage
from silversmith.tasks.common.readers.records import Reject, Request, read_all, read_records
from silversmith.tasks.common.reports.report import Report
from silversmith.tasks.retrieval.data.schemas import documents_of

PAPERS = documents_of(Request(), None, False, OTHERS)
ABSTRACT = "Gulls nest on 40% of the roofs & chimneys. A café lost $5 and $10."
EXPORTS = {
    "a.ris": f"""Provider: An Invented Press

TY  - JOUR
AU  - Example, A.
AU  - Sample, B.
T1  - Gulls in town
JO  - Invented Birds
PY  - 2019/03/01/
N2  - {ABSTRACT[:42]}
{ABSTRACT[43:]}
KW  - urban gulls
KW  - roofs
DO  - https://doi.org/10.5555/g.1
ER  -

TY  - BOOK
TI  - A title alone""",
    "a.nbib": f"""
PMID- 17
DP  - 2019 Mar
TI  - Gulls in
      town
LID - S0000 [pii]
LID - 10.5555/g.1 [doi]
AB  - {ABSTRACT[:42]}
      {ABSTRACT[43:]}
FAU - Example, A.
AU  - Example A
FAU - Sample, B.
OT  - urban gulls
OT  - roofs
JT  - Invented Birds

PMID- 18
TI  - A title alone
""",
    "a.bib": r"""% An export
@string{inv = {Invented}}
@string{IB = inv # " Birds"}
@ARTICLE{gulls,
  Author = {Example, A. and
            Sample, B.},
  Title = "{G}ulls in \emph{town}", journal = ib, year = 2019, doi = {10.5555/g.1},
  abstract = {Gulls nest on 40% of the roofs \& chimneys. A caf{\'e} lost $5 and $10.},
  keywords = {urban gulls, roofs},
}
@book{gulls, title = {A title alone}, note = {one}, note = {two}}
""",
    "a.ciw": f"""FN Clarivate Analytics Web of Science
VR 1.0
PT J
AF Example, A.
   Sample, B.
TI Gulls in
   town
SO Invented Birds
DE urban
   gulls; roofs
AB {ABSTRACT}
PY 2019
DI 10.5555/g.1
ER

PT B
TI A title alone
ER

EF""",
    "a.tsv": "PT\tAU\tTI\tSO\tDE\tAB\tPY\tDI\tUT\n"
    f"J\tExample, A.; Sample, B.\tGulls in town\tInvented Birds\turban gulls; roofs\t{ABSTRACT}\t2019"
    "\t10.5555/g.1\tWOS:1\t\nB\t\tA title alone\t\t\t\t\t\tWOS:2\t\n",
    "a.csv": "Saved from a spreadsheet\n\nti,pt,au,so,de,ab,py,di\n"
    f'Gulls in town,J,"Example, A.; Sample, B.",Invented Birds,urban gulls; roofs,'
    f"{ABSTRACT},2019,10.5555/g.1\n"
    "A title alone,B,,,,,,\n",
    "a.xml": f"""<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE PubmedArticleSet PUBLIC "-//NLM//DTD PubMedArticle//EN" "pubmed.dtd">
<PubmedArticleSet><PubmedArticle><MedlineCitation><PMID>17</PMID><Article>
<Journal><JournalIssue><PubDate><MedlineDate>2019 Mar-Apr</MedlineDate></PubDate></JournalIssue>
<Title>Invented Birds</Title></Journal><ArticleTitle>Gulls in <i>town</i></ArticleTitle>
<Abstract><AbstractText>{ABSTRACT[:42].replace("&", "&amp;")}</AbstractText>
<AbstractText>{ABSTRACT[43:]}</AbstractText></Abstract>
<AuthorList><Author><LastName>Example</LastName><ForeName>A.</ForeName></Author>
<Author><LastName>Sample</LastName><ForeName>B.</ForeName></Author></AuthorList></Article>
<KeywordList><Keyword>urban gulls</Keyword><Keyword>roofs</Keyword></KeywordList></MedlineCitation>
<PubmedData><ArticleIdList><ArticleId IdType="doi">10.5555/g.1</ArticleId></ArticleIdList></PubmedData>
</PubmedArticle><PubmedBookArticle><BookDocument><PMID>18</PMID>
<Book><BookTitle>A title alone</BookTitle></Book></BookDocument></PubmedBookArticle></PubmedArticleSet>""",
}


def read(folder, name, content, request=PAPERS):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_all([str(folder / name)], request)


def zipped(members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


SAVED = {
    "as exported": lambda name, text: (name, text),
    "as .txt on Windows": lambda name, text: ("savedrecs.txt", text.replace("\n", "\r\n").encode("utf-16")),
    "bz2": lambda name, text: (f"{name}.bz2", bz2.compress(text.encode("utf-8-sig"))),
    "xz": lambda name, text: (f"{name}.xz", lzma.compress(text.encode())),
    "in a folder's zip": lambda name, text: ("2020.03.zip", zipped({f"./{name}": text, "a.png": ""})),
    "zip": lambda name, text: ("export.zip", zipped({f"in/{name}": text, "__MACOSX/._a": "\0"})),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_is_read_as_its_records(tmp_path, name, saved):
    first, second = read(tmp_path, *SAVED[saved](name, EXPORTS[name]))
    assert read_all([str(tmp_path)], PAPERS) == [first, second]
    assert (first["title"], first["text"]) == ("Gulls in town", ABSTRACT)
    assert json.loads(first[OTHERS.name]) == {
        "keywords": ["urban gulls", "roofs"],
        "authors": ["Example, A.", "Sample, B."],
        "year": "2019",
        "journal": "Invented Birds",
        "doi": "10.5555/g.1",
    }
    assert (second["title"], second["text"]) == ("A title alone", None)
    assert first["id"] != second["id"]


@given(
    st.lists(st.text("abc é%&#_-'", min_size=1).map(lambda text: " ".join(f"a{text}".split())), min_size=1)
)
def test_any_titles_come_back_from_ris_and_bibtex(tmp_path_factory, titles):
    folder, titles = tmp_path_factory.getbasetemp(), [title.replace("--", "").rstrip() for title in titles]
    ris = "".join(f"TY  - JOUR\nTI  - {title}\nER  - \n" for title in titles)
    bib = "".join(f"@misc{{k, title = {{{title}}}}}\n" for title in titles)
    for name, content in (("any.ris", ris), ("any.bib", bib)):
        assert [row["title"] for row in read(folder, name, content)] == [" ".join(t.split()) for t in titles]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ('gulls # " in " # {town}', "Gulls in town"),
        ("GULLS # 2", "Gulls2"),
        ('"Tools for C# and F#"', "Tools for C# and F#"),
        ('{A "#1" choice} # gulls', 'A "#1" choiceGulls'),
        (r'"M{\"o}wen \# " # gulls', "Möwen # Gulls"),
        ("{T} % see #3\n % and {this}\n # gulls\n", "TGulls"),
        (r"{Up 5\% # more}", "Up 5% # more"),
    ],
)
def test_the_parts_of_a_bibtex_value_are_joined(tmp_path, written, meant):
    bib = f"@string{{gulls = {{Gulls}}}}\n@misc{{a, title = {written}}}"
    assert [row["title"] for row in read(tmp_path, "a.bib", bib)] == [meant]


def test_an_entry_has_the_strings_above_it_and_a_comment_hides_no_field(tmp_path):
    entry = "@misc{{{}, % to read\n title = j,\n %abstract = {{Old}},\n abstract = {{New}} }}\n"
    names = ("j = {First}", 'j = "Second",', "J = {Third}")
    bib = "".join(f"@string{{{name}}}\n{entry.format(key)}" for key, name in zip("abc", names, strict=True))
    rows = read(tmp_path, "a.bib", bib)
    assert [(row["title"], row["text"]) for row in rows] == [
        (title, "New") for title in ("First", "Second", "Third")
    ]


@pytest.mark.parametrize(
    "bib",
    [
        '@string{j = "5% up"}\n% @string{j = "Old"}\n%@misc{z, title = {Gone}}\n@misc{a, title = j}',
        "@misc{a,\n %title = {Old}\n title = {5% up}, % checked\n}",
        '@misc{a, % see "notes, p. 3\n % year = 1999, title = {Old},\n title = "5% up"}',
        '@string{\n% one\nj = "5% up" % two\n}\n@misc{a, title = j% last\n}',
        '@comment{90 % done}\nA stray " mark.\n% @misc{z, title = {Gone}}\n@misc{a%20b, title = {5% up}}',
        "@misc{a, note = {me@home{x} 1 % 2}, title = {5% up}} % the end",
        '@string{up = " up"}\n@misc{%C3%89mile, title =%old\n "5%" #%more\n up%added\n}',
        "@misc{a, note = {me@home{x,y} = 1 % 2}, title = {5% up}}",
    ],
)
def test_a_bibtex_comment_hides_the_rest_of_its_line_and_no_more(tmp_path, bib):
    assert [row["title"] for row in read(tmp_path, "a.bib", bib)] == ["5% up"]


@pytest.mark.parametrize(
    ("bib", "cause"),
    [
        ('@misc{a, title = "The "C#" language"}', "not a whole BibTeX entry"),
        ("@string{s = {ab}}\n" + "@string{s = s # s}\n" * 60, "longer than 16,777,216"),
    ],
    ids=["quotes", "doubling"],
)
def test_a_bibtex_value_that_cannot_be_joined_is_rejected(tmp_path, bib, cause):
    (file := tmp_path / "a.bib").write_text(bib)
    assert cause in str(next(iter(read_records(File(str(file), file.name), PAPERS))))


@pytest.mark.parametrize(
    "field",
    [
        "title = {No comma}",
        "pages = {1--2}",
        'abstract = "A 5" disk holds 20 % more.",',
        'abstract = "Up 5% by the "top 10% rule" alone.",',
        "abstract = {Set x} is 5% of all.},",
    ],
)
@pytest.mark.parametrize("year", ["{2020}", '"2020"', "2020"])
def test_a_bibtex_field_never_takes_in_the_next(tmp_path, field, year):
    (file := tmp_path / "a.bib").write_text(f"@misc{{a,\n {field}\n year = {year},\n}}")
    (found,) = read_records(File(str(file), file.name), PAPERS)
    assert "not a whole BibTeX entry" in str(found)


@pytest.mark.parametrize("brackets", ["{}", "()"])
@pytest.mark.parametrize(
    "written",
    [
        '@misc<a, title = "Gulls">',
        '@Article<a ,\n year = 2019,\n title = "Gulls"\n>',
        '@misc<\n a,\n\ttitle\t=\n"Gulls">',
        '@misc<a,\n % read in May\n title = "Gulls">',
        '@Preamble<"\\noop">\n@misc<a, title = "Gulls">',
        '@STRING<\n j-birds = "Gulls">\n@misc<a, title = j-birds>',
        '@Comment<my 12" shelf>\n% @misc<old, title = "Retracted">\n@misc<a, title = "Gulls">',
        '@misc<a, note = "x)", pages = {1)}, title = "Gulls">\n12"\n% @misc<old, title = "Retracted">',
        "% A long notice.\n" * 40 + '@misc<a, title = "Gulls">',
    ],
)
def test_bibtex_is_known_by_its_content_however_it_opens(tmp_path, written, brackets):
    bib = f"% Encoding: UTF-8\n\n{written}".translate(str.maketrans("<>", brackets))
    assert [row["title"] for row in read(tmp_path, "a.txt", bib)] == ["Gulls"]


def test_an_entry_that_ends_within_its_key_is_rejected(tmp_path):
    (file := tmp_path / "a.bib").write_text('@misc(S01(20)3, title = "A")\n@misc{S01(20)4, title = "B"}')
    broken, whole = read_records(File(str(file), file.name), PAPERS)
    assert (broken.line, whole["title"]) == (1, "B")
    assert "put the entry in braces" in str(broken)


def test_a_broken_entry_is_rejected_by_its_line_and_the_next_is_read(tmp_path):
    (file := tmp_path / "a.bib").write_text(
        "@book{a, title={A}}\n\n@book{b, title={B,\n@book{c, title={C}}\n"
    )
    first, broken, last = read_records(File(str(file), file.name), PAPERS)
    assert (first["title"], type(broken), broken.line, last["title"]) == ("A", Reject, 3, "C")


def test_xml_reads_no_other_file_and_a_cut_one_is_refused(tmp_path):
    (secret := tmp_path / "secret").write_text("hidden")
    xml = EXPORTS["a.xml"].replace('"pubmed.dtd">', f'"pubmed.dtd" [<!ENTITY e SYSTEM "{secret.as_uri()}">]>')
    assert "hidden" not in str(read(tmp_path, "a.xml", xml.replace("Gulls in", "&e;")))
    with pytest.raises(SilversmithError, match="not whole XML"):
        read(tmp_path, "cut.xml", EXPORTS["a.xml"][:-30])


@pytest.mark.parametrize(
    "text",
    [
        "Please cite this.\n\n@book{a, title = {A}}\n",
        '@Column(name = "a", table = "b")\nint a;\n',
        '@register(Book, site="main")\nclass Shelf: ...\n',
        'Example: a route\n\n@route("/hello", method="GET")\n',
    ],
)
def test_text_that_only_resembles_bibtex_stays_one_document(tmp_path, text):
    assert read(tmp_path, "a.txt", text, Request()) == [{"id": "a.txt", "text": text}]


def test_a_workbook_is_read_as_its_csv_would_be(tmp_path, caplog):
    rows = [
        ["Export of March"],
        [],
        ["ID", "Text", "Seen"],
        [17, "One,\ntwo", datetime.datetime(2020, 3, 1)],
        [],
    ]
    content = workbook(Notes=[["Ask about it"]], Data=[*rows, [None, 2.5]])
    first, second = read(tmp_path, "a.xlsx", content)
    assert (first["id"], first["text"], first[OTHERS.name]) == ("17", "One,\ntwo", '{"Seen": "2020-03-01"}')
    assert (second[PLACE.name], second["text"]) == (f"{tmp_path}/a.xlsx, line 6", "2.5")
    assert "'Notes'" in caplog.text
    both = read(tmp_path, "b.xlsx", workbook(A=[["text"], ["one"]], B=[["text"], ["two"]]), Request())
    assert both == [{"id": "b.xlsx/A:2", "text": "one"}, {"id": "b.xlsx/B:2", "text": "two"}]
    with pytest.raises(SilversmithError, match=r"c\.xlsx, line 1: no column for the text among 'x', 'y'"):
        read(tmp_path, "c.xlsx", workbook(A=[["x", "y"], [1, 2]]), Request())


def test_a_page_is_read_as_its_text(tmp_path):
    html = """<!DOCTYPE html><html><head><title>Tides</title><style>p {}</style></head><body>
    <script>var a = "<p>";</script><h1>High &amp; low</h1><!-- a note --><p hidden>No</p>
    <p>H<sub>2</sub>O <b>ris</b>es
    twice.</p><ul><li>Dawn</li><li>Dusk</li></ul>"""
    text = "High & low\n\nH2O rises twice.\n\nDawn\nDusk"
    assert read(tmp_path, "page", html, Request()) == [{"id": "page", "text": text}]
    (paper,) = read(tmp_path, "a.html", html)
    assert (paper["id"], paper["title"], paper["text"]) == ("a.html", "Tides", text)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\xe2\n", "is a PDF.*pdftotext"),
        (rb"{\rtf1\ansi Hello}", "is an RTF file.*pandoc"),
        (zipped({"word/document.xml": "<a/>"}), "is a Word file.*pandoc"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(9), "is an older Word.*soffice"),
    ],
    ids=["pdf", "rtf", "docx", "doc"],
)
@pytest.mark.parametrize("encoding", [None, "cp1252"])
def test_a_document_that_needs_converting_is_named_whatever_it_is_called(tmp_path, content, said, encoding):
    with pytest.raises(SilversmithError, match=said):
        read(tmp_path, "paper.txt", content, Request(encoding=encoding))


def test_an_archive_is_read_as_a_folder_on_the_workers(runner, tmp_path, capsys):
    members = {"b.csv": "text\ntwo", "a/a.txt": "one", "c.pdf": "%PDF", "README": "no"}
    (file := tmp_path / "all.zip").write_bytes(zipped(members))
    rows = list(read_stage([str(file)], Request(), 0).rows())
    assert rows == [{"id": "all.zip/a/a.txt", "text": "one"}, {"id": "all.zip/b.csv:2", "text": "two"}]
    assert "1 of the 3 files" in capsys.readouterr().err
    file.write_bytes(file.read_bytes()[:-30])
    with pytest.raises(SilversmithError, match="Check that it is whole"):
        read_all([str(file)], Request())


def test_a_folder_says_what_it_passed_over(tmp_path, caplog):
    others = {
        "a.zip": zipped({"a.csv": "text\none"}),
        "b.pdf": b"%PDF",
        "c.pdf": b"%PDF",
        "d.xml": b"<a/>",
    }
    for name, content in others.items():
        (tmp_path / name).write_bytes(content)
    (tmp_path / "a.csv").write_text("text\none")
    (tmp_path / "e.html").write_text("<p>two</p>")
    (tmp_path / "results.html").write_text(Report("Ours").html())
    assert [row["text"] for row in read_all([str(tmp_path)], Request())] == ["one", "two"]
    assert "5 of the 7 files" in caplog.text
    assert "2 .pdf" in caplog.text
    with pytest.raises(SilversmithError, match=r"no files to read\. A PDF.*pdftotext"):
        read_all([f"{tmp_path}/[bc].*"], Request())


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (r"See \href{http://a.test}{this} and \url{b.test}", "See this and b.test"),
        (r"p {\textless} 0.05, aged {\textgreater}65", "p < 0.05, aged >65"),
        (r"\texttt{Foo} and \textsf{Bar}, \mbox{a}\textbar{}\verb|b|", "Foo and Bar, a|b"),
        (r"$\sim$30\% of a 5$\times$10 grid", "∼30% of a 5×10 grid"),
        (r"~50 of 10\textsuperscript{6}, in Fig.~1", "~50 of 10^6, in Fig. 1"),
        (r"$5 for a caf\'e, $10 for $x$", "$5 for a café, $10 for x"),
    ],
)
def test_latex_loses_no_word(tmp_path, written, meant):
    assert read(tmp_path, "a.bib", f"@book{{a, title = {{{written}}}}}")[0]["title"] == meant


@pytest.mark.parametrize(
    "html",
    [
        "<title>T</title><header>One</header><article>two</article><p>3<sup>2</sup>",
        f'<p>One <img src="data:{"a" * 11_000_000}"> two</p></body></html> 3<sup>2</sup>',
        "<font><p>" * 400
        + "<a>One</a><a>two</a> 3<sup>2</sup><noscript>no</noscript><i style='display: none'>no</i>",
    ],
    ids=["no body", "a large image", "unclosed tags"],
)
def test_an_untidy_page_loses_no_word(tmp_path, html):
    assert read(tmp_path, "a.html", html)[0]["text"].split() == ["One", "two", "3^2"]


def test_two_libraries_numbers_and_keys_do_not_join_different_papers(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}1.ris").write_text(f"TY  - JOUR\nID  - 1\nTI  - {name}\nER  - ")
        (tmp_path / f"{name}2.bib").write_text(f"@book{{Wang2020, title = {{{name} too}}}}")
    assert len({row["id"] for row in read_all([str(tmp_path)], PAPERS)}) == 4


def test_ris_files_that_were_joined_and_abstracts_that_look_like_tags_are_read_whole(tmp_path):
    record = "TY  - JOUR\nAB  - Some\nER - positive cells\nKW  - a\nER  - "
    assert [row["text"] for row in read(tmp_path, "a.ris", record * 3)] == ["Some ER - positive cells"] * 3


def test_a_format_is_told_by_its_start_and_not_by_a_quotation(tmp_path):
    quoted = "TY  - JOUR\nTI  - A\nER  - \n"
    assert read(tmp_path, "a.csv", f'text\n"{quoted}"\nmore', Request())[1]["text"] == "more"
    assert read(tmp_path, "a.txt", f"RIS looks like this.\n{quoted}", Request())[0]["id"] == "a.txt"
    heading = "Automatically generated by Mendeley Desktop\n\n@book{van Dam2020,\ntitle = {A}}"
    assert read(tmp_path, "b.txt", heading)[0]["title"] == "A"
    with pytest.raises(SilversmithError, match=r"EndNote.*as RIS"):
        read(tmp_path, "a.enw", "%0 Journal Article\n%T A\n")
