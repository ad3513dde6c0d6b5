"""An HTML page as the text that a browser would show."""

import re
from collections.abc import Mapping

from silversmith.tasks.common.readers.fields import Unusable
from silversmith.tasks.common.readers.file_types import PAGE_START, PAGES, SUFFIXES
from silversmith.tasks.common.readers.files import File

# These may stand in the middle of a word, so they get no space around them.
_INLINE = {*"a abbr b cite code em font i mark q s small span strong sub sup u wbr".split()}
_INVISIBLE = {*"applet frame frameset link meta noframes noscript script style template title".split()}
# lxml refuses to store these.
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# Marks the start of a superscript. The parser lets no NUL of the page's own through.
_RAISED = "\0"
# For a stray tag, the parser looks through all the open ones. Depth times tags is therefore limited.
_FREE_DEPTH, _MAX_DEPTH_TIMES_TAGS = 512, 10**9


def is_page(file: File, start: str) -> bool:
    """A page on the web often has no extension."""
    return file.suffix in PAGES or (file.suffix not in SUFFIXES and bool(PAGE_START.match(start)))


def starts_with_foreign_tag(markup: str) -> bool:
    from lxml.html.defs import tags

    return bool((tag := re.match(r"<([\w:.-]+)", markup)) and tag[1].lower() not in tags)


def _is_hidden(tag: str, attributes: Mapping[str, str]) -> bool:
    # Scripts often hide the body until it has loaded.
    is_styled_away = tag != "body" and "display:none" in attributes.get("style", "").replace(" ", "")
    return tag in _INVISIBLE or "hidden" in attributes or is_styled_away


class _VisibleText:
    """A target for lxml's parser, which collects the title and the visible text as the tags go by.

    libxml2's own tree silently ends at a depth of 2,048, which a page with unclosed tags soon reaches.
    `runs` has each start and end of a block, as its tag with the pieces of text that follow.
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
            # The hidden block still parts the text around it.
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
            self.runs[-1][1].append(_RAISED + text if self.last_event == "<sup>" else text)
        self.last_event = ""

    def close(self) -> None:
        pass


def title_and_text(html: str) -> tuple[str, str]:
    import html_text
    from lxml import etree

    # A browser shows what follows the closing tags. Without `huge_tree`, a large image would end the page.
    html = "<html>" + re.sub(r"(?i)</(?:body|html)\s*>", "", html)
    page = _VisibleText(max(_FREE_DEPTH, _MAX_DEPTH_TIMES_TAGS // html.count("<")))
    parser = etree.HTMLParser(target=page, encoding="utf-8", huge_tree=True)
    content = html.encode()
    # Fed in blocks, the parser stops soon after the target has raised.
    for start in range(0, len(content), 2**16):
        parser.feed(content[start : start + 2**16])
    parser.close()
    flat, line_ends = etree.Element("body"), html_text.NEWLINE_TAGS | html_text.DOUBLE_NEWLINE_TAGS
    for tag, pieces in page.runs:
        # 10<sup>3</sup> is not 103.
        text = re.sub(rf"{_RAISED}(?=[-−]?\d)", "^", "".join(pieces)).replace(_RAISED, "")
        etree.SubElement(flat, tag if tag in line_ends else "span").tail = _CONTROL.sub(" ", text)
    title = "".join(next(filter(None, page.titles), []))
    return " ".join(title.split()), html_text.etree_to_text(flat)
