"""Turn words' error scores into findings: possibly misannotated words or entities, with suggested fixes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from silversmith.models.treebank.columns import ENTITIES, ROLES, TREE
from silversmith.models.treebank.formats.tag_schemes import OUTSIDE, decode, recode, span_label, span_tags


@dataclass(frozen=True)
class Finding:
    """A word or an entity whose annotation may be wrong, with a suggested correction.

    Attributes:
        line: The word's line in the text, counted from 1.
        sent_id: The sentence's id, or its number if it has no id.
        token_id: The word's id in its sentence, counted from 1.
        form: The word, or the words of the entity.
        kind: What the suggestion changes: "label" or "head" in a tree, and otherwise "tag", "feature",
            "entity" or "role".
        annotated: The annotated label, or the annotated head's id if `kind` is "head".
        suggested: The value that is suggested in place of `annotated`.
        score: The error score, from 0 to 1. The higher it is, the likelier the annotation is wrong.
        flagged: Whether the models prefer another value, or their two best values nearly tie. These are the
            two tests of Choi et al. (2020).
        rule: Which of those tests holds: "disagreement", "close_call" or None.
        head: The annotated head's id, where 0 is the root. Only trees have heads.
        label: The annotated label.
        suggested_head: The suggested head's id.
        suggested_label: The suggested label.
        also: A change to a second word, as "id:head:label", if the suggestion alone would not leave a valid
            tree.
        breach: The Universal Dependencies validation rule that the word violates, or None.
        column: The annotation layer that was audited, such as "tree", "upos" or "ner".
        last_line: The line of an entity's last word.
        last_token_id: The id of an entity's last word.
        predicate: The id of a semantic role's predicate.
        pattern: The kind of change, such as "NOUN: obj of VERB → obl". A reviewer can decide all the findings
            of one pattern together.

    Example:
        >>> from pathlib import Path
        >>> import silversmith
        >>> worst = silversmith.load("my-auditor").audit(Path("new.conllu").read_text("utf-8"))[0]
        >>> worst.kind in ("label", "head") and worst.annotated != worst.suggested
        True
    """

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
    """List the `Finding` fields to output for one kind of annotation (`column`), such as "tree" or "ner"."""
    shared = "line sent_id token_id form kind annotated suggested score flagged rule".split()
    if column == TREE:
        return [*shared, "head", "label", "suggested_head", "suggested_label", "also", "breach"]
    own = {ENTITIES: ["last_line", "last_token_id"], ROLES: ["predicate"]}.get(column, [])
    return [*shared, "column", *own, "label", "suggested_label"]


def _spans(*taggings: list[str]) -> Iterator[tuple[int, int]]:
    """Split a sentence into (start, end) spans, cutting everywhere except inside an entity.

    Each of `taggings` is a list of BIO tags for the same sentence. Where their entities overlap, those
    entities end up together in one span.
    """
    continues = {at for tags in taggings for start, end, _ in decode(tags) for at in range(start + 1, end)}
    starts = [at for at in range(len(taggings[0])) if at not in continues]
    return zip(starts, [*starts[1:], len(taggings[0])], strict=True)


def _second_best(tags: list[str], at: int, rival: str) -> list[str]:
    """Return the second-best BIO tags for a span where the models agree with the annotated `tags`.

    `at` is the position of the span's least certain word, and `rival` is that word's second-best tag. A
    change of type applies to the whole span: B-PER I-PER becomes B-ORG I-ORG. A change to or from "O" applies
    only to that word.
    """
    if OUTSIDE in (tags[at], rival):
        return recode([*tags[:at], rival, *tags[at + 1 :]])
    return [f"{tag[:2]}{rival[2:]}" if tag != OUTSIDE else tag for tag in tags]


def _entities(scored: pd.DataFrame) -> pd.DataFrame:
    """Compare annotated and predicted entities, and return a row for each span with a suggested change.

    `scored` has a row for each word. A result row has the index of the span's first word. The span's "score"
    and "flagged" columns are copied from the word with the highest error score.
    """
    names = ("form", "label", "best_label", "suggested_label", "score")
    forms, labels, best, rivals, scores = (scored[name].tolist() for name in names)
    firsts, rows = np.flatnonzero(scored["token_id"] == 1).tolist(), []
    for first, after in zip(firsts, [*firsts[1:], len(scored)], strict=True):
        predicted = recode(best[first:after])
        for start, end in _spans(labels[first:after], predicted):
            suggested, start, end = predicted[start:end], first + start, first + end
            tags, worst = labels[start:end], max(range(start, end), key=scores.__getitem__)
            if suggested == tags and isinstance(rivals[worst], str):
                suggested = _second_best(tags, worst - start, rivals[worst])
            if suggested != tags:
                form = " ".join(forms[start:end])
                rows.append((start, end - 1, worst, form, span_label(tags), span_label(suggested)))
    spans = pd.DataFrame(rows, columns=["start", "last", "worst", "form", "label", "suggested_label"])
    last, worst = (scored.iloc[spans[name]] for name in ("last", "worst"))
    return scored.iloc[spans["start"]].assign(
        **{name: spans[name].to_numpy() for name in ("form", "label", "suggested_label")},
        **{name: worst[name].to_numpy() for name in ("score", "flagged", "rule")},
        last_line=last["line"].to_numpy(),
        last_token_id=last["token_id"].to_numpy(),
    )


def findings(scored: pd.DataFrame, column: str = TREE) -> pd.DataFrame:
    """Return a row for each word or entity that has a suggested correction, likeliest error first."""
    found = _entities(scored) if column == ENTITIES else scored[scored["suggested_label"].notna()]
    found = found.sort_values("score", ascending=False, kind="stable")
    if column != TREE:
        return found.assign(column=column, annotated=found["label"], suggested=found["suggested_label"])
    of_head = found["kind"] == "head"
    return found.assign(
        annotated=found["head"].astype(str).where(of_head, found["label"]),
        suggested=found["suggested_head"].astype(str).where(of_head, found["suggested_label"]),
    )


def words_of(found: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Return the row indices of all the words that the possible errors in `found` cover.

    A possible error covers one word, or all the words of a named entity. The second array has the number of
    words in each.
    """
    lengths = (found.get("last_token_id", found["token_id"]) - found["token_id"] + 1).to_numpy(int)
    steps = np.arange(lengths.sum()) - np.repeat(lengths.cumsum() - lengths, lengths)
    return np.repeat(found.index, lengths) + steps, lengths


def suggested_tags(scored: pd.DataFrame) -> pd.Series:
    """Return the entity tag that each word would have if every suggestion were accepted."""
    found, tags = _entities(scored), scored["label"].copy()
    rows, lengths = words_of(found)
    spans = map(span_tags, found["suggested_label"], lengths)
    tags.loc[rows] = [tag for span in spans for tag in span or ()]
    return tags


def records(frame: pd.DataFrame, columns: list[str]) -> list[dict[str, Any]]:
    """Return some columns of a DataFrame as dicts of plain Python values, with None for a missing value."""
    chosen = frame[columns].astype(object)
    return chosen.where(chosen.notna(), None).to_dict("records")
