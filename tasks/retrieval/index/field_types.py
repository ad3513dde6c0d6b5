"""Tell the user which fields of an index are numbers or dates, and which of them no filter can order."""

from dataclasses import dataclass

from silversmith.infra.engine import step
from silversmith.models.retrieval.index.fields import TypedField, field_names
from silversmith.models.retrieval.index.segment import Segment
from silversmith.tasks.retrieval.index.segments import StoredSegment

_MOST_FIELDS = 50


@dataclass(frozen=True)
class FieldType:
    """`ambiguity` says which value can be read in two ways, and `assumption` which way was taken."""

    name: str
    kind: str
    ambiguity: str | None
    assumption: str | None


@step("type fields")
def field_types(stored: list[StoredSegment]) -> list[FieldType]:
    """Those of the commonest fields whose values are mostly numbers or dates."""
    segments = [Segment(own.files.local(), own.removed) for own in stored]
    fields = (TypedField(name, segments) for name in field_names(segments)[:_MOST_FIELDS])
    return [
        FieldType(
            field.name,
            field.kind,
            field.ambiguity(field.ambiguous) if field.ambiguous.any() else None,
            field.assumption(),
        )
        for field in fields
        if field.is_mostly_read
    ]
