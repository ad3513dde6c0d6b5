"""Find an index's metadata fields that hold numbers or dates, for the report of `retrieval index`."""

from dataclasses import dataclass

from silversmith.infra.engine import step
from silversmith.models.retrieval.index.fields import TypedField, field_names
from silversmith.tasks.retrieval.index.segments import StoredSegment

_MAX_FIELDS = 50


@dataclass(frozen=True)
class FieldType:
    """A numeric or date metadata field, with messages that tell the user how the values were parsed.

    `ambiguity` is a warning about ambiguous values, such as 03/04/2020. `convention` describes the inferred
    format, such as day before month.
    """

    name: str
    kind: str
    ambiguity: str | None
    convention: str | None


@step("type fields")
def field_types(stored: list[StoredSegment]) -> list[FieldType]:
    """Describe the index's metadata fields that hold mostly numbers or dates, such as a year.

    Only the 50 most common fields are examined.
    """
    segments = [segment.open() for segment in stored]
    fields = (TypedField(name, segments) for name in field_names(segments)[:_MAX_FIELDS])
    return [
        FieldType(
            field.name,
            field.kind,
            field.ambiguity_message(field.is_ambiguous) if field.is_ambiguous.any() else None,
            field.convention_message(),
        )
        for field in fields
        if field.is_mostly_parsed
    ]
