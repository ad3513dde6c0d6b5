"""Merge the folds' scores into one ranking, and make an audit's files."""

import csv
import io
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from silversmith.infra import storage
from silversmith.infra.engine import Folder, Row, Shards, drop, keep_folder, new_folder, step
from silversmith.infra.engine.shards import write_shard
from silversmith.models.treebank.columns import ROLES, TREE
from silversmith.models.treebank.findings import fields_of, findings, records, words_of
from silversmith.models.treebank.scoring.ranking import SIGNAL, Rules, judge
from silversmith.tasks.common.writers.rows import as_cell
from silversmith.tasks.treebank.audit import feedback
from silversmith.tasks.treebank.config import Listing
from silversmith.tasks.treebank.data.predictions import with_predictions
from silversmith.tasks.treebank.data.treebanks import Treebank
from silversmith.tasks.treebank.evaluate import report, statistics
from silversmith.tasks.treebank.review.decisions import Decision
from silversmith.tasks.treebank.review.page import Review

_SCORES = (
    "file line sent_id token_id form head label fold score label_score head_score label_probability "
    "head_probability kind suggested_head suggested_label flagged rule candidate label_p1 label_p2 "
    "parser_label_probability parser_head_probability "
    "tagger_probability reader_probability reader_p1 best_label"
).split()


@dataclass(frozen=True)
class Ranking:
    files: Folder
    summary: statistics.Summary


def _after_review(judged: pd.DataFrame, found: pd.DataFrame, decisions: list[Decision]) -> pd.DataFrame:
    """The findings that are left, in their new order. The words' scores follow theirs."""
    scores = feedback.reranked(found, decisions)
    rows, lengths = words_of(found)
    judged.loc[rows, "score"] *= np.repeat((scores / found["score"]).fillna(1).to_numpy(), lengths)
    rejections = [decision for decision in decisions if not decision.arc]
    drop("rejected before", len(rejected := sorted({*feedback.located(found, rejections).values()})))
    rows, _ = words_of(found.loc[rejected])
    judged.loc[rows, judged.columns.intersection(["score", "label_score", "head_score"])] = 0.0
    judged.loc[rows, "flagged"], judged.loc[rows, "rule"] = False, None
    return found.assign(score=scores).drop(rejected).sort_values("score", ascending=False, kind="stable")


def _spreadsheet(rows: Sequence[Row], columns: Sequence[str]) -> bytes:
    stream = io.StringIO()
    csv.writer(stream).writerows([columns, *([as_cell(row.get(name)) for name in columns] for row in rows)])
    return stream.getvalue().encode("utf-8-sig")


def _score_table(judged: pd.DataFrame, column: str) -> pa.Table:
    names = [name for name in judged if name in _SCORES or name.startswith(SIGNAL)]
    scores = judged[sorted(names, key=lambda name: _SCORES.index(name) if name in _SCORES else len(_SCORES))]
    if column != TREE:
        own = {"predicate": judged["predicate"]} if column == ROLES else {}
        scores = scores.drop(columns="head").assign(column=column, **own)
    return pa.Table.from_pandas(scores, preserve_index=False)


@step()
def rank(
    scores: Shards,
    treebank: Treebank,
    predictions: Shards | None,
    decisions: list[Decision],
    rules: Rules,
    listing: Listing,
) -> Ranking:
    """Rank the words, worst first, and make the list of candidates and the review page."""
    words = scores.table().sort_by([("shard", "ascending"), ("row", "ascending")]).to_pandas()
    judged = judge(with_predictions(words, predictions) if predictions else words, rules)
    found = findings(judged, column := rules.column)
    found = _after_review(judged, found, decisions) if decisions else found
    candidates = found.head(math.ceil(listing.top * len(judged)))
    judged["candidate"] = judged.index.isin(words_of(candidates)[0])

    review = Review(judged, column)
    candidates = candidates.assign(
        pattern=review.patterns(candidates), sentence=review.sentence_texts(candidates)
    )
    summary = statistics.summarise(judged, listing.sample_sentences, listing.seed)
    summary.metrics.update(
        candidates=len(candidates), broken_sentences=len(treebank.broken), warnings=len(treebank.warnings)
    )
    tables = [
        *report.trouble_tables(treebank, 200),
        report.fold_table(summary),
        report.label_table(summary),
    ]
    page = review.page(candidates.head(listing.review_limit), decisions, tables, summary.metrics)
    rows = records(candidates, names := ["file", *fields_of(column), "pattern", "sentence"])
    to_fill = ["decision", *["new_head"] * (column == TREE), "new_label"]
    folder = new_folder()
    for name, lines in {"candidates": rows, "broken": treebank.broken, "warnings": treebank.warnings}.items():
        (folder / f"{name}.jsonl").write_bytes(b"".join(map(storage.json_line, lines)))
    (folder / "candidates.csv").write_bytes(_spreadsheet(rows, [*names, *to_fill]))
    (folder / "report.html").write_bytes(page.encode())
    write_shard(f"{folder}/scores.parquet", _score_table(judged, column))
    return Ranking(keep_folder(folder), replace(summary, worst=rows[:8]))
