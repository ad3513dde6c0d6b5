"""Read a reviewer's decisions: rows of an audit's suggestions, each marked as accept, reject or edit."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

from silversmith.errors import SilversmithError
from silversmith.models.treebank.columns import ENTITIES, TREE, column_named, label_pattern
from silversmith.models.treebank.formats.sentence_blocks import MAX_LINES
from silversmith.models.treebank.formats.tag_schemes import span_tags
from silversmith.tasks.common.readers.columns import ID, Field, Unusable, as_text
from silversmith.tasks.common.readers.decoding import UTF8_ONLY
from silversmith.tasks.common.readers.discovery import find_files
from silversmith.tasks.common.readers.extensions import JSON, TABLES
from silversmith.tasks.common.readers.opening import File
from silversmith.tasks.common.readers.records import valid_records
from silversmith.tasks.common.readers.request import Request

FORMAT_VERSION = 1

_IDENTIFYING_FIELDS = ("file", "sent_id", "token_id", "line", "form", "label")


def as_number(value: Any) -> int:
    """Convert a cell to a whole number, accepting a spreadsheet's "4.0" or "4,0"."""
    if not (number := re.fullmatch(r"\s*([0-9]{1,9})(?:[.,]0+)?\s*", str(value))):
        raise Unusable(f"is {str(value)[:20]!r}, not a whole number")
    return int(number[1])


def _unescaped(value: Any) -> str:
    """Remove the apostrophe that stops a spreadsheet from running a cell as a formula: '=x gives =x."""
    return re.sub(r"^'(?=[-=+@])", "", as_text(value))


def _as_label(value: Any) -> str:
    return _unescaped(value).strip()


def _as_score(value: Any) -> float | None:
    """Parse a spreadsheet cell as an error score from 0 to 1. Return None if the value is invalid.

    An invalid score is tolerated, because scores are needed only for re-ranking, and not to apply
    corrections.
    """
    try:
        score = float(str(value).replace(",", "."))
    except ValueError:
        return None
    return score if 0 <= score <= 1 else None


def _as_companion_change(value: Any) -> tuple[int, int, str]:
    """Parse a cell such as "4:2:obj", which says that word 4 must also change, to head 2 and label obj."""
    if not (parts := re.fullmatch(r"\s*([0-9]{1,9}):([0-9]{1,9}):([^\s|]+)\s*", str(value))):
        raise Unusable(f"is {str(value)[:20]!r}, not a word's id, head and label, as in 4:2:obj")
    return int(parts[1]), int(parts[2]), parts[3]


def _as_decision(value: Any) -> str:
    if (word := str(value).strip().lower()) not in ("accept", "reject", "edit"):
        raise Unusable(f"is {word[:20]!r}: use accept, reject or edit")
    return word


def _as_version(value: Any) -> int:
    if as_number(value) > FORMAT_VERSION:
        raise Unusable(f"is {value}, and this release reads up to {FORMAT_VERSION}: upgrade Silversmith")
    return as_number(value)


def _field(name: str, convert: Callable[[Any], Any], required: bool = True) -> Field:
    return Field(name, convert=convert, required=required)


def _mark_decision_column(file: File, raw: Any) -> Any:
    """Record in a raw row of a reviewer's file whether the row has a "decision" column at all.

    Once the row is parsed, a blank cell and a missing column look the same.
    """
    if not isinstance(raw, dict):
        return raw
    return raw | {_HAS_DECISION.name: _has_decision_column(file, tuple(raw))}


@lru_cache(maxsize=64)
def _has_decision_column(file: File, columns: tuple[str, ...]) -> bool:
    """Return whether a reviewer's file has a column named "decision".

    Raise an error if one of the columns that the reviewer fills in seems to be misspelt, as in "decison".
    Those columns are "decision", "new_head" and "new_label".
    """
    unknown = {
        name.strip().lower(): name for name in columns if not any(known.matches([name]) for known in _FIELDS)
    }
    for field in _FIELDS:
        if field.name in ("decision", "new_head", "new_label") and not field.matches(columns):
            for near in get_close_matches(field.name, unknown, 1, 0.75):
                raise SilversmithError(
                    f"{file.shown} has a column {unknown[near]!r}. Call it {field.name!r}."
                )
    return any(known.matches(columns) for known in _FIELDS if known.name == "decision")


_FIELDS = (
    ID,
    *(_field(name, _unescaped) for name in ("file", "sent_id", "label")),
    _field("token_id", as_number),
    *(_field(name, as_number, False) for name in ("line", "last_token_id", "predicate")),
    *(_field(name, as_number, False) for name in ("head", "suggested_head", "new_head")),
    _field("column", lambda value: column_named(as_text(value)), False),
    _field("also", _as_companion_change, False),
    _field("score", _as_score, False),
    *(_field(name, _as_label, False) for name in ("suggested_label", "new_label")),
    Field("form", may_be_blank=True),
    _field("decision", _as_decision, False),
    _field("format_version", _as_version, False),
)
_HAS_DECISION = _field("has_decision_column", bool, False)
# Files of review decisions are always read as UTF-8. --encoding applies only to the treebank files.
_REQUEST = Request((*_FIELDS, _HAS_DECISION), UTF8_ONLY, adapt=_mark_decision_column)


