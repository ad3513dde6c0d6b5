"""Extract the title and the visible text of an HTML page."""

import re
from collections.abc import Mapping

from silversmith.tasks.common.readers.columns import Unusable
from silversmith.tasks.common.readers.extensions import PAGE_START, PAGES, SUFFIXES
from silversmith.tasks.common.readers.opening import File

# Inline elements may start or end in the middle of a word, so no space is added around them.
_INLINE = {*"a abbr b cite code em font i mark q s small span strong sub sup u wbr".split()}
_INVISIBLE = {*"applet frame frameset link meta noframes noscript script style template title".split()}
# lxml refuses to store these control characters.
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# A placeholder for the start of a <sup> element in the collected text. NUL is safe to use, because lxml never
# passes on a NUL character from the HTML itself.
_SUPERSCRIPT = "\0"
# Limits on how deeply HTML may be nested. lxml searches all the open tags for each unmatched closing tag, so
# parsing time can grow as the depth times the number of tags. That product is capped, but a depth of 512 is
# always allowed.
_FREE_DEPTH, _MAX_DEPTH_TIMES_TAGS = 512, 10**9


def is_page(file: File, start: str) -> bool:
    """Return whether a file is HTML. If its extension is unknown, its first characters (`start`) decide."""
    return file.suffix in PAGES or (file.suffix not in SUFFIXES and bool(PAGE_START.match(start)))


def starts_with_foreign_tag(markup: str) -> bool:
    """Return whether the markup starts with a tag that HTML does not have."""
    from lxml.html.defs import tags

    return bool((tag := re.match(r"<([\w:.-]+)", markup)) and tag[1].lower() not in tags)


def _is_hidden(tag: str, attributes: Mapping[str, str]) -> bool:
    # `display:none` is ignored on <body>, because pages often hide the body only until a script has loaded.
    is_styled_away = tag != "body" and "display:none" in attributes.get("style", "").replace(" ", "")
    return tag in _INVISIBLE or "hidden" in attributes or is_styled_away


class _VisibleText:
    """Collects an HTML page's titles and visible text from the events of lxml's streaming parser.

    No element tree is built, because libxml2 silently truncates trees at a depth of 2,048, which a page with
    unclosed tags soon reaches. Instead, the list `runs` gets an item whenever a block element such as <p>
    starts or ends. The item holds the tag and the pieces of text that follow it.
    """

    def __init__(self, max_depth: int) -> None:
        self.runs: list[tuple[str, list[str]]] = [("body", [])]
        self.titles: list[list[str]] = []
        self.max_depth, self.depth, self.hidden_depth, self.svg_depth = max_depth, 0, 0, 0
        self.last_event = ""

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self.depth += 1
        if self.depth > self.max_depth:
            raise Unusable(
                f"its tags are nested over {self.max_depth:,} deep: close them, or save it as text"
            )
        self.svg_depth += tag == "svg"
        if tag == "title":
            self.titles.append([])
        if self.hidden_depth or _is_hidden(tag, attributes):
            # A hidden block element, such as <div hidden>, still separates the words on either side of it.
            if not (self.hidden_depth or tag in _INLINE or tag in _INVISIBLE):
                self.runs.append((tag, []))
            self.hidden_depth += 1
        elif tag not in _INLINE:
            self.runs.append((tag, []))
        elif tag == "a" and self.last_event == "</a>":
            self.runs[-1][1].append(" ")
        self.last_event = f"<{tag}>"

    def end(self, tag: str) -> None:
        self.depth -= 1
        self.svg_depth -= tag == "svg"
        if self.hidden_depth:
            self.hidden_depth -= 1
        elif tag not in _INLINE:
            self.runs.append((tag, []))
        self.last_event = f"</{tag}>"

    def data(self, text: str) -> None:
        if self.last_event == "<title>":
            self.titles[-1] += [] if self.svg_depth else [text]
            return
        if not self.hidden_depth:
            self.runs[-1][1].append(_SUPERSCRIPT + text if self.last_event == "<sup>" else text)
        self.last_event = ""

    def close(self) -> None:
        pass


def title_and_text(html: str) -> tuple[str, str]:
    """Return a page's title, and the text that a browser would show."""
    import html_text
    from lxml import etree

    # Remove </body> and </html>, so that any text after them is extracted too, as a browser would show it.
    html = "<html>" + re.sub(r"(?i)</(?:body|html)\s*>", "", html)
    page = _VisibleText(max(_FREE_DEPTH, _MAX_DEPTH_TIMES_TAGS // html.count("<")))
    # Without `huge_tree`, the parser would stop at a large inline image.
    parser = etree.HTMLParser(target=page, encoding="utf-8", huge_tree=True)
    content = html.encode()
    # Feed the HTML in blocks, so that parsing stops early if the nesting turns out to be too deep.
    for start in range(0, len(content), 2**16):
        parser.feed(content[start : start + 2**16])
    parser.close()
    # The html_text library inserts the line breaks, but it needs an element tree. Build a flat one, with an
    # empty element before each stretch of text.
    flat, line_ends = etree.Element("body"), html_text.NEWLINE_TAGS | html_text.DOUBLE_NEWLINE_TAGS
    for tag, pieces in page.runs:
        # A superscript number gets a caret, so that 10<sup>3</sup> does not become 103.
        text = re.sub(rf"{_SUPERSCRIPT}(?=[-−]?\d)", "^", "".join(pieces)).replace(_SUPERSCRIPT, "")
        etree.SubElement(flat, tag if tag in line_ends else "span").tail = _CONTROL.sub(" ", text)
    title = "".join(next(filter(None, page.titles), []))
    return " ".join(title.split()), html_text.etree_to_text(flat)
