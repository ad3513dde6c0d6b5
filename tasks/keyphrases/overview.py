"""The corpus's table of phrases, as the terminal and the page show it."""

from collections.abc import Mapping, Sequence

from silversmith.infra.engine import Row
from silversmith.tasks.common.reporting.reports import Bar, Bars, Report, Table, percent
from silversmith.tasks.keyphrases.tallying import Tally

_A_GROUP = 8
# Chance gives a G² this large once in a hundred times.
_TELLING = 6.63


def _name(row: Row) -> str:
    return f"{row['phrase']} ({row['abbreviation']})" if row["abbreviation"] else row["phrase"]


def _phrase_table(rows: Sequence[Row], shown: int, documents: int) -> Table:
    cells = [
        [_name(row), f"{row['documents']:,}", percent(row["share"]), row["topic"]] for row in rows[:shown]
    ]
    more = f" {len(rows) - shown:,} more are not shown; --out writes them all." if len(rows) > shown else ""
    note = f"{len(rows):,} phrases in {documents:,} documents.{more}"
    return Table("The commonest keyphrases", ["Phrase", "Documents", "%", "Topic"], cells, note, (0, 3))


def _group_table(column: str, telling: Mapping[str, list[Row]], tally: Tally) -> Table:
    cells = [
        [name, f"{len(tally.groups[name]):,}", " · ".join(map(_name, rows)) or "–"]
        for name, rows in telling.items()
    ]
    note = "These are keyphrases much more often in the group than outside it."
    return Table(f"What sets each {column} apart", [column, "Documents", "Phrases"], cells, note, (0, 2))


def _bar(row: Row) -> Bar:
    label = f"{percent(row['share'])}%"
    if "share_elsewhere" in row:
        label += f", {percent(row['share_elsewhere'])}% elsewhere"
    return Bar(_name(row), row["share"], label)


def overview(tally: Tally, phrases: list[Row], by_group: list[Row], column: str | None, shown: int) -> Report:
    tables = [_phrase_table(phrases, shown, len(tally.ids))]
    charts = [Bars("All documents: the share that has each keyphrase", list(map(_bar, phrases[:shown])))]
    if column:
        telling: dict[str, list[Row]] = {name: [] for name in tally.group_names()}
        for row in by_group:
            if row["keyness"] >= _TELLING and row["documents"] > 1 and len(telling[row["group"]]) < _A_GROUP:
                telling[row["group"]].append(row)
        tables.append(_group_table(column, telling, tally))
        charts += [Bars(f"{column} {name}", list(map(_bar, rows))) for name, rows in telling.items()]
    return Report("Keyphrases of the corpus", details=tables, bars=[chart for chart in charts if chart.bars])
