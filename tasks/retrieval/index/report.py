"""What a run of `index` says of the index and of what it changed."""

from collections.abc import Sequence

from silversmith.infra import storage
from silversmith.infra.terminal import counted
from silversmith.tasks.common.readers.fields import listed
from silversmith.tasks.common.reports.conclusions import Conclusion
from silversmith.tasks.common.reports.report import Report, Table
from silversmith.tasks.retrieval.index.field_types import FieldType
from silversmith.tasks.retrieval.index.manifest import IndexCard
from silversmith.tasks.retrieval.index.update import Changes


def _conclusion(card: IndexCard, changes: Changes, written: int, fields: Sequence[FieldType]) -> Conclusion:
    lines = [f"The index has {counted(card.documents, 'document')}, of which this run wrote {written:,}."]
    if lost := [*changes.gone, *(rewrite.id for rewrite in changes.other_papers)]:
        lines.append(f"It dropped or overwrote {counted(len(lost), 'paper')}: {listed(lost)}.")
    lines.append(f"Model: {card.model_label}.")
    if fields:
        lines.append(f"Typed fields: {', '.join(f'{field.name} ({field.kind})' for field in fields)}.")
    lines += [field.assumption for field in fields if field.assumption]
    warnings = [
        f"{field.ambiguity} Until then, --where cannot order it." for field in fields if field.ambiguity
    ]
    if changes.texts_kept:
        warnings.append(
            f"{counted(changes.texts_kept, 'record')} had a title alone, where the index has the text too. "
            "The index's own were kept: give --replace to overwrite them."
        )
    return Conclusion(lines=lines, warnings=warnings)


def index_report(
    folder: str,
    old: IndexCard | None,
    new: IndexCard,
    changes: Changes,
    written: int,
    adapted: bool,
    fields: Sequence[FieldType],
) -> Report:
    sizes = (size for segment in new.segments for size in storage.sizes(f"{folder}/{segment.name}").values())
    counts = (old.documents if old else 0, new.documents, written, len(new.segments))
    row = [new.model, *(f"{count:,}" for count in counts), f"{sum(sizes) / 1e6:.1f}"]
    note = "The model was adapted to this corpus." * adapted
    table = Table("Index", ["Model", "Documents before", "Now", "Written", "Segments", "MB"], [row], note)
    metrics = {"documents": new.documents, "documents_written": written}
    return Report("Indexing", [table], metrics=metrics, conclusion=_conclusion(new, changes, written, fields))
