"""Read a list of known errors, and match each error to an audited word."""

from typing import Any

import numpy as np
import pandas as pd

from silversmith.errors import SilversmithError
from silversmith.infra.urls import redact
from silversmith.models.treebank.columns import ENTITIES, TREE, column_named
from silversmith.models.treebank.formats.tag_schemes import TAG, recode, span_tags
from silversmith.tasks.common.readers.columns import ID, Field, Unusable, as_text
from silversmith.tasks.common.readers.decoding import UTF8_ONLY
from silversmith.tasks.common.readers.records import read_all
from silversmith.tasks.common.readers.request import Request
from silversmith.tasks.treebank.review.decisions import as_number

_TREE_KINDS = ("label", "head", "both")
_NUMBERS = ("token_id", "last_token_id", "line", "last_line", "predicate", "new_head")


def _as_kind(value: Any) -> str:
    if (kind := str(value).strip().lower()) not in (*_TREE_KINDS, "tag", "feature", "entity", "role"):
        raise Unusable(f"is {kind[:20]!r}: use label, head or both")
    return kind


def _as_name(value: Any) -> str:
    return as_text(value).strip()


_REQUEST = Request(
    (
        ID,
        *(Field(name, convert=as_number, required=False) for name in _NUMBERS),
        *(Field(name, convert=_as_name, required=False) for name in ("sent_id", "file", "column")),
        Field("kind", convert=_as_kind, required=False),
        Field("new_label", (("new_deprel", "new"),), convert=_as_name, required=False),
    ),
    UTF8_ONLY,
)


def column_of(scores: pd.DataFrame) -> str:
    """Return the kind of annotation that an audit checked, such as "upos", from its output table `scores`.

    The answer is in `scores["column"]`. An audit of dependency trees leaves that out, and gives "tree".
    """
    return scores["column"].iat[0] if "column" in scores else TREE


def _rows_for_column(known: pd.DataFrame, column: str, shown: str) -> pd.DataFrame:
    """Filter the user's list of known errors to the annotation being audited (`column`), such as "upos".

    If `column` is "tree", all rows are kept, and each row's "kind" cell must be "label", "head" or "both".
    Otherwise, keep the rows whose "column" cell names the audited annotation. A row with that cell empty is
    kept too, unless its "kind" marks a tree error.

    Raise an error if a required "kind" is missing, or if no row is left. `shown` is the file name for
    messages.
    """
    is_of_tree = known["kind"].isin(_TREE_KINDS)
    if column == TREE:
        if not is_of_tree.all():
            place = known["id"][~is_of_tree].iat[0]
            raise SilversmithError(f"{place}: each row needs a kind, which is label, head or both.")
        return known
    unnamed = pd.Series(np.where(is_of_tree, TREE, column))
    columns = known["column"].map(column_named, na_action="ignore").fillna(unnamed)
    if not (columns == column).any():
        others = ", ".join(columns.unique()[:5])
        raise SilversmithError(
            f"{shown} corrects {others}, and this audit is of {column}. Give its own list."
        )
    return known[columns == column]


def _join_keys(scores: pd.DataFrame, known: pd.DataFrame, shown: str) -> list[str]:
    """Choose the columns on which to join the user's known errors to the audit's words (`scores`).

    Use "sent_id" and "token_id" if every error has both, and otherwise "line". Fail if neither is complete.
    `shown` is the name of the file of known errors, for that message.
    """
    given = set(known.columns[known.notna().all()])
    more = [name for name in ("file", "predicate") if name in given and name in scores]
    if {"sent_id", "token_id"} <= given:
        return ["sent_id", "token_id", *more]
    if "line" in given:
        return ["line", *more, *["token_id"] * ("token_id" in given)]
    raise SilversmithError(f"Each row of {shown} needs a sent_id and a token_id, or a line.")


def _span_length(row: Any) -> int:
    """Return how many words a known error covers: 1, unless the row gives an entity's last word too."""
    for first, last in ((row.token_id, row.last_token_id), (row.line, row.last_line)):
        if pd.notna(first) and pd.notna(last):
            return int(last - first) + 1
    return 1


def _by_word(scores: pd.DataFrame, found: pd.DataFrame) -> pd.DataFrame:
    """Expand the known entity errors in `found` to one row per mistagged word, with the correct BIO tag.

    An error's `new_label` is either a single word's tag in any tagging scheme, such as "S-PER", or the entity
    type of a whole span, such as "PER". `scores` has a row for every audited word.
    """
    sentence = (scores["token_id"] == 1).cumsum()
    # The keys of the dict `wrong` are the row numbers of mistagged words. A value is True if the word's
    # correct tag is known.
    tags, wrong = scores["label"].copy(), dict[int, bool]()
    for row in found.itertuples():
        rows = range(row.Index, row.Index + (length := _span_length(row)))
        if length < 1 or sentence.get(rows[-1]) != sentence[row.Index]:
            raise SilversmithError(f"{row.id}: the span does not end in its sentence.")
        if pd.isna(row.new_label):
            wrong |= dict.fromkeys(rows, False)
            continue
        is_one_tag = length == 1 and TAG.fullmatch(row.new_label)
        if not (new := [row.new_label] if is_one_tag else span_tags(row.new_label, length)):
            raise SilversmithError(f"{row.id}: {row.new_label[:40]!r} does not fit {length} words.")
        wrong |= {at: True for at, tag in zip(rows, new, strict=True) if length == 1 or tag != tags[at]}
        tags.loc[rows] = new
    corrected = sentence.isin(sentence[list(wrong)])
    tags = tags[corrected].groupby(sentence).transform(lambda group: recode(group.tolist()))
    return pd.DataFrame({"kind": "entity", "new_label": tags[list(wrong)].where(pd.Series(wrong))})


def match_corrections(scores: pd.DataFrame, corrections: str) -> tuple[pd.DataFrame, int]:
    """Read the known errors in the file `corrections`, and match each one to an audited word in `scores`.

    Return the matched errors, indexed by their words' rows in `scores`, and the number of unmatched errors.
    """
    shown, column = redact(corrections), column_of(scores)
    known = _rows_for_column(pd.DataFrame(read_all([corrections], _REQUEST)), column, shown)
    keys = _join_keys(scores, known, shown)
    found = scores[keys].reset_index().merge(known.astype(scores[keys].dtypes.to_dict()), on=keys)
    if found.empty:
        raise SilversmithError(
            f"No correction in {shown} is about an audited word. Check its {keys[0]} column."
        )
    if (shared := found[found.duplicated("id")]).size:
        raise SilversmithError(
            f"Several audited words have the {keys[0]} {shared[keys[0]].iat[0]}. Name one audited --file, or "
            "give the corrections a `file`, `token_id` or `predicate` column."
        )
    found = found.set_index("index")
    return _by_word(scores, found) if column == ENTITIES else found, len(known) - len(found)
