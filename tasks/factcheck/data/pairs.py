"""Read pairs of a source and a claim from files, with or without labels.

The `as_*` functions convert one cell, and raise `Unusable` with the reason if they cannot.
"""

import ast
import json
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import islice
from typing import Any

from silversmith.errors import SilversmithError
from silversmith.infra.urls import redact
from silversmith.models.factcheck.evidence.structured_data import parse_json
from silversmith.models.factcheck.inputs import (
    claim_problem,
    source_in,
    source_problem,
)
from silversmith.models.factcheck.labels import is_consistent
from silversmith.models.factcheck.logs.names import (
    CONVERSATION_NAMES,
    PASSAGES_NAMES,
    QUESTION_NAMES,
    RESPONSE_NAMES,
    RETURNED_NAMES,
    SPANS_NAMES,
    TRACE_NAMES,
)
from silversmith.models.factcheck.logs.passages import as_source
from silversmith.models.factcheck.logs.payloads import is_label
from silversmith.models.factcheck.logs.rows import found_in_log
from silversmith.models.text.literals import parsed_literal
from silversmith.tasks.common.config import ReadsLines
from silversmith.tasks.common.readers.columns import ID, TEXT, Field, Unusable, as_text, kept_fields
from silversmith.tasks.common.readers.discovery import find_files
from silversmith.tasks.common.readers.opening import File
from silversmith.tasks.common.readers.records import Reject, read_all, read_records
from silversmith.tasks.common.readers.request import Request
from silversmith.tasks.factcheck.config import Checking, GroupsVerdicts, ReadsPairs
from silversmith.tasks.factcheck.data import review_exports
from silversmith.tasks.factcheck.data.log_files import answered_logs, traces_of_spans

_QUOTED = r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\""""
_LIST = re.compile(rf"\[\s*+(?:(?:{_QUOTED})[\s,]*+)*+\]")


def as_consistent(value: Any) -> bool:
    """Convert a label such as CORRECT, 0 or "not supported" into a boolean, where True means consistent."""
    if (consistent := is_consistent(value)) is None:
        raise Unusable(f"is {str(value)[:40]!r}: use CORRECT or INCORRECT, or 1 or 0")
    return consistent


def _unquoted(literal: str) -> str:
    """Return the value of a string literal in JSON's or Python's syntax."""
    with suppress(ValueError):
        return json.loads(literal, strict=False)
    return ast.literal_eval(literal.replace("\r", "\\r").replace("\n", "\\n"))


def _parse_list_cell(cell: str) -> str | list[str]:
    """Parse a CSV cell that holds a list of passages in JSON, Python or NumPy syntax.

    Any other cell is returned unchanged.
    """
    if _LIST.fullmatch(cell):
        with suppress(ValueError, SyntaxError):
            return list(map(_unquoted, re.findall(_QUOTED, cell)))
    is_list = cell.lstrip().startswith("[") and isinstance(items := parsed_literal(cell), list)
    return passages if is_list and isinstance(passages := as_source(items), list) else cell


def _adapt_verdict_row(file: File, raw: dict[str, Any]) -> dict[str, Any]:
    """Adapt a row that the `check` command wrote, so that it can be read back as a labelled claim.

    The column "passage" is dropped, because it holds an index and would be mistaken for the source text. The
    row may also have a column "input_label", where `check --keep` copied the user's own label. If so, that
    label replaces the predicted one.
    """
    row = {name: value for name, value in raw.items() if name != "passage"}
    if not SOURCE.matches(list(row)):
        raise SilversmithError(
            f"{file.shown} holds verdicts without their sources. Run `check` again with --keep and the "
            "source's column, or add the labels to the file that you checked."
        )
    return row | {"label": row["input_label"], "sentences": None} if "input_label" in row else row


@lru_cache(maxsize=256)
def _columns_of(field: Field, columns: tuple[str, ...]) -> list[str]:
    return field.matches(columns)


def _with_one_source(row: dict[str, Any]) -> dict[str, Any]:
    """Decide which column of an input row holds the source text, when several could.

    For example, a row may have both "retrieval_context" and "context". The function `source_in` chooses, so
    that files behave like the Python API. The chosen value is copied into the column that the file reader
    looks at first.
    """
    column = next((name for name in ("text", *PASSAGES_NAMES, "context") if name in row), None)
    if not column or (column == "context" and "actual_output" not in row):
        return row
    if column == "retrieval_context" and isinstance(row[column], str):
        row = row | {column: _parse_list_cell(row[column])}
    return row | {column: source_in(row)}


def _adapt_row(file: File, raw: Any, source: Field, claim: Field) -> Any:
    """Bring a row's source, claim and question into columns of their own, if it is a chat or a trace."""
    if not isinstance(raw, dict):
        return raw
    if source.column in (None, "retrieval_context"):
        raw = _adapt_verdict_row(file, raw) if raw.keys() >= {"passage_span", "sentences"} else raw
        raw = _with_one_source(raw)
    sources, claims = (None if each.column else _columns_of(each, tuple(raw)) for each in (source, claim))
    # A spreadsheet's header may have capitals and spaces, as in "Output ".
    plain = {str(name).strip().lower(): value for name, value in raw.items()}
    found = found_in_log({name: plain[name] for name in TRACE_NAMES if name in plain} | raw, sources, claims)
    # Beside an article, a short `output` or `result` is a label or a path, and no response to train on.
    is_article = "text" not in found and raw.keys().isdisjoint(PASSAGES_NAMES)
    if is_article and not claim.required and is_label(found.get("claim")):
        return raw
    return raw | found


