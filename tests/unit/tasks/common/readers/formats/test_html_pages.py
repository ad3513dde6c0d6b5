"""An HTML page is read as the text that a browser shows."""

import pytest

from input_files import read, records_of
from silversmith.tasks.common.readers.request import Request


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


@pytest.mark.parametrize("line", ["<font color=red>{}<br>", "<div>{}", "<ul><li><b>{}", "<o:p>{}<br>"])
def test_a_page_whose_tags_are_never_closed_keeps_every_line(tmp_path, line):
    lines = [f"Line {number}" for number in range(2500)]
    (page,) = records_of(tmp_path, "a.html", "".join(map(line.format, lines)))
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
    (page,) = records_of(tmp_path, "a.html", f"<svg><title>Icon</title></svg><title>R &amp; D</title>{html}")
    assert (page["title"], page["text"]) == ("R & D", text)
