"""Turn the rows of a table and the fields of a JSON answer into pairs of a context and a value.

For example, the last cell of the row "| Lite | $5 |" becomes ("Lite, Monthly cost:", "$5").
"""

from collections.abc import Iterator

from silversmith.models.factcheck.claims.check_worthiness import CLAIM, classify
from silversmith.models.factcheck.claims.clauses import is_fragment
from silversmith.models.factcheck.claims.markdown import Block
from silversmith.models.factcheck.evidence.structured_data import leaves, unquoted
from silversmith.models.factcheck.evidence.terms import WORD
from silversmith.models.text.offsets import TracedText
from silversmith.models.text.spans import Span

_MARKS = {**dict.fromkeys("✓✔✅☑", "yes"), **dict.fromkeys("✗✘❌✖", "no")}
# The value of such a key is the answer itself, and is read as prose. A bare list's items have the key "".
_ANSWER_KEYS = ("", "answer", "final answer", "response", "summary")
# A field is checked if its probability of being a claim reaches this value. Few fields are not claims.
_DOUBT = 0.1
_BOOLEANS = {"true": "yes", "false": "no"}


def _context(subject: str, name: str) -> str:
    """Return the words that make a statement of a value, given what it is about and its column or key."""
    words = ", ".join(each for each in (subject, name) if WORD.search(each))
    return words and f"{words}:"


def row_values(row: Block, number: int) -> Iterator[tuple[str, TracedText | None, TracedText]]:
    """Yield each cell of a table's row as (a context with the row and the column, the row's name, the cell).

    The first cell names the row, unless it is just the row's `number`.
    """
    marked = (
        cell.rewritten(_MARKS[cell.text[0]]) if cell.text.rstrip("\ufe0f") in _MARKS else cell
        for cell in row.parts
    )
    cells = [(name, cell) for name, cell in zip(row.header, marked, strict=True) if WORD.search(cell.text)]
    if cells[1:] and cells[0][1].text.rstrip(".") == str(number):
        del cells[0]
    subject = cells[0][1] if cells[1:] else None
    for name, cell in cells[1:] or cells:
        yield _context(subject.text if subject else "", name), subject, cell


def json_values(answer: TracedText) -> Iterator[tuple[Span, str, TracedText | None]]:
    """Yield each field of a JSON answer as its span in the response, a context, and its value.

    The context has the field's keys, after the first text in the same object, which usually names the object.
    The value is None if the field is null or describes the answer itself, as "confidence" does.
    """
    subjects: dict[object, tuple[str, str]] = {}
    for leaf in leaves(answer.text):
        span, value, keys = (
            answer.origin((leaf.start, leaf.value[1])),
            unquoted(answer.cut(leaf.value)),
            " ".join(leaf.path),
        )
        if value.text == "null" or not WORD.search(value.text):
            yield span, "", None
        elif keys in _ANSWER_KEYS:
            yield span, "", value
        elif classify(f"{keys}: {value.text}", "field", _DOUBT) != CLAIM:
            yield span, "", None
        else:
            value = value.rewritten(_BOOLEANS.get(value.text, value.text))
            subject_keys, subject = subjects.get(owner := (leaf.record, leaf.path[:-1]), (keys, ""))
            # The items of a list share their keys, and none is the subject of the others.
            yield span, _context(subject if subject_keys != keys else "", keys), value
            if (
                not subject
                and value.text[0].isalpha()
                and value.text not in _BOOLEANS.values()
                and is_fragment(value.text)
            ):
                subjects[owner] = keys, value.text
