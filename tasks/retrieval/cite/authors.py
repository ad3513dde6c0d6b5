"""Read a record's authors, as bibliographic exports give them, into names that BibTeX takes apart rightly."""

import re
from typing import Any

# A family name followed by initials, as in PubMed's "Ek AB" and Scopus's "Ek A.B.".
_TRAILING_INITIALS = re.compile(r"(?P<family>[^,]+?) (?P<initials>(?:[A-Z]\.?-?){1,3})")


def _name(author: Any) -> str:
    """Return a name as "Given Family" or "Family, Given". S2ORC, CSL and OpenAlex give it as an object."""
    if isinstance(author, dict):
        author = author.get("author") or author
        whole = (author.get(key) for key in ("last", "family", "name", "display_name", "literal"))
        given = " ".join(
            filter(None, [author.get("first") or author.get("given"), *(author.get("middle") or [])])
        )
        return ", ".join(filter(None, (next(filter(None, whole), ""), author.get("suffix"), given)))
    name = str(author or "").strip()
    return (
        f"{match['family']}, {match['initials']}" if (match := _TRAILING_INITIALS.fullmatch(name)) else name
    )


def _split(names: str) -> list[str]:
    """Split a string of names, in which a comma may separate two people or the parts of one name."""
    if ";" in names:
        return names.split(";")
    groups = re.split(r",? (?:and|&) ", names)
    people = list[str]()
    for group in groups:
        parts = [part.strip() for part in group.split(",")]
        # "Anna Ek, Bo Ode" are two people, but "Ek, Anna" and "van der Berg, Anna Maria" are one each.
        are_whole = all(" " in part for part in parts) and not (len(parts) == 2 and group[0].islower())
        people += parts if are_whole else (", ".join(parts[at : at + 2]) for at in range(0, len(parts), 2))
    return people


def author_names(value: Any) -> list[str]:
    """Return the names in a record's value for its authors."""
    listed = _split(value) if isinstance(value, str) else value if isinstance(value, list) else [value]
    return list(filter(None, map(_name, listed)))
