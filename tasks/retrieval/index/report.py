"""The report of `retrieval index`: the index's size, model, numeric and date fields, and what changed."""

from collections.abc import Sequence

from silversmith.infra import storage
from silversmith.infra.terminal import counted
from silversmith.tasks.common.readers.columns import quoted_names
from silversmith.tasks.common.reports.conclusions import Conclusion
from silversmith.tasks.common.reports.report import Report, Table
from silversmith.tasks.retrieval.citations.steps import CitationSummary
from silversmith.tasks.retrieval.index.field_types import FieldType
from silversmith.tasks.retrieval.index.manifest import Manifest
from silversmith.tasks.retrieval.index.plan import Plan
from silversmith.tasks.retrieval.index.update import Changes


def _citation_lines(citations: CitationSummary | None) -> list[str]:
    if not citations:
        return []
    if not citations.cited:
        return ["Citations: none of them names a document of the index, by its id or its DOI."]
    sentences, weights = counted(citations.sentences, "sentence"), citations.weights
    lines = [
        f"Citations: {sentences} and {counted(citations.reference_lists, 'reference list')} "
        f"cite {counted(citations.cited, 'document')}."
    ]
    if citations.sentences:
        learned = f"learned from {weights.queries:,} held-out sentences"
        origin = learned if weights.queries else "the defaults, since there are too few to learn from"
        figures = f"{weights.words:g} by words"
        figures += f", {weights.meaning:g} by meaning, and a mix of {weights.mix:g}" * bool(weights.mix)
        lines.append(f"Their weights are {origin}: {figures}.")
    return lines


def _conclusion(
    new: Manifest,
    changes: Changes,
    written: int,
    fields: Sequence[FieldType],
    citations: CitationSummary | None,
) -> Conclusion:
    lines = [f"The index has {counted(new.documents, 'document')}, of which this run wrote {written:,}."]
    if lost := changes.lost:
        lines.append(f"It dropped or overwrote {counted(len(lost), 'paper')}: {quoted_names(lost)}.")
    lines += [f"Model: {new.model_label}.", *_citation_lines(citations)]
    if fields:
        lines.append(f"Typed fields: {', '.join(f'{field.name} ({field.kind})' for field in fields)}.")
    lines += [field.convention for field in fields if field.convention]
    warnings = [
        f"{field.ambiguity} Until then, --where cannot order it." for field in fields if field.ambiguity
    ]
    if changes.texts_kept:
        warnings.append(
            f"{counted(changes.texts_kept, 'record')} lacked a title or a text that the index has. "
            "The index's own were kept: give --replace to overwrite them."
        )
    return Conclusion(lines=lines, warnings=warnings)


def index_report(
    old: Manifest | None,
    new: Manifest,
    changes: Changes,
    plan: Plan,
    fields: Sequence[FieldType],
    citations: CitationSummary | None,
) -> Report:
    """Report the size of the updated index, the documents that were written or dropped, and any warnings."""
    names = filter(None, [*(segment.name for segment in new.segments), new.citations_folder])
    folders = (f"{new.segments_folder}/{name}" for name in names)
    megabytes = sum(size for folder in folders for size in storage.sizes(folder).values()) / 1e6
    written = plan.entries.count
    counts = (old.documents if old else 0, new.documents, written, len(new.segments))
    row = [new.model, *(f"{count:,}" for count in counts), f"{megabytes:.1f}"]
    note = "The model was adapted to this corpus." if plan.choice.needs_adapting else ""
    table = Table("Index", ["Model", "Documents before", "Now", "Written", "Segments", "MB"], [row], note)
    metrics = {"documents": new.documents, "documents_written": written}
    if citations:
        metrics |= {"citing_sentences": citations.sentences, "cited_documents": citations.cited}
    return Report(
        "Indexing", [table], metrics=metrics, conclusion=_conclusion(new, changes, written, fields, citations)
    )
