"""The fact checker's HTTP routes."""

from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import AliasChoices, ConfigDict, Field, model_validator

from silversmith.models.factcheck.inputs import Pair, flat_row, source_in
from silversmith.models.factcheck.logs.names import CLAIM_NAMES, QUESTION_NAMES, SOURCE_NAMES
from silversmith.models.factcheck.verdicts import Verdict
from silversmith.server.batching import Work, check_count
from silversmith.server.routes.replies import Body, ModelReply, ModelRequest, ask, reply

router = APIRouter(tags=["factcheck"])

_EXAMPLE = ("The ferry left Oban at noon.", "The ferry left Mull at noon.")


class ClaimAndSource(Body):
    """A claim, and the source text to check it against.

    You can also use the field names of the evaluation libraries ragas and DeepEval, such as
    `retrieval_context` for the source, or send a chat's `messages` or a trace. Unknown fields are ignored.
    """

    model_config = ConfigDict(extra="ignore")

    text: str | list[Any] | dict[str, Any] = Field(
        description="The source: a text, a list of passages, or data.",
        examples=[_EXAMPLE[0]],
    )
    claim: str = Field(validation_alias=AliasChoices(*CLAIM_NAMES), examples=[_EXAMPLE[1]])
    question: str | None = Field(None, validation_alias=AliasChoices(*QUESTION_NAMES))

    @model_validator(mode="before")
    @classmethod
    def _choose_source(cls, given: Any) -> Any:
        """Copy the source document into the field `text`, if the request sent it under a name like "context".

        If the request has several such fields, one is picked by the same rule as in the CLI and the Python
        API.
        """
        if not isinstance(given, dict) or (given := flat_row(given)).keys().isdisjoint(SOURCE_NAMES):
            return given
        return given | {"text": "" if (source := source_in(given)) is None else source}


class _CheckerRequest(ModelRequest):
    threshold: float | None = Field(None, ge=0, le=1, description="The default is the model's own.")


class CheckOne(_CheckerRequest, ClaimAndSource):
    model_config = ConfigDict(extra="ignore")


class CheckMany(_CheckerRequest):
    pairs: list[ClaimAndSource] = Field(
        examples=[[{"text": _EXAMPLE[0], "claim": claim} for claim in _EXAMPLE]]
    )


@dataclass(frozen=True)
class Checked(Verdict, ModelReply):
    pass


@dataclass(frozen=True)
class CheckedMany(ModelReply):
    verdicts: list[Verdict]


def _verdicts(checker: Any, pairs: list[Any], threshold: float | None) -> list[Verdict]:
    return checker.check_many(pairs, threshold=threshold)


def warm_up(checker: Any) -> None:
    """Check a sample claim, so that the first request does not wait for the model's lazy set-up."""
    checker.check(*_EXAMPLE)


def _checked(given: list[ClaimAndSource]) -> list[Pair]:
    return [Pair.of((pair.text, pair.claim, pair.question), number) for number, pair in enumerate(given, 1)]


async def _ask(request: Request, body: _CheckerRequest, given: list[ClaimAndSource]) -> tuple[list[Any], Any]:
    """Check each claim against its source. Return the verdicts, and a dict with the model's name and version.

    The claims are validated before they are queued, so that a bad one cannot fail a batch that other requests
    share. Validation runs in a thread, because it is slow for long texts.
    """
    check_count(given)
    pairs = await run_in_threadpool(_checked, given)
    return await ask(request, "factcheck", body.model, Work(_verdicts, (body.threshold,)), pairs)


@router.post("/v1/check", response_model=Checked)
async def check(body: CheckOne, request: Request) -> Response:
    """Judge whether a claim, or an answer to a question, is consistent with its source text.

    The spans in the reply are `[start, end)` character offsets, counted in Unicode code points.
    """
    (verdict,), origin = await _ask(request, body, [body])
    return reply(origin, **vars(verdict))


@router.post("/v1/check-many", response_model=CheckedMany)
async def check_many(body: CheckMany, request: Request) -> Response:
    """Judge several claims, each against its own source, and return their verdicts in the same order."""
    verdicts, origin = await _ask(request, body, body.pairs)
    return reply(origin, verdicts=verdicts)
