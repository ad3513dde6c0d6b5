"""Merge the folds' scores into one ranking, and make an audit's files."""

import csv
import io
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from silversmith.infra import storage
from silversmith.infra.engine import Folder, Row, Shards, drop, keep_folder, new_folder, step
from silversmith.infra.engine.hashing import fingerprint
from silversmith.infra.engine.shards import write_shard
from silversmith.models.treebank.ranking import FINDING, Rules, findings, judge, records
from silversmith.tasks.common.reporting.reports import render
from silversmith.tasks.common.writing.rows import as_cell
from silversmith.tasks.treebank import reporting, statistics
from silversmith.tasks.treebank.decisions import FORMAT_VERSION, Decision
from silversmith.tasks.treebank.review import Review
from silversmith.tasks.treebank.settings import Listing

_SCORES = (
    "file line sent_id token_id form head label fold score label_score head_score label_probability "
    "head_probability kind suggested_head suggested_label flagged rule candidate"
).split()


@dataclass(frozen=True)
class Ranking:
    files: Folder
    summary: statistics.Summary


def _rules(listing: Listing) -> Rules:
    return Rules(listing.ranking, listing.disagreement, listing.close_call)


def card_fields(listing: Listing) -> dict[str, Any]:
    """A registered model ranks and flags as its audit did."""
    return {"rules": asdict(_rules(listing))}


def _rejected(judged: pd.DataFrame, rejections: Sequence[Decision]) -> list[int]:
    """A rejection holds for as long as its word's annotation stays the same."""
    about = defaultdict(list)
    for decision in rejections:
        about[decision.file, decision.sent_id, decision.token_id].append(decision)
    near = judged[judged["sent_id"].isin([decision.sent_id for decision in rejections])]
    return [
        word.Index
        for word in near.itertuples()
        if any(
            d.is_about(word.form, word.head, word.label)
            for d in about.get((word.file, word.sent_id, word.token_id), ())
        )
    ]


def _spreadsheet(rows: Sequence[Row], columns: Sequence[str]) -> bytes:
    stream = io.StringIO()
    csv.writer(stream).writerows([columns, *([as_cell(row.get(name)) for name in columns] for row in rows)])
    return stream.getvalue().encode("utf-8-sig")


@step()
def rank(scores: Shards, listing: Listing, rejections: list[Decision], broken: list[Row]) -> Ranking:
    """Rank the words, worst first, and make the list of candidates and the review page."""
    table = scores.table().sort_by([("shard", "ascending"), ("row", "ascending")])
    judged = judge(table.to_pandas(), _rules(listing))
    drop("rejected before", len(rejected := _rejected(judged, rejections)))
    judged.loc[rejected, ["score", "label_score", "head_score", "flagged", "rule"]] = [
        0.0,
        0.0,
        0.0,
        False,
        None,
    ]
    candidates = findings(judged.drop(rejected)).head(math.ceil(listing.top * len(judged)))
    judged["candidate"] = judged.index.isin(candidates.index)

    review, summary = Review(judged), statistics.summarise(judged, listing.sample_sentences, listing.seed)
    candidates = candidates.assign(
        pattern=review.patterns(candidates), sentence=review.sentence_texts(candidates)
    )
    summary.metrics.update(candidates=len(candidates), broken_sentences=len(broken))
    rows = records(candidates, columns := ["file", *FINDING, "pattern", "sentence"])
    names = list(judged["file"].unique())
    data = review.page_data(candidates.head(listing.review_limit), [label for label, *_ in summary.labels])
    data |= {
        "format_version": FORMAT_VERSION,
        "treebank": fingerprint(names, int(judged["key"].sum())),
        "arcs": fingerprint(int(pd.util.hash_pandas_object(judged[["head", "label"]]).sum())),
        "rejections": [decision.row() for decision in rejections],
    }
    tables = [
        *reporting.broken_table(broken, 200),
        reporting.fold_table(summary),
        reporting.label_table(summary),
    ]
    page = render(
        Path(__file__).with_name("templates") / "review.html",
        names=names,
        data=data,
        tables=tables,
        metrics=summary.metrics,
    )
    folder = new_folder()
    (folder / "candidates.jsonl").write_bytes(b"".join(map(storage.json_line, rows)))
    (folder / "candidates.csv").write_bytes(
        _spreadsheet(rows, [*columns, "decision", "new_head", "new_label"])
    )
    (folder / "broken.jsonl").write_bytes(b"".join(map(storage.json_line, broken)))
    (folder / "report.html").write_bytes(page.encode())
    write_shard(f"{folder}/scores.parquet", pa.Table.from_pandas(judged[_SCORES], preserve_index=False))
    return Ranking(keep_folder(folder), replace(summary, worst=rows[:8]))
