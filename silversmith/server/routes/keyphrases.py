"""The keyphrase extractor's routes."""

from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import Field

from silversmith.models.keyphrases.ranking.ranker import ExtractedPhrases, Keyphrase
from silversmith.server.batching import Work
from silversmith.server.routes.replies import MOST_RESULTS, ModelReply, ModelRequest, ask, reply

router = APIRouter(tags=["keyphrases"])

_EXAMPLE = "Tidal turbines turn the currents of narrow straits into electric power."


class _ToExtractor(ModelRequest):
    top_k: int | None = Field(
        None, ge=1, le=MOST_RESULTS, description="How many phrases. By default, all that the model selects."
    )


class ExtractOne(_ToExtractor):
    text: str = Field(examples=[_EXAMPLE])


class ExtractMany(_ToExtractor):
    texts: list[str | None] = Field(examples=[[_EXAMPLE]])


@dataclass(frozen=True)
class Extracted(ExtractedPhrases, ModelReply):
    """One text's keyphrases, and the model that found them.

    If the text is not in English, `not_english` is true and there are no keyphrases.
    """


@dataclass(frozen=True)
class ExtractedMany(ModelReply):
    """The keyphrases of each text, in the order of the request.

    A text that is not in English gets an empty list, and its entry in `not_english` is true.
    """

    keyphrases: list[list[Keyphrase]]
    not_english: list[bool]


def _results(extractor: Any, texts: list[str], top_k: int | None) -> list[ExtractedPhrases]:
    return extractor.results(texts, top_k)


def warm_up(extractor: Any) -> None:
    """Run one extraction, so that the first request does not pay for lazy imports."""
    extractor.extract(_EXAMPLE)


@router.post("/v1/extract", response_model=Extracted)
async def extract(body: ExtractOne, request: Request) -> Response:
    """Return a text's keyphrases, best first, with the offsets of every occurrence."""
    (result,), origin = await ask(
        request, "keyphrases", body.model, Work(_results, (body.top_k,)), [body.text]
    )
    return reply(origin, **vars(result))


@router.post("/v1/extract-many", response_model=ExtractedMany)
async def extract_many(body: ExtractMany, request: Request) -> Response:
    """Return the keyphrases of each text, in order."""
    results, origin = await ask(request, "keyphrases", body.model, Work(_results, (body.top_k,)), body.texts)
    return reply(
        origin,
        keyphrases=[result.keyphrases for result in results],
        not_english=[result.not_english for result in results],
    )
