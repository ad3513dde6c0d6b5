"""PubMed's XML."""

from functools import partial
from typing import IO, Any

from silversmith.errors import SilversmithError
from silversmith.tasks.common.readers.bibliographies.columns import record_of
from silversmith.tasks.common.readers.files import File
from silversmith.tasks.common.readers.formats.parsers import Parsed

_PATHS = (
    "*/PMID",
    ".//ArticleTitle .//BookTitle .//VernacularTitle",
    ".//Abstract/AbstractText .//OtherAbstract/AbstractText",
    ".//KeywordList/Keyword",
    ".//AuthorList/Author",
    ".//PubDate/Year .//PubDate/MedlineDate",
    ".//Journal/Title",
    "*/ArticleIdList/ArticleId[@IdType='doi'] .//ELocationID[@EIdType='doi']",
)


def _text_in(element: Any) -> str:
    """10<sup>3</sup> is not 103."""
    inner = "".join(_text_in(child) + (child.tail or "") for child in element)
    return ("^" if element.tag == "sup" else "") + (element.text or "") + inner


def _of_article(article: Any, path: str) -> list[str]:
    found = article.findall(path)
    if path.endswith("Author"):
        return [", ".join(map(_text_in, one.xpath("CollectiveName | LastName | ForeName"))) for one in found]
    labels = (one.get("Label", "").removeprefix("UNLABELLED") for one in found)
    return [
        f"{label}: {_text_in(one)}" if label else _text_in(one)
        for label, one in zip(labels, found, strict=True)
    ]


def parse_pubmed_xml(stream: IO[str], file: File) -> Parsed:
    from lxml import etree

    tags = ("PubmedArticle", "PubmedBookArticle")
    parser = etree.XMLPullParser(
        tag=tags, encoding="utf-8", resolve_entities=False, no_network=True, remove_comments=True
    )
    try:
        for number, block in enumerate(iter(partial(stream.read, 2**16), "")):
            parser.feed((block if number else block.lstrip()).encode())
            for _, article in parser.read_events():
                yield article.sourceline, record_of(_PATHS, partial(_of_article, article))
                article.clear()
        parser.close()
    except etree.XMLSyntaxError as error:
        raise SilversmithError(f"{file.shown} is not whole XML: {error.msg}. Export it again.") from error
