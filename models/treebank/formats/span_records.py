"""One record of an annotation tool's export: a text, and its entities as character offsets.

The layouts are those of doccano, Prodigy and Label Studio. Each has a list of spans, and a span is a triple
of start, end and label, or an object with those.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import cached_property, partial
from itertools import accumulate
from typing import Any, NamedTuple

from silversmith.models.text.spans import Span

# How many units a tool may count for a character. JavaScript counts two for an emoji, and a browser drops the
# carriage return of a Windows line ending.
_WIDTHS: tuple[Callable[[str], int], ...] = (
    lambda character: 1,
    lambda character: 1 + (character > "\uffff"),
    lambda character: character != "\r",
    lambda character: (character != "\r") + (character > "\uffff"),
)
_UNSURE_WIDTH = re.compile("[\r\U00010000-\U0010ffff]")
_SAMPLED_RECORDS = 20
# What a new span takes from an existing one. It does not take a score, a user or a time.
_COPIED_KEYS = ("id", "from_name", "to_name", "type", "value", "text", "token_start", "token_end")


class Unreadable(Exception):
    """The reason why a record cannot be audited."""


class Labelled(NamedTuple):
    """A span's characters and label, and its index in the record's list."""

    start: int
    end: int
    label: str
    at: int


def _parts(item: Any) -> tuple[Any, Any, Any, Any] | None:
    """Return what holds a span, and the keys of its start, end and label. Any other item gives None."""
    if isinstance(item, list):
        return (item, 0, 1, 2) if len(item) > 2 else None
    if not isinstance(item, dict) or item.get("answer") == "reject":
        return None
    holder = item["value"] if isinstance(item.get("value"), dict) else item
    for start, end in (("start", "end"), ("start_offset", "end_offset")):
        for label in ("label", "labels", "type"):
            if holder.keys() >= {start, end, label}:
                return holder, start, end, label
    return None


class Layout(NamedTuple):
    """What all the records of a file share.

    Attributes:
        spans_key: The key of a record's spans, except in Label Studio's full JSON.
        text_key: The key of its text.
        width: How many units of an offset each character takes.
    """

    spans_key: str = ""
    text_key: str = "text"
    width: Callable[[str], int] = _WIDTHS[0]


def _is_task(record: dict[str, Any]) -> bool:
    """Return whether a record is a task of Label Studio's full JSON."""
    return isinstance(record.get("data"), dict) and not record.keys().isdisjoint(
        ("annotations", "predictions")
    )


def _list_path(record: dict[str, Any], key: str) -> tuple[str | int, ...] | None:
    """Return the keys that lead to a record's spans, or None if it has no accepted annotation."""
    if not _is_task(record):
        return None if record.get("answer") in ("reject", "ignore") else (key,)
    for at, each in enumerate(record.get("annotations") or ()):
        if isinstance(each, dict) and isinstance(each.get("result"), list) and not each.get("was_cancelled"):
            return "annotations", at, "result"
    return None