@dataclass(frozen=True)
class Decision:
    """A reviewer's decision to correct one word or entity, or to leave it as it is.

    `head` and `label` are the annotation at the time of the audit. `arc` is the corrected (head, label), or
    None if the reviewer rejected the suggestion. Heads are 0 unless trees are audited.

    The field `also` is the (id, head, label) of a second word that must change to keep the tree valid.
    `place` is the file and line from which the decision was read, for error messages.
    """

    place: str
    file: str
    sent_id: str
    token_id: int
    line: int | None
    form: str
    head: int
    label: str
    arc: tuple[int, str] | None
    column: str = TREE
    last_token_id: int | None = None
    predicate: int = 0
    also: tuple[int, int, str] | None = None
    score: float | None = None

    @property
    def ids(self) -> range:
        """The ids of the words that the reviewer decided on: one word, or all the words of an entity."""
        return range(self.token_id, (self.last_token_id or self.token_id) + 1)

    def is_about(self, form: str, head: int, label: str) -> bool:
        """Return whether a word's current form, head and label are still those that the reviewer saw."""
        is_same_head = self.column != TREE or head == self.head
        # The word's form may differ in the reviewer's file in two ways. An apostrophe may have been put
        # before it, to stop a spreadsheet from running it as a formula. Or a form of only spaces may be read
        # as "".
        return self.form in (form, f"'{form}", form.strip()) and label == self.label and is_same_head

    def row(self) -> dict[str, Any]:
        """Convert a reviewer's rejection of a suggested fix back to a row of a decisions file.

        Call this only on a rejection, because the row always says "reject".
        """
        own = {"head": self.head} if self.column == TREE else {"column": self.column}
        given = {name: getattr(self, name) for name in (*_IDENTIFYING_FIELDS, "last_token_id", "predicate")}
        known = {name: value for name, value in given.items() if value not in (None, 0)}
        return {**known, **own, "decision": "reject"}


def _check_label(decision: Decision, label: str) -> None:
    """Raise an error if a reviewer's new label is invalid, such as a POS tag that contains a space.

    An entity's label must be a type such as "PER", or "O", or one tag for each word, as in "O B-PER".
    """
    if not (re.fullmatch(label_pattern(decision.column), label) and label.isprintable()):
        raise SilversmithError(
            f"{decision.place}: the new label is {label[:20]!r}, which no treebank can hold."
        )
    if decision.column == ENTITIES and not (
        len(decision.ids) < MAX_LINES and span_tags(label, len(decision.ids))
    ):
        raise SilversmithError(
            f"{decision.place}: {label[:40]!r} does not fit {len(decision.ids)} words. "
            "Give a type, O, or a tag for each word."
        )


def _decision(row: dict[str, Any]) -> Decision:
    """Convert a row that the reviewer has filled in to a `Decision`, and check its new head and label."""
    place, column = ", line ".join(str(row["id"]).rsplit(":", 1)), row["column"] or TREE
    if column == TREE and row["head"] is None:
        raise SilversmithError(f"{place}: the row has no head, and no column to say what else it is about.")
    decision = Decision(
        place,
        **{name: row[name] for name in _IDENTIFYING_FIELDS},
        head=row["head"] if column == TREE else 0,
        arc=None,
        column=column,
        last_token_id=row["last_token_id"] if column == ENTITIES else None,
        predicate=row["predicate"] or 0,
        score=row["score"],
    )
    if row["decision"] == "reject":
        return decision
    # If the reviewer filled in new_head or new_label, that value is used instead of the suggested one.
    sources = ("new", "suggested") if row["decision"] == "accept" else ("new",)
    head, label = (
        next((value for source in sources if (value := row[f"{source}_{part}"]) is not None), None)
        for part in ("head", "label")
    )
    if label is None and (head is None or column != TREE):
        raise SilversmithError(
            f"{place}: to {row['decision']}, give {'new_head or ' * (column == TREE)}new_label."
        )
    if label is not None:
        _check_label(decision, label)
    arc = (decision.head if head is None or column != TREE else head, label or decision.label)
    is_as_suggested = column == TREE and row["decision"] == "accept" and row["new_head"] is None
    return replace(decision, arc=arc, also=row["also"] if is_as_suggested else None)


def read_decisions(urls: Sequence[str]) -> list[Decision]:
    """Read a reviewer's decisions from files, skipping the rows that are still undecided.

    A row with a blank `decision` counts as an edit if `new_head` or `new_label` is filled in. An empty file
    is allowed.
    """
    decisions: list[Decision] = []
    for file in find_files(urls, (*JSON, *TABLES)):
        rows = list(valid_records([file], _REQUEST)) if file.size else []
        decided = [row for row in rows if row["decision"] or row["new_label"] or row["new_head"] is not None]
        if len(decided) < len(rows) and not any(row[_HAS_DECISION.name] for row in rows):
            raise SilversmithError(
                f"{file.shown} has no column 'decision'. Give it one that says accept, reject or edit."
            )
        decisions += map(_decision, decided)
    return decisions
