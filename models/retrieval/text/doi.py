"""DOIs, which are the same in any letter case and after any resolver's address."""

import re
from urllib.parse import unquote

_DOI = re.compile(r"(?i)(?:(?P<url>\S*doi\.org/)|(?:info:)?doi[:/ ]\s*)*(?P<doi>10\.\d[\d.]*(?:/|%2F)\S+)")


def normal_doi(written: str) -> str | None:
    """The DOI in lower case and with no prefix, or None if the text is no DOI."""
    if not (match := _DOI.fullmatch(written.strip())):
        return None
    return (unquote(match["doi"]) if match["url"] else match["doi"]).lower()
