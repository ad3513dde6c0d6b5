"""The HTTP routes that search an index, and that encode a text with a search encoder."""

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
from silversmith.server.batching import LoadedModel, Work
from silversmith.server.model_store import INDEX, ModelSource
from silversmith.server.routes.replies import MOST_RESULTS, Body, ModelReply, ModelRequest, ask, reply
from silversmith.tasks.retrieval.index.manifest import Manifest, open_with_manifest, read_manifest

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
    like: str | int | list[str | int] | None = Field(
        None, description="A document's id, or several, in place of a text.", examples=[None]
    )
    top_k: int = Field(10, ge=1, le=MOST_RESULTS)
    where: _Short | _Several | _ByField = Field([], description='Such as "year>=2020".', examples=[[]])
    concepts: _Short | _Several = Field([], description="Concepts that every hit must have.", examples=[[]])
    method: Literal["bm25", "dense", "hybrid", "casper", "casper++"] | None = Field(None, examples=[None])
    beta: float | None = Field(None, le=1000, examples=[None])
    mix: float | None = Field(None, examples=[None])
    operators: bool | None = Field(None, description='Require a "phrase" and exclude a -word.')


class EncodeOne(ModelRequest):
    text: str = Field(examples=[_EXAMPLE])


@dataclass(frozen=True)
class Found:
    """The documents that a search found, with the names of the index and of the model that built it.

    `version` identifies the index's contents, and changes whenever the index is updated.
    """

    index: str
    model: str
    version: str
    hits: list[Hit]


@dataclass(frozen=True)
class Encoded(Weights, ModelReply):
    pass


def _version(manifest: Manifest) -> str:
    return fingerprint(manifest)[:12]


def index_source(given: str, device: str) -> ModelSource:
    """Return a `ModelSource`, with which the server loads a search index and checks it for updates.

    `given` is the value of `--index`: a folder, or NAME=FOLDER.
    """
    named = re.fullmatch(r"([\w.-]+)=(.+)", given)
    name, folder = named.groups() if named else (name_of(absolute(given)), given)

    def load() -> LoadedModel:
        index, manifest = open_with_manifest(folder, device)
        index.search(_EXAMPLE)
        return LoadedModel(INDEX, index, _version(manifest), _version(manifest), manifest.model_label)

    return ModelSource(name, lambda: _version(read_manifest(folder)), load, is_index=True)


def warm_up(encoder: Any) -> None:
    """Encode one text, so that the first request does not wait for the model to load."""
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
    """Find the documents that best match a text, or that are similar to one of the index's documents."""
    if (body.text is None) == (body.like is None):
        raise SilversmithError("Give either `text` or `like`.")
    (hits,), origin = await ask(request, INDEX, body.index, Work(_hits), [body])
    return reply(origin, hits=hits)


@router.post("/v1/encode", response_model=Encoded)
async def encode(body: EncodeOne, request: Request) -> Response:
    """Encode a text with a retrieval model, and return the weights of its tokens and of its concepts.

    A concept is a keyphrase in the model's vocabulary, which a text can be about without mentioning it.
    """
    (weights,), origin = await ask(request, "retrieval", body.model, Work(_weights), [body.text])
    return reply(origin, **vars(weights))
