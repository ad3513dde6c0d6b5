"""What the routes share: the fields that every request and reply has, and the way from one to the other."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
from fastapi import HTTPException, Request, Response
from pydantic import BaseModel, ConfigDict, Field, model_validator

from silversmith.models.input_checks import whole_characters
from silversmith.server.batching import Work
from silversmith.server.model_store import INDEX

MOST_RESULTS = 1000

_ENCODER = msgspec.json.Encoder(enc_hook=np.generic.item)


def _whole(value: Any) -> Any:
    if isinstance(value, dict):
        return {_whole(name): _whole(inner) for name, inner in value.items()}
    if isinstance(value, list):
        return list(map(_whole, value))
    return whole_characters(value) if isinstance(value, str) else value


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _null_is_the_default(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        try:
            return _whole({name: value for name, value in given.items() if value is not None})
        except RecursionError:
            raise ValueError("it is nested too deeply") from None


@dataclass(frozen=True)
class Refusal:
    detail: str


class ToModel(Body):
    model: str | None = Field(None, description="A served model's name. It can be left out if there is one.")


@dataclass(frozen=True)
class FromModel:
    """The `version` of an exported folder is a digest of its files."""

    model: str
    version: int | str


async def ask(
    request: Request, kind: str, name: str | None, work: Work, items: Sequence[Any]
) -> tuple[list[Any], dict[str, Any]]:
    """The items' results, and the fields that say who gave them."""
    batcher = request.app.state.store.find(kind, name)
    # Once the body is read, all that can come from the client is that it has gone.
    asking, leaving = asyncio.create_task(batcher.ask(work, items)), asyncio.ensure_future(request.receive())
    await asyncio.wait([asking, leaving], return_when=asyncio.FIRST_COMPLETED)
    leaving.cancel()
    if asking.cancel():
        raise HTTPException(499, "The client has gone.")
    results, loaded = asking.result()
    names = {"index": batcher.name, "model": loaded.model} if kind == INDEX else {"model": batcher.name}
    return results, {**names, "version": loaded.version}


def reply(fields: dict[str, Any], **more: Any) -> Response:
    """FastAPI's own encoding takes longer than a search, and pydantic's refuses a deeply nested field."""
    return Response(_ENCODER.encode(fields | more), media_type="application/json")