def as_passages(value: Any) -> str | list[str]:
    """Convert a cell of an input file into a source: one text, or a list of passages.

    Raise `Unusable` if the checker cannot use it, for example because it is not in English.
    """
    try:
        source = as_source(
            _parse_list_cell(as_text(value)) if isinstance(value, int | float | str) else value
        )
    except TypeError as error:
        raise Unusable(str(error)) from None
    if isinstance(source, str):
        source = as_text(source)
    else:
        # This call only validates: it raises if the passages together exceed the length limit for one text.
        as_text("\n".join([*source, "."]))
        source = [(passage.strip() and as_text(passage)) or passage for passage in source]
    if problem := source_problem([source] if isinstance(source, str) else source):
        raise Unusable(problem)
    return source


def as_claim(value: Any) -> str:
    """Convert a cell of an input file into a claim. Raise `Unusable` if it is too long or not in English."""
    if problem := claim_problem(claim := as_text(value)):
        raise Unusable(problem)
    return claim


def as_one_text(value: Any) -> str:
    """Convert a cell into one source text for training, joining any passages with line breaks.

    A passage that is JSON is rewritten without line breaks. Inside a longer text, the checker recognises JSON
    only if it is on a line of its own.
    """
    if isinstance(source := as_passages(value), str):
        return source
    parsed = ((passage, parse_json(passage)) for passage in source)
    return as_text(
        "\n".join(text if data is None else json.dumps(data, ensure_ascii=False) for text, data in parsed)
    )


def _if_text(value: Any) -> str | None:
    """Return a cell as text, or None if it holds something else, such as a list of chat messages."""
    try:
        return as_text(value)
    except Unusable:
        return None


def as_spans(value: Any) -> list[list[int]]:
    """Convert a cell into a list of [start, end] character offsets, or raise `Unusable`.

    The cell is a list, or the JSON text of one. Each item is `[start, end]` or `{"start": ..., "end": ...}`.
    """
    try:
        spans = json.loads(value) if isinstance(value, str) else value
        pairs = [(span["start"], span["end"]) if isinstance(span, dict) else span for span in spans]
        return [[int(start), int(end)] for start, end in pairs]
    except (ValueError, TypeError, KeyError) as error:
        raise Unusable("are not a list of [start, end]") from error


def _if_spans(value: Any) -> list[list[int]] | None:
    """Convert a cell into a list of [start, end] spans, or return None if it holds anything else.

    Some data sets put words instead of offsets in `error_spans`. Spans are optional in evaluation, so such a
    cell is ignored and not refused.
    """
    try:
        return as_spans(value)
    except Unusable:
        return None


def _checker_verdict(sentences: Any) -> bool | None:
    """Recover the checker's own verdict from the `sentences` column that the `check` command writes.

    Return True if every sentence was CORRECT, False if any was not, and None if the cell holds no verdicts.
    """
    labels = re.findall(r"""label["']: ["']((?:IN)?CORRECT)""", str(sentences))
    return "INCORRECT" not in labels if labels else None


def _each(names: tuple[str, ...]) -> tuple[tuple[str], ...]:
    """Rank column names strictly by their order, by giving each its own group: (("a",), ("b",)).

    The file reader takes a column's possible names as groups, and prefers an earlier group to a later one.
    """
    return tuple((name,) for name in names)


