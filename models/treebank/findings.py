"""What an audit lists: words, or for entities spans of words, each with a suggestion."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from silversmith.models.treebank.columns import ENTITIES, ROLES, TREE
from silversmith.models.treebank.formats.tag_schemes import OUTSIDE, decode, recoded, span_label, span_tags


@dataclass(frozen=True)
class Finding:
    """Heads are for trees, the last line and word for entities, and the predicate for roles."""

    line: int
    sent_id: str
    token_id: int
    form: str
    kind: str
    annotated: str
    suggested: str
    score: float
    flagged: bool
    rule: str | None
    head: int = 0
    label: str = ""
    suggested_head: int = 0
    suggested_label: str = ""
    also: str | None = None
    breach: str | None = None
    column: str = TREE
    last_line: int | None = None
    last_token_id: int | None = None
    predicate: int | None = None
    pattern: str = ""


def fields_of(column: str) -> list[str]:
    shared = "line sent_id token_id form kind annotated suggested score flagged rule".split()
    if column == TREE:
        return [*shared, "head", "label", "suggested_head", "suggested_label", "also", "breach"]
    own = {ENTITIES: ["last_line", "last_token_id"], ROLES: ["predicate"]}.get(column, [])
    return [*shared, "column", *own, "label", "suggested_label"]


def _spans(*taggings: list[str]) -> Iterator[tuple[int, int]]:
    """The shortest runs of words that cut no entity of any tagging."""
    continues = {at for tags in taggings for start, end, _ in decode(tags) for at in range(start + 1, end)}
    starts = [at for at in range(len(taggings[0])) if at not in continues]
    return zip(starts, [*starts[1:], len(taggings[0])], strict=True)


def _second_best(tags: list[str], at: int, rival: str) -> list[str]:
    """For a span on which the models agree with the annotation. `at` is its least certain word."""
    if OUTSIDE in (tags[at], rival):
        return recoded([*tags[:at], rival, *tags[at + 1 :]])
    return [f"{tag[:2]}{rival[2:]}" if tag != OUTSIDE else tag for tag in tags]


def _entities(judged: pd.DataFrame) -> pd.DataFrame:
    """A row for each span, under the index of its first word, with the score and flag of its worst."""
    names = ("form", "label", "best_label", "suggested_label", "score")
    forms, labels, best, rivals, scores = (judged[name].tolist() for name in names)
    firsts, rows = np.flatnonzero(judged["token_id"] == 1).tolist(), []
    for first, after in zip(firsts, [*firsts[1:], len(judged)], strict=True):
        predicted = recoded(best[first:after])
        for start, end in _spans(labels[first:after], predicted):
            suggested, start, end = predicted[start:end], first + start, first + end
            tags, worst = labels[start:end], max(range(start, end), key=scores.__getitem__)
            if suggested == tags and isinstance(rivals[worst], str):
                suggested = _second_best(tags, worst - start, rivals[worst])
            if suggested != tags:
                form = " ".join(forms[start:end])
                rows.append((start, end - 1, worst, form, span_label(tags), span_label(suggested)))
    spans = pd.DataFrame(rows, columns=["start", "last", "worst", "form", "label", "suggested_label"])
    last, worst = (judged.iloc[spans[name]] for name in ("last", "worst"))
    return judged.iloc[spans["start"]].assign(
        **{name: spans[name].to_numpy() for name in ("form", "label", "suggested_label")},
        **{name: worst[name].to_numpy() for name in ("score", "flagged", "rule")},
        last_line=last["line"].to_numpy(),
        last_token_id=last["token_id"].to_numpy(),
    )


def findings(judged: pd.DataFrame, column: str = TREE) -> pd.DataFrame:
    """All for which there is something to suggest, worst first."""
    found = _entities(judged) if column == ENTITIES else judged[judged["suggested_label"].notna()]
    found = found.sort_values("score", ascending=False, kind="stable")
    if column != TREE:
        return found.assign(column=column, annotated=found["label"], suggested=found["suggested_label"])
    of_head = found["kind"] == "head"
    return found.assign(
        annotated=found["head"].astype(str).where(of_head, found["label"]),
        suggested=found["suggested_head"].astype(str).where(of_head, found["suggested_label"]),
    )


def words_of(found: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The rows of all the findings' words, and how many each finding has."""
    lengths = (found.get("last_token_id", found["token_id"]) - found["token_id"] + 1).to_numpy(int)
    steps = np.arange(lengths.sum()) - np.repeat(lengths.cumsum() - lengths, lengths)
    return np.repeat(found.index, lengths) + steps, lengths


def suggested_tags(judged: pd.DataFrame) -> pd.Series:
    """Each word's entity tag, were its span's suggestion accepted."""
    found, tags = _entities(judged), judged["label"].copy()
    rows, lengths = words_of(found)
    spans = map(span_tags, found["suggested_label"], lengths)
    tags.loc[rows] = [tag for span in spans for tag in span or ()]
    return tags


def records(frame: pd.DataFrame, columns: list[str]) -> list[dict[str, Any]]:
    """Plain Python values, with None for what is missing."""
    chosen = frame[columns].astype(object)
    return chosen.where(chosen.notna(), None).to_dict("records")
