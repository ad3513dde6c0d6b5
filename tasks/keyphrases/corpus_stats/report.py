"""The corpus's table of phrases, as the terminal and the page show it."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.stats import false_discovery_control, hypergeom

from silversmith.infra.engine import Row
from silversmith.infra.terminal import counted
from silversmith.tasks.common.reports.report import Bar, Bars, Report, Table, percent
from silversmith.tasks.keyphrases.corpus_stats.counts import Tally

_A_GROUP = 8
_FALSE_DISCOVERIES = 0.05
# A phrase in fewer documents can set no group apart, and would only make the test stricter for the rest.
_FEWEST_DOCUMENTS = 5


def _name(row: Row) -> str:
    return f"{row['phrase']} ({row['abbreviation']})" if row["abbreviation"] else row["phrase"]


def _phrase_table(rows: Sequence[Row], shown: int, documents: int) -> Table:
    cells = [
        [_name(row), f"{row['documents']:,}", percent(row["share"]), row["topic"]] for row in rows[:shown]
    ]
    more = f" {len(rows) - shown:,} more are not shown; --out writes them all." if len(rows) > shown else ""
    note = f"{counted(len(rows), 'phrase')} in {counted(documents, 'document')}.{more}"
    return Table("The commonest keyphrases", ["Phrase", "Documents", "%", "Topic"], cells, note, (0, 3))


def _group_table(column: str, telling: Mapping[str, list[Row]], tally: Tally) -> Table:
    cells = [
        [name, f"{len(tally.groups[name]):,}", " · ".join(map(_name, rows)) or "–"]
        for name, rows in telling.items()
    ]
    note = "These are keyphrases more often in the group than chance explains. --out has the weaker ones too."
    return Table(f"What sets each {column} apart", [column, "Documents", "Phrases"], cells, note, (0, 2))


def _bar(row: Row) -> Bar:
    label = f"{percent(row['share'])}%"
    if "share_elsewhere" in row:
        label += f", {percent(row['share_elsewhere'])}% elsewhere"
    return Bar(_name(row), row["share"], label)


def _telling(tally: Tally, by_group: list[Row]) -> dict[str, list[Row]]:
    """Each group's best phrases, of those that pass a test in which one in twenty finds may be chance."""
    telling: dict[str, list[Row]] = {name: [] for name in tally.group_names()}
    tested = [row for row in by_group if row["documents"] + row["documents_elsewhere"] >= _FEWEST_DOCUMENTS]
    inside, outside = (
        np.array([row[name] for row in tested]) for name in ("documents", "documents_elsewhere")
    )
    sizes = [len(tally.groups[row["group"]]) for row in tested]
    chances = false_discovery_control(hypergeom.sf(inside - 1, len(tally.ids), inside + outside, sizes))
    for row, chance in zip(tested, chances, strict=True):
        if chance <= _FALSE_DISCOVERIES and len(telling[row["group"]]) < _A_GROUP:
            telling[row["group"]].append(row)
    return telling


def overview(tally: Tally, phrases: list[Row], by_group: list[Row], column: str | None, shown: int) -> Report:
    tables = [_phrase_table(phrases, shown, len(tally.ids))]
    title = "All documents: the share that has each keyphrase"
    charts = [Bars(title, list(map(_bar, phrases[:shown])), phrases[0]["share"])]
    if column:
        telling = _telling(tally, by_group)
        tables.append(_group_table(column, telling, tally))
        full = max((row["share"] for rows in telling.values() for row in rows), default=1)
        charts += [
            Bars(f"{column} {name}", list(map(_bar, rows)), full) for name, rows in telling.items() if rows
        ]
    return Report("Keyphrases of the corpus", details=tables, bars=charts)