class SpanRecord:
    """A record's text and spans. `path` leads to its list of spans, or is None if it is not audited."""

    def __init__(self, record: dict[str, Any], layout: Layout) -> None:
        self.record, self.layout, self.path = record, layout, _list_path(record, layout.spans_key)
        items: Any = record if self.path else None
        for key in self.path or ():
            items = items[key] if isinstance(key, int) else items.get(key)
        self.items: list[Any] = items if isinstance(items, list) else []
        fields = record["data"] if isinstance(record.get("data"), dict) and "text" not in record else record
        self.texts = {key: value for key, value in fields.items() if isinstance(value, str)}

    def first_span(self) -> Any:
        return next(filter(_parts, self.items), None)

    @property
    def text(self) -> str:
        if self.layout.text_key not in self.texts:
            raise Unreadable(f"it has no text under {self.layout.text_key!r}")
        return self.texts[self.layout.text_key]

    @cached_property
    def _units(self) -> list[int]:
        """Each character's offset in the tool's units."""
        return list(accumulate(map(self.layout.width, self.text), initial=0))

    def _place(self, start: Any, end: Any, quoted: Any) -> Span:
        """Convert the tool's offsets to characters, and check them against any text that they quote."""
        # pandas writes whole numbers as 9.0 if their column has a gap.
        start, end = (int(at) if type(at) is float and at.is_integer() else at for at in (start, end))
        if not (type(start) is type(end) is int and 0 <= start <= end <= self._units[-1]):
            raise Unreadable(f"the span from {start!r:.20} to {end!r:.20} is not within its text")
        place = bisect_right(self._units, start) - 1, bisect_left(self._units, end)
        found = self.text[slice(*place)]
        if isinstance(quoted, str) and quoted.replace("\\n", "\n").split() != found.split():
            raise Unreadable(f"the span of {quoted[:30]!r} has the offsets of {found[:30]!r}")
        return place

    @cached_property
    def tokens(self) -> list[Span]:
        """The tokens that the tool showed, if the record has them."""
        given = self.record.get("tokens")
        tokens = (each for each in given if isinstance(each, dict)) if isinstance(given, list) else ()
        return [self._place(each.get("start"), each.get("end"), each.get("text")) for each in tokens]

    @cached_property
    def spans(self) -> list[Labelled]:
        spans = []
        for at, (holder, *keys) in (
            (at, parts) for at, item in enumerate(self.items) if (parts := _parts(item))
        ):
            start, end, label = (holder[key] for key in keys)
            label = label[0] if isinstance(label, list) and label else label
            place = self._place(start, end, holder.get("text") if isinstance(holder, dict) else None)
            if not (isinstance(label, str) and label.strip()):
                raise Unreadable(f"the span from {start} to {end} has no label's name")
            spans.append(Labelled(*place, label.strip(), at))
        return spans

    def fit(self) -> int:
        """Return 0 if the record is unreadable, 1 if a span starts or ends within a word, and otherwise 2."""
        try:
            text, places = self.text, [*self.tokens, *(span[:2] for span in self.spans)]
        except Unreadable:
            return 0
        return 2 - any(
            0 < cut < len(text) and text[cut - 1 : cut + 1].isalnum() for place in places for cut in place
        )

    def moved(self, item: Any, place: Span, label: str) -> Any:
        """Return a copy of a span with other characters and another label."""
        holder, *keys = _parts(item := deepcopy(item))  # type: ignore[misc]
        labels = [label, *holder[keys[2]][1:]] if isinstance(holder[keys[2]], list) else label
        for key, value in zip(keys, (*(self._units[offset] for offset in place), labels), strict=True):
            holder[key] = value
        if isinstance(holder, dict):
            starts = [start for start, _ in self.tokens]
            derived = {
                "text": self.text[slice(*place)],
                "token_start": bisect_right(starts, place[0]) - 1,
                "token_end": bisect_left(starts, place[1]) - 1,
            }
            holder |= {key: value for key, value in derived.items() if key in holder}
        return item

    def added(self, example: Any, place: Span, label: str, number: int) -> Any:
        """Return a new span, laid out as the `example` is. `number` makes its id, if it needs one."""
        holder, *keys = _parts(example := deepcopy(example))  # type: ignore[misc]
        holder[keys[2]] = holder[keys[2]][:1]
        if isinstance(example, list):
            return self.moved(example[:3], place, label)
        example = {key: value for key, value in example.items() if key in (*_COPIED_KEYS, *keys)}
        if "id" in example:
            example["id"] = number if isinstance(example["id"], int) else f"added-{place[0]}-{place[1]}"
        return self.moved(example, place, label)

    def has_attributes(self, at: int) -> bool:
        """Return whether other items repeat a span's id, as a region's attributes do in Label Studio."""
        ids = [item.get("id") if isinstance(item, dict) else None for item in self.items]
        return ids[at] is not None and ids.count(ids[at]) > 1

    def is_in_relation(self, at: int) -> bool:
        if not isinstance(item := self.items[at], dict):
            return False
        relations = [
            each for each in (*self.items, *(self.record.get("relations") or ())) if isinstance(each, dict)
        ]
        ids = [each[key] for each in relations for key in ("from_id", "to_id") if key in each]
        # Prodigy's relations have a copy of each span.
        starts = [
            each[key].get("start") for each in relations for key in ("head_span", "child_span") if key in each
        ]
        return item.get("id") in ids or item.get("start") in starts


def layout_of(records: Sequence[dict[str, Any]]) -> Layout:
    """Return the layout that fits the records best."""
    keys = Counter(
        key
        for record in records
        for key, value in record.items()
        if key != "tokens" and isinstance(value, list) and any(map(_parts, value))
    )
    layout = Layout(max(keys, key=keys.__getitem__, default=""))

    def fit(some: Sequence[dict[str, Any]], other: Layout) -> int:
        return sum(SpanRecord(record, other).fit() for record in some)

    # Label Studio's projects name the text's field as they like.
    sample = [record for record in records if SpanRecord(record, layout).first_span()][:_SAMPLED_RECORDS]
    names = sorted(SpanRecord(sample[0], layout).texts, key=lambda name: name != "text") if sample else []
    layouts = [layout._replace(text_key=name, width=width) for name in names or ["text"] for width in _WIDTHS]
    layout = max(layouts, key=partial(fit, sample))
    texts = (SpanRecord(record, layout).texts.get(layout.text_key, "") for record in records)
    telling = [record for record, text in zip(records, texts, strict=True) if _UNSURE_WIDTH.search(text)]
    return max((layout._replace(width=width) for width in _WIDTHS), key=partial(fit, telling))
