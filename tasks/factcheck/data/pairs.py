"""Read pairs of a source and a claim, with or without labels."""

import ast
import json
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from silversmith.errors import SilversmithError
from silversmith.infra.urls import redact
from silversmith.models.factcheck.evidence.structured_data import parse_json
from silversmith.models.factcheck.inputs import (
    PASSAGES_NAMES,
    QUESTION_NAMES,
    RESPONSE_NAMES,
    as_source,
    claim_problem,
    source_in,
    source_problem,
)
from silversmith.models.factcheck.labels import is_consistent
from silversmith.tasks.common.config import ReadsLines
from silversmith.tasks.common.readers.fields import ID, TEXT, Field, Unusable, as_text, kept_fields
from silversmith.tasks.common.readers.file_discovery import find_files
from silversmith.tasks.common.readers.files import File
from silversmith.tasks.common.readers.records import Reject, Request, read_all, read_records
from silversmith.tasks.factcheck.config import Checking, ReadsPairs

_QUOTED = r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\""""
_LIST = re.compile(rf"\[\s*+(?:(?:{_QUOTED})[\s,]*+)*+\]")
# The bars of a Markdown table have spaces or dashes beside them.
_BAR = re.compile(r"(?<=[^\s:-])\|(?=[^\s:-])")


def as_consistent(value: Any) -> bool:
    if (consistent := is_consistent(value)) is None:
        raise Unusable(f"is {str(value)[:40]!r}: use CORRECT or INCORRECT, or 1 or 0")
    return consistent


def _unquoted(literal: str) -> str:
    with suppress(ValueError):
        return json.loads(literal, strict=False)
    return ast.literal_eval(literal.replace("\r", "\\r").replace("\n", "\\n"))


def _listed(cell: str) -> str | list[str]:
    """A CSV cell holds a list as JSON, or as Python or NumPy prints it."""
    if _LIST.fullmatch(cell):
        with suppress(ValueError, SyntaxError):
            return list(map(_unquoted, re.findall(_QUOTED, cell)))
    return cell


def _without_verdict(file: File, raw: dict[str, Any]) -> dict[str, Any]:
    """In what `check` wrote, `passage` is a number and no source, and a kept label is `input_label`."""
    row = {name: value for name, value in raw.items() if name != "passage"}
    if not SOURCE.matches(list(row)):
        raise SilversmithError(
            f"{file.shown} holds verdicts without their sources. Run `check` again with --keep and the "
            "source's column, or add the labels to the file that you checked."
        )
    return row | {"label": row["input_label"], "sentences": None} if "input_label" in row else row


def _as_tools_mean(file: File, raw: Any) -> Any:
    """Put a row's source, as the Python API finds it, in the column that is read."""
    if not isinstance(raw, dict):
        return raw
    raw = _without_verdict(file, raw) if raw.keys() >= {"passage_span", "sentences"} else raw
    if not (columns := [name for name in ("text", *PASSAGES_NAMES) if name in raw]):
        return raw
    source = source_in(raw)
    # DeepEval joins the passages by bars in a CSV.
    if columns[0] == "retrieval_context" and file.suffix == ".csv" and source and not _LIST.fullmatch(source):
        source = _BAR.split(source)
    return raw | {columns[0]: source}


def as_passages(value: Any) -> str | list[str]:
    try:
        source = as_source(_listed(as_text(value)) if isinstance(value, int | float | str) else value)
    except TypeError as error:
        raise Unusable(str(error)) from None
    if isinstance(source, str):
        source = as_text(source)
    else:
        as_text("\n".join([*source, "."]))  # The limit on length holds for all the passages together.
        source = [(passage.strip() and as_text(passage)) or passage for passage in source]
    if problem := source_problem([source] if isinstance(source, str) else source):
        raise Unusable(problem)
    return source


def as_claim(value: Any) -> str:
    if problem := claim_problem(claim := as_text(value)):
        raise Unusable(problem)
    return claim


def as_one_text(value: Any) -> str:
    """Training needs no passage's number. JSON among other passages is put on a line of its own."""
    if isinstance(source := as_passages(value), str):
        return source
    parsed = ((passage, parse_json(passage)) for passage in source)
    return as_text(
        "\n".join(text if data is None else json.dumps(data, ensure_ascii=False) for text, data in parsed)
    )


def _if_text(value: Any) -> str | None:
    """A column with a usual name may hold something else, such as a chat's messages."""
    try:
        return as_text(value)
    except Unusable:
        return None


def as_spans(value: Any) -> list[list[int]]:
    try:
        spans = json.loads(value) if isinstance(value, str) else value
        pairs = [(span["start"], span["end"]) if isinstance(span, dict) else span for span in spans]
        return [[int(start), int(end)] for start, end in pairs]
    except (ValueError, TypeError, KeyError) as error:
        raise Unusable("are not a list of [start, end]") from error


def _if_spans(value: Any) -> list[list[int]] | None:
    """A column of that name may hold something else, such as the words. Measuring can do without it."""
    try:
        return as_spans(value)
    except Unusable:
        return None


def _own_verdict(sentences: Any) -> bool | None:
    labels = re.findall(r"""label["']: ["']((?:IN)?CORRECT)""", str(sentences))
    return "INCORRECT" not in labels if labels else None


