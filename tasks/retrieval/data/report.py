"""The reports of the retrieval commands `sample`, `vocab` and `mine`: their tables, charts and examples."""

from collections import Counter
from collections.abc import Mapping, Sequence

from silversmith.infra.engine.steps import RUNNER
from silversmith.tasks.common.reports.conclusions import Conclusion
from silversmith.tasks.common.reports.report import (
    Curve,
    Example,
    Passage,
    Report,
    Table,
    percent,
    shortened,
)
from silversmith.tasks.retrieval.frieren.joins import SourceSummary
from silversmith.tasks.retrieval.frieren.triplets import ROLES
from silversmith.tasks.retrieval.vocabulary.concepts import Concepts


def sample_report(papers: int, cited: int) -> Report:
    """Report how many papers were sampled, and how many others the sample cites."""
    rows = [["In the sample", f"{papers:,}"], ["Others that it cites, in _cited", f"{cited:,}"]]
    metrics = {"papers": papers, "cited_papers": cited}
    table, line = Table("Papers", ["Which", "Papers"], rows), f"Sampled {papers:,} papers."
    return Report("Paper sample", [table], metrics=metrics, conclusion=Conclusion(lines=[line]))


def vocabulary_report(concepts: Concepts) -> Report:
    """Report how well a vocabulary of keyphrases covers the corpus.

    The report shows how many documents contain any of the first k phrases. It compares two ways of choosing
    the phrases: greedy maximum coverage, and frequency.
    """
    phrases, total, curves = concepts.phrases, concepts.documents, concepts.curves
    covered = {name: dict(points) for name, points in curves.items()}
    sizes = sorted({k for k in (1000, 5000, 30_000) if k in covered["coverage"]} | {phrases.count})
    rows = [
        [f"{k:,}", *(f"{by_size[k]:,} ({percent(by_size[k] / total)}%)" for by_size in covered.values())]
        for k in sizes
    ]
    first = ", ".join(phrases.table(["phrase"])["phrase"].to_pylist()[:15])
    table = Table(
        f"Documents covered, of {total:,}",
        ["Phrases", "By coverage", "By frequency"],
        rows,
        f"First: {first}",
    )
    lines = {f"by {name}": [(k, count / total) for k, count in points] for name, points in curves.items()}
    metrics = {f"covered_by_{name}_at_{k}": by_size[k] for name, by_size in covered.items() for k in sizes}
    curve = Curve("Share of the documents covered", lines, "k =")
    conclusion = Conclusion(lines=[f"Chose {phrases.count:,} phrases from {total:,} documents."])
    metrics = {"phrases": phrases.count, **metrics}
    return Report("Concept vocabulary", [table], [curve], metrics=metrics, conclusion=conclusion)


def triplet_report(mined: Mapping[str, SourceSummary], sources: Sequence[str]) -> Report:
    """Report the mined training triplets: how many there are, why others were dropped, and examples.

    `sources` lists the kinds of triplet to report on, such as "title" and "co_citation".
    """
    dropped = sum((stage.dropped for stage in RUNNER.get().stages), Counter[str]())
    counts = {source: mined[source].count if source in mined else 0 for source in sources}
    rows = [
        [
            source,
            f"{count:,}",
            "; ".join(
                f"{reason.partition(': ')[2]}: {n:,}"
                for reason, n in dropped.items()
                if reason.startswith(f"{source}: ")
            ),
        ]
        for source, count in counts.items()
    ]
    examples = [
        Example(
            source,
            "good",
            f"from {triplet['citing_id']}",
            [Passage(role, [(shortened(triplet[role], 300), "")]) for role in ROLES],
        )
        for source in sources
        if source in mined
        for triplet in mined[source].examples
    ]
    table = Table("Triplets", ["Source", "Triplets", "Dropped"], rows, words=(0, 2))
    metrics = {"triplets": sum(counts.values())} | {f"{source}_triplets": n for source, n in counts.items()}
    return Report(
        "Triplet mining",
        [table],
        examples={"Triplets from each source": examples},
        metrics=metrics,
        conclusion=Conclusion(lines=[f"Mined {metrics['triplets']:,} triplets."]),
    )
