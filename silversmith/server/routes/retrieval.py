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
        None, description="A document's id, or several, in place of a text."
    )
    top_k: int = Field(10, ge=1, le=MOST_RESULTS)
    where: _Short | _Several | _ByField = Field([], description='Such as "year>=2020".')
    concepts: _Short | _Several = Field([], description="Concepts that every hit must have.")
    method: Literal["bm25", "dense", "hybrid", "casper", "casper++"] | None = None
    beta: float | None = Field(None, le=1000)
    mix: float | None = None
    operators: bool | None = Field(None, description='Require a "phrase" and exclude a -word.')
    count: bool = Field(False, description="Also give the `total` of all hits, which doubles the work.")


class EncodeOne(ModelRequest):
    text: str = Field(examples=[_EXAMPLE])


@dataclass(frozen=True)
class Found:
    """The documents that a search found, with the names of the index and of the model that built it.

    `version` identifies the index's contents, and changes whenever the index is updated. `total` is the
    number of hits there would be with no `top_k`, and is given if the request has `count`.
    """

    index: str
    model: str
    version: str
    hits: list[Hit]
    total: int | None = None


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


def _search(index: Index, body: SearchOne) -> dict[str, Any]:
    options, text = body.model_dump(include={"where", "concepts", "method", "beta", "mix"}), body.text or ""
    if body.like is None:
        hits = index.search(text, body.top_k, **options, operators=body.operators)
    else:
        hits = index.like(body.like, body.top_k, **options)
    if not body.count:
        return {"hits": hits}
    return {"hits": hits, "total": index.count(text, like=body.like, **options, operators=body.operators)}


def _searches(index: Index, bodies: list[SearchOne]) -> list[dict[str, Any]]:
    return [_search(index, body) for body in bodies]


def _weights(encoder: Any, texts: list[str]) -> list[Weights]:
    return encoder.encode_many(texts)


@router.post("/v1/search", response_model=Found)
async def search(body: SearchOne, request: Request) -> Response:
    """Find the documents that best match a text, or that are similar to one of the index's documents."""
    if (body.text is None) == (body.like is None):
        raise SilversmithError("Give either `text` or `like`.")
    (found,), origin = await ask(request, INDEX, body.index, Work(_searches), [body])
    return reply(origin, **found)


@router.post("/v1/encode", response_model=Encoded)
async def encode(body: EncodeOne, request: Request) -> Response:
    """Encode a text with a retrieval model, and return the weights of its tokens and of its concepts.

    A concept is a keyphrase in the model's vocabulary, which a text can be about without mentioning it.
    """
    (weights,), origin = await ask(request, "retrieval", body.model, Work(_weights), [body.text])
    return reply(origin, **vars(weights))
