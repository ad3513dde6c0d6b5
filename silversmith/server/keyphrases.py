"""The keyphrase extractor's routes."""

from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import Field

from silversmith.models.keyphrases.ranking import Keyphrase
from silversmith.server.batching import Work
from silversmith.server.replies import MOST_RESULTS, FromModel, ToModel, ask, reply

router = APIRouter(tags=["keyphrases"])

_EXAMPLE = "Tidal turbines turn the currents of narrow straits into electric power."


class _ToExtractor(ToModel):
    top_k: int | None = Field(None, ge=1, le=MOST_RESULTS, description="The default is those it selects.")


class ExtractOne(_ToExtractor):
    text: str = Field(examples=[_EXAMPLE])


class ExtractMany(_ToExtractor):
    texts: list[str | None]


@dataclass(frozen=True)
class Extracted(FromModel):
    keyphrases: list[Keyphrase]


@dataclass(frozen=True)
class ExtractedMany(FromModel):
    keyphrases: list[list[Keyphrase]]


def _phrases(extractor: Any, texts: list[str], top_k: int | None) -> list[list[Keyphrase]]:
    return extractor.extract_many(texts, top_k)


def warm_up(extractor: Any) -> None:
    extractor.extract(_EXAMPLE)


@router.post("/v1/extract", response_model=Extracted)
async def extract(body: ExtractOne, request: Request) -> Response:
    """A text's keyphrases, best first, with every place where each occurs."""
    (phrases,), origin = await ask(
        request, "keyphrases", body.model, Work(_phrases, (body.top_k,)), [body.text]
    )
    return reply(origin, keyphrases=phrases)


@router.post("/v1/extract-many", response_model=ExtractedMany)
async def extract_many(body: ExtractMany, request: Request) -> Response:
    """The keyphrases of each text, in order."""
    phrases, origin = await ask(request, "keyphrases", body.model, Work(_phrases, (body.top_k,)), body.texts)
    return reply(origin, keyphrases=phrases)