def _each(names: tuple[str, ...]) -> tuple[tuple[str], ...]:
    return tuple((name,) for name in names)


SOURCE = Field("text", (*_each(PASSAGES_NAMES), *TEXT.aliases), as_passages, may_be_blank=True)
CLAIM = Field(
    "claim",
    (("summary", "hypothesis", "statement"), ("sentence", "highlights"), *_each(RESPONSE_NAMES)),
    as_claim,
)
QUESTION = Field("question", _each(QUESTION_NAMES[1:]), _if_text, required=False)
LABEL = Field("label", (("gold", "gold_label", "consistent", "is_correct", "verdict"),), as_consistent)
_RESPONSE = Field("claim", _each(("summary", "highlights", *RESPONSE_NAMES)), _if_text, required=False)
_RANKED = (
    Field("correct", (("correct_sent",),), as_claim),
    Field("incorrect", (("incorrect_sent",),), as_claim),
)
# Whether `check` called the row CORRECT, if the file is its output.
_VERDICT = Field("sentences", (), _own_verdict, required=False)


def _request(settings: Any, source: Field, *more: Field) -> Request:
    fields = (ID.chosen(settings.id_field), source.chosen(settings.text_field), *more)
    adapt = _as_tools_mean if settings.text_field in (None, "retrieval_context") else None
    return Request(fields, settings.encoding, isinstance(settings, ReadsLines) and settings.per_line, adapt)


def corpus_request(settings: Any) -> Request:
    """Sources, each with a response or highlights if it has any."""
    more = _RESPONSE.chosen(settings.claim_field), QUESTION.chosen(settings.question_field)
    return _request(settings, replace(SOURCE, convert=as_one_text, may_be_blank=False), *more)


def pairs_request(settings: ReadsPairs) -> Request:
    return _request(
        settings, SOURCE, CLAIM.chosen(settings.claim_field), QUESTION.chosen(settings.question_field)
    )


def check_request(settings: Checking) -> Request:
    return replace(request := pairs_request(settings), fields=(*request.fields, *kept_fields(settings.keep)))


def source_request(settings: Checking) -> Request:
    return _request(settings, SOURCE)


@dataclass(frozen=True)
class Labelled:
    """Rows of `text`, `claim` and a boolean `label`. If `paired`, each correct claim's rival follows it.

    They may have a `question`, `error_spans` and a `group`.
    """

    rows: list[dict[str, Any]]
    paired: bool = False


def _is_ranking(url: str, request: Request) -> bool:
    """Whether any of the first records is a ranked pair."""
    records = (
        record for file in find_files([url], request.suffixes) for record in read_records(file, request)
    )
    try:
        return any(not isinstance(record, Reject) for record in islice(records, 100))
    except SilversmithError:
        return False


def read_labelled(
    url: str,
    request: Request | None = None,
    label: Field = LABEL,
    by: str | None = None,
    encoding: str | None = None,
    to_train: bool = False,
) -> Labelled:
    """Labelled claims, or else Falke's layout of `text`, `correct` and `incorrect`."""
    request = request or Request((ID, SOURCE, CLAIM, QUESTION), encoding, adapt=_as_tools_mean)
    group = [Field("group", (), str, required=False, column=by, flag="--by")] if by else []
    identifier, source, claim, question = request.fields
    ranking = replace(request, fields=(identifier, source, question, *_RANKED, *group))
    rows: list[dict[str, Any]]
    if paired := not (claim.column or label.column) and _is_ranking(url, ranking):
        rows = [
            row | {"claim": row[name], "label": name == "correct"}
            for row in read_all([url], ranking)
            for name in ("correct", "incorrect")
        ]
    else:
        spans = Field("error_spans", (), as_spans if to_train else _if_spans, required=False)
        rows = read_all([url], replace(request, fields=(*request.fields, label, spans, _VERDICT, *group)))
        if not label.column and all(row["label"] == row["sentences"] for row in rows):
            raise SilversmithError(
                f"Every label in {redact(url)} is the checker's own verdict, which teaches it nothing. "
                "Correct the wrong ones. If you agree with them all, remove the column `sentences`."
            )
    if len({row["label"] for row in rows}) < 2:
        raise SilversmithError(
            f"Every claim in {redact(url)} is {'CORRECT' if rows[0]['label'] else 'INCORRECT'}. "
            "Measuring a checker takes claims of both kinds."
        )
    for row in rows if to_train else ():
        if any(not 0 <= start <= end <= len(row["claim"]) for start, end in row.get("error_spans") or ()):
            raise SilversmithError(
                f"{redact(url)}, id {row['id']}: an error span lies outside the claim. Mend it."
            )
    names = ("text", "claim", "question", "label", "error_spans")
    return Labelled(
        [
            {name: row.get(name) for name in names} | ({"group": row["group"] or ""} if by else {})
            for row in rows
        ],
        paired,
    )


def read_for_training(
    gold: str | None, labelled: str | None, encoding: str | None
) -> tuple[Labelled | None, Labelled | None]:
    """The claims of --eval, and those of --labelled."""
    return (
        read_labelled(gold, encoding=encoding) if gold else None,
        read_labelled(labelled, encoding=encoding, to_train=True) if labelled else None,
    )
