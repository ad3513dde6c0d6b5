"""The fact checker's routes."""

from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import AliasChoices, ConfigDict, Field

from silversmith.models.factcheck.inputs import PASSAGES_NAMES, QUESTION_NAMES, RESPONSE_NAMES, Pair
from silversmith.models.factcheck.verdicts import Verdict
from silversmith.server.batching import Work
from silversmith.server.replies import Body, FromModel, ToModel, ask, reply

router = APIRouter(tags=["factcheck"])

_EXAMPLE = ("The ferry left Oban at noon.", "The ferry left Mull at noon.")


class ClaimAndSource(Body):
    """ragas's and DeepEval's names for these fields work too. A row's other columns are ignored."""

    model_config = ConfigDict(extra="ignore")

    text: str | list[Any] | dict[str, Any] = Field(
        description="The source: a text, a list of passages, or data.",
        validation_alias=AliasChoices("text", *PASSAGES_NAMES, "context"),
        examples=[_EXAMPLE[0]],
    )
    claim: str = Field(validation_alias=AliasChoices("claim", *RESPONSE_NAMES), examples=[_EXAMPLE[1]])
    question: str | None = Field(None, validation_alias=AliasChoices(*QUESTION_NAMES))


class _ToChecker(ToModel):
    threshold: float | None = Field(None, ge=0, le=1, description="The default is the model's own.")


class CheckOne(_ToChecker, ClaimAndSource):
    model_config = ConfigDict(extra="ignore")


class CheckMany(_ToChecker):
    pairs: list[ClaimAndSource]


@dataclass(frozen=True)
class Checked(Verdict, FromModel):
    pass


@dataclass(frozen=True)
class CheckedMany(FromModel):
    verdicts: list[Verdict]


def _verdicts(checker: Any, pairs: list[Any], threshold: float | None) -> list[Verdict]:
    return checker.check_many(pairs, threshold=threshold)


def warm_up(checker: Any) -> None:
    checker.check(*_EXAMPLE)


async def _ask(request: Request, body: _ToChecker, given: list[ClaimAndSource]) -> tuple[list[Any], Any]:
    pairs = [(one.text, one.claim, one.question) for one in given]
    # A bad pair is refused before it can spoil a batch.
    for number, pair in enumerate(pairs, 1):
        Pair.of(pair, number)
    return await ask(request, "factcheck", body.model, Work(_verdicts, (body.threshold,)), pairs)


@router.post("/v1/check", response_model=Checked)
async def check(body: CheckOne, request: Request) -> Response:
    """Judge a claim or an answer against its source. Spans count Unicode code points."""
    (verdict,), origin = await _ask(request, body, [body])
    return reply(origin, **vars(verdict))


@router.post("/v1/check-many", response_model=CheckedMany)
async def check_many(body: CheckMany, request: Request) -> Response:
    """A verdict for each pair, in order."""
    verdicts, origin = await _ask(request, body, body.pairs)
    return reply(origin, verdicts=verdicts)
