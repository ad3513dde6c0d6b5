"""The sample, the vocabulary and the triplets as tables, charts and examples."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from silversmith.tasks.reports import Curve, Example, Passage, Report, Table, percent, shortened
from silversmith.tasks.shards import Output

Summary = tuple[Report, dict[str, float]]


def sample_report(counts: Mapping[str, int]) -> Report:
    rows = [
        ["In the sample", f"{counts['papers']:,}"],
        ["Others that it cites, in _cited", f"{counts['cited_papers']:,}"],
    ]
    return Report("Paper sample", [Table("Papers", ["Which", "Papers"], rows)])


def vocabulary_report(phrases: Output) -> Summary:
    total, curves = phrases.values[0]["documents"], phrases.values[0]["curves"]
    covered = {name: dict(points) for name, points in curves.items()}
    sizes = sorted({k for k in (1000, 5000, 30_000) if k in covered["coverage"]} | {phrases.rows_out})
    rows = [
        [f"{k:,}", *(f"{each[k]:,} ({percent(each[k] / total)}%)" for each in covered.values())]
        for k in sizes
    ]
    first = ", ".join(phrases.shards[0].table(["phrase"])["phrase"].to_pylist()[:15])
    table = Table(
        f"Documents covered, of {total:,}",
        ["Phrases", "By coverage", "By frequency"],
        rows,
        f"First: {first}",
    )
    lines = {f"by {name}": [(k, count / total) for k, count in points] for name, points in curves.items()}
    metrics = {f"covered_by_{name}_at_{k}": each[k] for name, each in covered.items() for k in sizes}
    report = Report("Concept vocabulary", [table], [Curve("Share of the documents covered", lines, "k =")])
    return report, {"phrases": phrases.rows_out, **metrics}


def triplet_report(mined: Mapping[str, Any], sources: Sequence[str], stages: Sequence[Output]) -> Summary:
    dropped = sum((stage.dropped for stage in stages), Counter[str]())
    counts = {source: mined[source]["count"] if source in mined else 0 for source in sources}
    rows = [
        [
            source,
            f"{count:,}",
            "; ".join(
                f"{why.partition(': ')[2]}: {n:,}"
                for why, n in dropped.items()
                if why.startswith(f"{source}: ")
            ),
        ]
        for source, count in counts.items()
    ]
    examples = [
        Example(
            source,
            "good",
            f"from {triplet['citing_id']}",
            [
                Passage(role, [(shortened(triplet[role], 300), "")])
                for role in ("query", "positive", "negative")
            ],
        )
        for source in sources
        for triplet in mined.get(source, {}).get("examples", [])
    ]
    table = Table("Triplets", ["Source", "Triplets", "Dropped"], rows, words=(0, 2))
    metrics = {"triplets": sum(counts.values())} | {f"{source}_triplets": n for source, n in counts.items()}
    return Report("Triplet mining", [table], examples={"Triplets from each source": examples}), metrics
