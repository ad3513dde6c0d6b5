"""BibTeX: macros, comments, LaTeX and malformed entries. The entries are model-written."""

import json

import pytest

from input_files import PAPERS, read, records_of
from silversmith.tasks.common.readers.columns import OTHERS
from silversmith.tasks.common.readers.opening import File
from silversmith.tasks.common.readers.records import Reject, read_records
from silversmith.tasks.common.readers.request import Request


def entry(between):
    return (
        f"@misc{{a, title = {{First}}}}\n@misc{{b,\n title = {{Gulls}},{between}abstract = {{They nest.}}\n}}"
    )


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
        '@misc{a, title = "{5% up"}',
        '@preamble{"7% of"}\n@misc{a, note = "a {"} 1% b", title = {5% up}}',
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
        'title = "A lone { and no comma"',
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


def test_a_percent_sign_in_an_unclosed_bibtex_value_is_no_comment(tmp_path):
    (found,) = records_of(tmp_path, "a.bib", "@misc{a,\n title = {5% of {all\n gulls}, year = 2020\n}")
    assert "not a whole BibTeX entry" in str(found)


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
    assert records_of(tmp_path, "a.bib", entry(between))[1]["text"] == "They nest."


@pytest.mark.parametrize(
    "between",
    [" ask Ann\n ", " ask Ann ", ";", " and terns\n year = 2020,", "}\n", " note = {a}},\n", "note={a}} b},"],
)
def test_a_bibtex_entry_that_would_lose_a_field_is_rejected_by_its_line(tmp_path, between):
    first, second = records_of(tmp_path, "a.bib", entry(between))
    assert (first["title"], type(second), second.line) == ("First", Reject, 2)


def test_each_of_a_bibtex_entrys_keyword_fields_counts(tmp_path):
    (paper,) = records_of(
        tmp_path, "a.bib", '@misc{a, title = "T", keywords = "gulls", keywords = "roofs, nests"}'
    )
    assert json.loads(paper[OTHERS.name])["keywords"] == ["gulls", "roofs", "nests"]


def test_quotation_marks_in_braces_do_not_end_a_quoted_value(tmp_path):
    (row,) = read(tmp_path, "a.bib", '@misc{a, title = "A {"x = y"} b"}')
    assert row["title"] == 'A "x = y" b'
