"""An HTML page as the text that a browser would show."""

import re

from silversmith.tasks.common.reading.files import File
from silversmith.tasks.common.reading.kinds import PAGES, SUFFIXES

# html-text would put a space around each, in the middle of a word too.
_INLINE = "a abbr b cite code em font i mark q s small span strong sub sup u wbr".split()


def is_page(file: File, start: str) -> bool:
    """A page on the web often has no extension."""
    is_unnamed = file.suffix not in SUFFIXES
    return file.suffix in PAGES or (is_unnamed and bool(re.match(r"(?i)\s*<(?:!doctype html|html)", start)))


def title_and_text(html: str) -> tuple[str, str]:
    import html_text
    from lxml import etree

    tree = html_text.parse_html(html)
    title = " ".join((tree.findtext("head/title") or "").split())
    for hidden in tree.xpath("head | .//template | .//*[@hidden]"):
        hidden.clear(keep_tail=True)
    etree.strip_tags(tree, *_INLINE)
    return title, html_text.extract_text(tree)
