"""An HTML page as the text that a browser would show."""

import re

from silversmith.tasks.common.reading.files import File
from silversmith.tasks.common.reading.kinds import PAGES, SUFFIXES

# html-text would put a space around each, in the middle of a word too.
_INLINE = "a abbr b cite code em font i mark q s small span strong sub sup u wbr".split()
_HIDDEN = (
    ".//title | .//template | .//noscript | .//*[@hidden]"
    " | .//*[contains(translate(@style, ' ', ''), 'display:none')][not(self::body)]"
)


def is_page(file: File, start: str) -> bool:
    """A page on the web often has no extension."""
    is_unnamed = file.suffix not in SUFFIXES
    return file.suffix in PAGES or (
        is_unnamed and bool(re.match(r"(?i)(?:\s|<!--.*?-->|<\?xml.*?>)*+<(?:!doctype html|html)", start))
    )


def title_and_text(html: str) -> tuple[str, str]:
    import html_text
    import lxml.html
    from lxml import etree

    # A browser shows what follows the closing tags. Without `huge_tree`, a large image would end the page.
    html = re.sub(r"(?i)</(?:body|html)\s*>", "", html)
    tree = lxml.html.fromstring(
        f"<html>{html}".encode(), parser=lxml.html.HTMLParser(encoding="utf-8", huge_tree=True)
    )
    title = " ".join(tree.xpath("string(.//title[not(ancestor::svg)])").split())
    for hidden in tree.xpath(_HIDDEN):
        hidden.clear(keep_tail=True)
    for link in tree.xpath(".//a[following-sibling::node()[1][self::a]]"):
        link.tail = " "
    for exponent in tree.iter("sup"):
        # 10<sup>3</sup> is not 103.
        exponent.text = re.sub(r"^(?=[-−]?\d)", "^", exponent.text or "")
    etree.strip_tags(tree, *_INLINE)
    return title, html_text.extract_text(tree)