SOURCE = Field(
    "text", (*_each(PASSAGES_NAMES), *TEXT.aliases), as_passages, may_be_blank=True, containers=TRACE_NAMES
)
CLAIM = Field(
    "claim",
    (("summary", "hypothesis", "statement"), ("sentence", "highlights"), *_each(RESPONSE_NAMES)),
    as_claim,
    containers=(*RETURNED_NAMES, *CONVERSATION_NAMES, *SPANS_NAMES, "attributes", "trace"),
)
QUESTION = Field("question", _each(QUESTION_NAMES[1:]), _if_text, required=False)
LABEL = Field("label", (("gold", "gold_label", "consistent", "is_correct", "verdict"),), as_consistent)
_RESPONSE = Field("claim", _each(("summary", "highlights", *RESPONSE_NAMES)), _if_text, required=False)
_RANKED = (
    Field("correct", (("correct_sent",),), as_claim),
    Field("incorrect", (("incorrect_sent",),), as_claim),
)
# Reads the checker's own verdict from a file that the `check` command wrote. If every label in the file
# equals that verdict, the user has corrected nothing, and the file is refused as a set of labels.
_VERDICT = Field("sentences", (), _checker_verdict, required=False)


def _request_of(fields: tuple[Field, ...], encoding: str | None, per_line: bool = False) -> Request:
    """Describe rows that may be logs. The `fields` are an id, a source, and perhaps a claim and others."""
    adapt = partial(_adapt_row, source=fields[1], claim=(*fields, CLAIM)[2])
    return Request(fields, encoding, per_line, adapt, regroup=traces_of_spans)


def _request(settings: Any, source: Field, *more: Field) -> Request:
    fields = (ID.chosen(settings.id_field), source.chosen(settings.text_field), *more)
    return _request_of(fields, settings.encoding, isinstance(settings, ReadsLines) and settings.per_line)


def corpus_request(settings: Any) -> Request:
    """Describe the columns to read for training: a source text, and optionally a response and a question."""
    more = _RESPONSE.chosen(settings.claim_field), QUESTION.chosen(settings.question_field)
    request = _request(settings, replace(SOURCE, convert=as_one_text, may_be_blank=False), *more)
    return (
        request if settings.text_field else replace(request, regroup=partial(answered_logs, request=request))
    )


def pairs_request(settings: ReadsPairs) -> Request:
    """Describe the columns to read from each input row: a source, a claim and an optional question."""
    return _request(
        settings, SOURCE, CLAIM.chosen(settings.claim_field), QUESTION.chosen(settings.question_field)
    )


def check_request(settings: GroupsVerdicts) -> Request:
    """Describe the columns that `check` reads: a source, a claim, a question, and any to keep."""
    grouped = [column for column in settings.by if column not in settings.keep]
    kept = *kept_fields(settings.keep), *kept_fields(grouped, "--by")
    return replace(request := pairs_request(settings), fields=(*request.fields, *kept))


def source_request(settings: Checking) -> Request:
    """Describe the columns to read from a file that holds source texts without claims."""
    return _request(settings, SOURCE)


@dataclass(frozen=True)
class Labelled:
    """A set of labelled claims.

    Attributes:
        rows: Each has `text`, `claim` and a `label` that is True for consistent. A row may also have a
            `question`, `error_spans`, and a `group` for which separate figures are reported. A row from
            the review page has a `prior`: the estimated share of consistent claims among all on that page.
        paired: Whether the rows come from ranked pairs, so that each correct claim is followed by its
            incorrect counterpart.
    """

    rows: list[dict[str, Any]]
    paired: bool = False


def _is_ranking(url: str, request: Request) -> bool:
    """Return whether a file is a ranking benchmark, where each row has a correct and an incorrect claim.

    It is enough that one of the first 100 rows has both. `request` describes the columns of such a file.
    """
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
    """Read a file of labelled claims, or of ranked pairs as in Falke et al. (2019).

    Args:
        url: The file. Ranked pairs have the columns `text`, `correct` and `incorrect`.
        request: The id, source, claim and question columns. The default looks for their usual names.
        label: The label's column.
        by: A column whose values group the claims.
        encoding: The file's encoding, if no `request` is given.
        to_train: Whether the claims are for fine-tuning, which needs any `error_spans` to be valid.
    """
    request = request or _request_of((ID, SOURCE, CLAIM, QUESTION), encoding)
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
        rows = read_all(
            [url],
            replace(
                request, fields=(*request.fields, label, spans, _VERDICT, *group, *review_exports.FIELDS)
            ),
        )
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
            {name: row.get(name) for name in names} | ({"group": row["group"] or ""} if by else {}) | prior
            for row, prior in zip(rows, review_exports.priors(rows), strict=True)
        ],
        paired,
    )


def read_for_training(
    gold: str | None, labelled: str | None, encoding: str | None
) -> tuple[Labelled | None, Labelled | None]:
    """Read the two optional files of labelled claims that the `train` command takes.

    `gold` is the file of --eval, for calibration. `labelled` is the file of --labelled, for fine-tuning. The
    result for a file is None if it was not given.
    """
    return (
        read_labelled(gold, encoding=encoding) if gold else None,
        read_labelled(labelled, encoding=encoding, to_train=True) if labelled else None,
    )
