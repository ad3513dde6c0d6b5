"""Normalise DOIs, which may be written in any letter case and with a prefix such as https://doi.org/."""

import re
from urllib.parse import unquote

_DOI = re.compile(r"(?i)(?:(?P<url>\S*doi\.org/)|(?:info:)?doi[:/ ]\s*)*(?P<doi>10\.\d[\d.]*(?:/|%2F)\S+)")


def normal_doi(written: str) -> str | None:
    """Return the DOI in lower case and without its prefix, or None if the text is not a DOI."""
    if not (match := _DOI.fullmatch(written.strip())):
        return None
    return (unquote(match["doi"]) if match["url"] else match["doi"]).lower()
