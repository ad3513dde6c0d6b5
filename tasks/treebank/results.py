"""Merge the folds' scores into one ranking, and write an audit's folder."""

import csv
import io
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from silversmith.errors import SilversmithError
from silversmith.infra import storage
from silversmith.infra.urls import redact
from silversmith.models.treebank.ranking import FINDING, Rules, findings, judge, records
from silversmith.tasks.jobs import Desk, Job
from silversmith.tasks.reading.files import File, check_outputs
from silversmith.tasks.reports import render
from silversmith.tasks.seeds import fingerprint
from silversmith.tasks.shards import Output, Row, Shard, write_shard
from silversmith.tasks.stages import Runner, Stage
from silversmith.tasks.treebank import reporting, statistics
from silversmith.tasks.treebank.decisions import FORMAT_VERSION, Decision, read_decisions
from silversmith.tasks.treebank.review import Review

FILES = ("candidates.jsonl", "candidates.csv", "broken.jsonl", "report.html", "scores.parquet")

_SCORES = (
    "file line sent_id token_id form head label fold score label_score head_score label_probability "
    "head_probability kind suggested_head suggested_label flagged rule candidate"
).split()


@dataclass(frozen=True)
class Listing:
    top: float
    review_limit: int
    sample_sentences: int
    seed: int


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
    """A cell that a spreadsheet would run as a formula gets an apostrophe."""
    stream = io.StringIO()
    writer = csv.writer(stream)
    writer.writerow(columns)
    for row in rows:
        cells = (row.get(name) for name in columns)
        writer.writerow(
            f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@")) else cell
            for cell in cells
        )
    return stream.getvalue().encode("utf-8-sig")


def _rank(
    desk: Desk,
    shards: list[Shard],
    rules: Rules,
    listing: Listing,
    rejections: list[Decision],
    broken: list[Row],
) -> dict[str, Any]:
    table = pa.concat_tables(shard.table() for shard in shards).sort_by(
        [("shard", "ascending"), ("row", "ascending")]
    )
    judged = judge(table.to_pandas(), rules)
    desk.rows_in, rejected = len(judged), _rejected(judged, rejections)
    desk.dropped.update(["rejected before"] * len(rejected))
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
    summary["metrics"] |= {"candidates": len(candidates), "broken_sentences": len(broken)}
    rows = records(candidates, columns := ["file", *FINDING, "pattern", "sentence"])
    names = list(judged["file"].unique())
    data = review.page_data(candidates.head(listing.review_limit), [label for label, *_ in summary["labels"]])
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
    page = render("review.html", names=names, data=data, tables=tables, metrics=summary["metrics"])
    with desk.scratch() as scratch:
        Path(scratch, "candidates.jsonl").write_bytes(b"".join(map(storage.json_line, rows)))
        Path(scratch, "candidates.csv").write_bytes(
            _spreadsheet(rows, [*columns, "decision", "new_head", "new_label"])
        )
        Path(scratch, "broken.jsonl").write_bytes(b"".join(map(storage.json_line, broken)))
        Path(scratch, "report.html").write_bytes(page.encode())
        write_shard(f"{scratch}/scores.parquet", pa.Table.from_pandas(judged[_SCORES], preserve_index=False))
    return summary | {"worst": rows[:8]}


def rank(
    runner: Runner,
    scores: Output,
    rules: Rules,
    listing: Listing,
    decisions: Sequence[Decision],
    broken: list[Row],
) -> Output:
    settings = (rules, listing, [decision for decision in decisions if not decision.arc], broken)
    return runner.run(Stage("rank", 1), [Job((scores.digests, settings), _rank, (scores.shards, *settings))])


def check_folder(folder: str, inputs: Sequence[File]) -> None:
    """Refuse, before the work, to replace an input, or a spreadsheet in which someone has been deciding."""
    check_outputs([f"{folder}/{name}" for name in FILES], inputs)
    if storage.exists(sheet := f"{folder}/candidates.csv"):
        try:
            worked_on = bool(read_decisions([sheet]))
        except SilversmithError:
            worked_on = True
        if worked_on:
            raise SilversmithError(
                f"{redact(sheet)} has been edited. Rename it to keep your decisions, or choose another --out."
            )


def publish(ranked: Output, folder: str) -> None:
    for name in FILES:
        storage.write_bytes(f"{folder}/{name}", storage.read_bytes(ranked.files[name]))
