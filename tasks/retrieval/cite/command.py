"""Search an index for each sentence of a draft, and show the suggested papers with their evidence."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from silversmith.infra import storage
from silversmith.infra.terminal import counted, progress_bar
from silversmith.infra.urls import redact
from silversmith.models.retrieval.search.hits import Hit
from silversmith.tasks.common.reports.conclusions import Conclusion
from silversmith.tasks.common.reports.report import Example, Passage, Report, highlighted
from silversmith.tasks.common.writers.rows import write_rows
from silversmith.tasks.retrieval.cite.bibtex import add_entries
from silversmith.tasks.retrieval.cite.draft import Sentence, read_draft
from silversmith.tasks.retrieval.config import Citing
from silversmith.tasks.retrieval.index.manifest import open_with_manifest
from silversmith.tasks.retrieval.search import cited_as_passage


def _suggestion(hit: Hit, keys: Mapping[str, str]) -> dict[str, Any]:
    shown = ("id", "title", "score", "snippet", "matches", "cited_by", "cited_as")
    return {name: value for name, value in asdict(hit).items() if name in shown} | {"key": keys.get(hit.id)}


def _example(row: Mapping[str, Any]) -> Example:
    passages = [Passage("draft", [(row["sentence"], "")])]
    for rank, paper in enumerate(row["papers"], 1):
        name = f"key {paper['key']}" if paper["key"] else f"id {paper['id']}"
        cited_by = f", cited by {paper['cited_by']:,}" * bool(paper["cited_by"])
        passages.append(Passage(f"{rank}.", [(paper["title"], "good"), (f" ({name}{cited_by})", "")]))
        passages.append(highlighted("says", paper["snippet"], paper["matches"]))
        passages += [cited_as_passage(paper["cited_as"])] if paper["cited_as"] else []
    return Example(f"Line {row['line']}", "good", "" if row["papers"] else "nothing matches well", passages)


def _flat_rows(rows: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """Return a row for each suggested paper, as a spreadsheet wants them."""
    return [
        {"line": row["line"], "sentence": row["sentence"], "rank": rank}
        | {name: paper[name] for name in ("id", "key", "title", "score", "cited_by", "snippet")}
        | {f"citing_{name}": (paper["cited_as"] or {}).get(name) for name in ("text", "id", "title")}
        for row in rows
        for rank, paper in enumerate(row["papers"], 1)
    ]


def cite(settings: Citing) -> tuple[Any, ...]:
    """Run `retrieval cite`. Return the data for JSON output, and then the items for the terminal."""
    sentences = read_draft(settings.draft, settings.encoding)
    index, manifest = open_with_manifest(settings.index, settings.device)
    found = dict[Sentence, list[Hit]]()
    with progress_bar("cite") as progress:
        for sentence in sentences:
            hits = index.search(sentence.text, settings.top_k, where=settings.where, operators=False)
            found[sentence] = [hit for hit in hits if not hit.is_weak]
            progress(len(found) / len(sentences))
    papers = [hit for hits in found.values() for hit in hits]
    keys = add_entries(settings.bibtex, papers) if settings.bibtex else {}
    rows = [
        {"line": line, "span": span, "sentence": text, "papers": [_suggestion(hit, keys) for hit in hits]}
        for (text, span, line), hits in found.items()
    ]
    answered = sum(map(bool, found.values()))
    lines = [
        f"Papers are suggested for {answered} of {counted(len(rows), 'sentence')}. Read before you cite."
    ]
    lines.append(f"Model: {manifest.model_label}.")
    if settings.bibtex and keys:
        lines.append(f"BibTeX of {counted(len(keys), 'paper')}: {redact(settings.bibtex)}")
    examples = list(map(_example, rows))
    if settings.html:
        page = Report("Papers to cite", examples={"Sentences": examples}, conclusion=Conclusion(lines=lines))
        storage.write_bytes(settings.html, page.html().encode())
    if settings.out:
        write_rows(settings.out, _flat_rows(rows))
        return rows, *lines, f"Suggestions: {redact(settings.out)}"
    return rows, *examples, *lines
