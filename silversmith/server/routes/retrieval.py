"""The routes of indexes and of search encoders."""

import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import Field

from silversmith.errors import SilversmithError
from silversmith.infra.engine.hashing import fingerprint
from silversmith.infra.urls import absolute, name_of
from silversmith.models.retrieval.encoders.base import Weights
from silversmith.models.retrieval.search.hits import Hit
from silversmith.models.retrieval.search.searcher import Index
from silversmith.server.batching import Loaded, Work
from silversmith.server.model_store import INDEX, Supply
from silversmith.server.routes.replies import MOST_RESULTS, Body, FromModel, ToModel, ask, reply
from silversmith.tasks.retrieval.index.manifest import IndexCard, open_with_card, read_card

router = APIRouter(tags=["retrieval"])

_EXAMPLE = "does sleep help memory"
_QUERY_CHARACTERS = 20_000
_Short = Annotated[str, Field(max_length=1000)]
_Several = Annotated[list[_Short], Field(max_length=100)]
_Value = _Short | bool | int | float
_ByField = Annotated[dict[str, _Value | list[_Value]], Field(max_length=100)]


class SearchOne(Body):
    index: str | None = Field(None, description="A served index's name. It can be left out if there is one.")
    text: str | None = Field(None, max_length=_QUERY_CHARACTERS, examples=[_EXAMPLE])
    like: str | int | None = Field(None, description="A document's id, in place of a text.", examples=[None])
    top_k: int = Field(10, ge=1, le=MOST_RESULTS)
    where: _Short | _Several | _ByField = Field([], description='Such as "year>=2020".', examples=[[]])
    concepts: _Short | _Several = Field([], description="Those that a hit must have.", examples=[[]])
    method: Literal["bm25", "casper", "casper++"] | None = Field(None, examples=[None])
    beta: float | None = Field(None, le=1000, examples=[None])
    mix: float | None = Field(None, examples=[None])
    operators: bool | None = Field(None, description='Require a "phrase" and exclude a -word.')


class EncodeOne(ToModel):
    text: str = Field(examples=[_EXAMPLE])


@dataclass(frozen=True)
class Found:
    """The `version` is a digest, which changes with every update of the index. `model` names what made it."""

    index: str
    model: str
    version: str
    hits: list[Hit]


@dataclass(frozen=True)
class Encoded(Weights, FromModel):
    pass


def _version(card: IndexCard) -> str:
    return fingerprint(card)[:12]


def index_supply(given: str, device: str) -> Supply:
    """An index goes by its folder's name, or is given as NAME=FOLDER."""
    named = re.fullmatch(r"([\w.-]+)=(.+)", given)
    name, folder = named.groups() if named else (name_of(absolute(given)), given)

    def load() -> Loaded:
        index, card = open_with_card(folder, device)
        index.search(_EXAMPLE)
        return Loaded(INDEX, index, _version(card), _version(card), card.model_label)

    return Supply(name, lambda: _version(read_card(folder)), load, is_index=True)


def warm_up(encoder: Any) -> None:
    encoder.encode(_EXAMPLE)


def _search(index: Index, body: SearchOne) -> list[Hit]:
    options = body.model_dump(include={"top_k", "where", "concepts", "method", "beta", "mix"})
    if body.like is not None:
        return index.like(body.like, **options)
    return index.search(body.text or "", **options, operators=body.operators)


def _hits(index: Index, bodies: list[SearchOne]) -> list[list[Hit]]:
    return [_search(index, body) for body in bodies]


def _weights(encoder: Any, texts: list[str]) -> list[Weights]:
    return encoder.encode_many(texts)


@router.post("/v1/search", response_model=Found)
async def search(body: SearchOne, request: Request) -> Response:
    """The documents that best match a text, or that are like one of them."""
    if (body.text is None) == (body.like is None):
        raise SilversmithError("Give either `text` or `like`.")
    (hits,), origin = await ask(request, INDEX, body.index, Work(_hits), [body])
    return reply(origin, hits=hits)


@router.post("/v1/encode", response_model=Encoded)
async def encode(body: EncodeOne, request: Request) -> Response:
    """A text's weights for tokens and for concepts."""
    (weights,), origin = await ask(request, "retrieval", body.model, Work(_weights), [body.text])
    return reply(origin, **vars(weights))
