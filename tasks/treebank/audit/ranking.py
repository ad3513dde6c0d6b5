"""Rank all words by how likely they are misannotated, and write the lists and the HTML page for review."""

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
from silversmith.models.treebank.scoring.error_scores import FEATURE_PREFIX, ScoringRules, score_words
from silversmith.tasks.common.writers.rows import as_cell
from silversmith.tasks.treebank.audit import feedback
from silversmith.tasks.treebank.config import RankingSettings
from silversmith.tasks.treebank.data.predictions import with_predictions
from silversmith.tasks.treebank.data.treebanks import Treebank
from silversmith.tasks.treebank.evaluate import report, statistics
from silversmith.tasks.treebank.review.decisions import Decision
from silversmith.tasks.treebank.review.page import ReviewPage

_SCORE_COLUMNS = (
    "file line sent_id token_id form head label fold score label_score head_score label_probability "
    "head_probability kind suggested_head suggested_label flagged rule candidate label_p1 label_p2 "
    "parser_label_probability parser_head_probability "
    "tagger_probability reader_probability reader_p1 best_label"
).split()


@dataclass(frozen=True)
class Ranking:
    """The folder of an audit's files, and the statistics for its report."""

    files: Folder
    summary: statistics.Summary


def _after_review(scored: pd.DataFrame, found: pd.DataFrame, decisions: list[Decision]) -> pd.DataFrame:
    """Re-rank the possible errors in `found` by a reviewer's earlier decisions, and drop the rejected ones.

    `scored` has a row for every word, and is updated in place to match. There, a word whose suggestion was
    rejected gets the score 0, and is no longer flagged as a possible error.
    """
    scores = feedback.rerank(found, decisions)
    rows, lengths = words_of(found)
    scored.loc[rows, "score"] *= np.repeat((scores / found["score"]).fillna(1).to_numpy(), lengths)
    rejections = [decision for decision in decisions if not decision.arc]
    rejected = sorted(set(feedback.locate_decisions(found, rejections).values()))
    drop("rejected before", len(rejected))
    rows, _ = words_of(found.loc[rejected])
    scored.loc[rows, scored.columns.intersection(["score", "label_score", "head_score"])] = 0.0
    scored.loc[rows, "flagged"], scored.loc[rows, "rule"] = False, None
    return found.assign(score=scores).drop(rejected).sort_values("score", ascending=False, kind="stable")


def _spreadsheet(rows: Sequence[Row], columns: Sequence[str]) -> bytes:
    """Return the rows as a CSV file, with the byte order mark by which Excel recognises UTF-8."""
    stream = io.StringIO()
    csv.writer(stream).writerows([columns, *([as_cell(row.get(name)) for name in columns] for row in rows)])
    return stream.getvalue().encode("utf-8-sig")


def _score_table(scored: pd.DataFrame, column: str) -> pa.Table:
    """Build the output file scores.parquet, with a row for each word.

    A row has the word's file and line, its error scores, and the probabilities and features behind them.
    """
    names = [name for name in scored if name in _SCORE_COLUMNS or name.startswith(FEATURE_PREFIX)]
    scores = scored[
        sorted(
            names,
            key=lambda name: _SCORE_COLUMNS.index(name) if name in _SCORE_COLUMNS else len(_SCORE_COLUMNS),
        )
    ]
    if column != TREE:
        own = {"predicate": scored["predicate"]} if column == ROLES else {}
        scores = scores.drop(columns="head").assign(column=column, **own)
    return pa.Table.from_pandas(scores, preserve_index=False)


@step()
def rank(
    scores: Shards,
    treebank: Treebank,
    predictions: Shards | None,
    decisions: list[Decision],
    rules: ScoringRules,
    settings: RankingSettings,
) -> Ranking:
    """Rank the words by how likely they are misannotated, and write the top ones out for review.

    The output is JSONL, CSV and an HTML page. The argument `scores` has our models' probabilities for each
    word, and `predictions` has the output of the user's own parser or tagger, if any.
    """
    words = scores.table().sort_by([("shard", "ascending"), ("row", "ascending")]).to_pandas()
    scored = score_words(with_predictions(words, predictions) if predictions else words, rules)
    found = findings(scored, column := rules.column)
    found = _after_review(scored, found, decisions) if decisions else found
    candidates = found.head(math.ceil(settings.top * len(scored)))
    scored["candidate"] = scored.index.isin(words_of(candidates)[0])

    review = ReviewPage(scored, column)
    candidates = candidates.assign(
        pattern=review.patterns(candidates), sentence=review.sentence_texts(candidates)
    )
    summary = statistics.summarise(scored, settings.sample_sentences, settings.seed)
    summary.metrics.update(
        candidates=len(candidates), broken_sentences=len(treebank.broken), warnings=len(treebank.warnings)
    )
    tables = [
        *report.problem_tables(treebank, 200),
        report.fold_table(summary),
        report.label_table(summary),
    ]
    page = review.page(candidates.head(settings.review_limit), decisions, tables, summary.metrics)
    names = ["file", *fields_of(column), "pattern", "sentence"]
    rows = records(candidates, names)
    to_fill = ["decision", "new_head", "new_label"] if column == TREE else ["decision", "new_label"]
    folder = new_folder()
    for name, lines in {"candidates": rows, "broken": treebank.broken, "warnings": treebank.warnings}.items():
        (folder / f"{name}.jsonl").write_bytes(b"".join(map(storage.json_line, lines)))
    (folder / "candidates.csv").write_bytes(_spreadsheet(rows, [*names, *to_fill]))
    (folder / "report.html").write_bytes(page.encode())
    write_shard(f"{folder}/scores.parquet", _score_table(scored, column))
    return Ranking(keep_folder(folder), replace(summary, worst=rows[:8]))
