"""What all routes share: base classes for requests and replies, and helpers to call a model and send JSON."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
from fastapi import HTTPException, Request, Response
from pydantic import BaseModel, ConfigDict, Field, model_validator

from silversmith.models.input_checks import replace_surrogates
from silversmith.server.batching import Work
from silversmith.server.model_store import INDEX

MOST_RESULTS = 1000

_ENCODER = msgspec.json.Encoder(enc_hook=np.generic.item)


def _without_lone_surrogates(value: Any) -> Any:
    """Replace unpaired Unicode surrogates in a JSON value's strings, because they crash the tokenizer."""
    if isinstance(value, dict):
        return {
            _without_lone_surrogates(name): _without_lone_surrogates(inner) for name, inner in value.items()
        }
    if isinstance(value, list):
        return list(map(_without_lone_surrogates, value))
    return replace_surrogates(value) if isinstance(value, str) else value


class Body(BaseModel):
    """The base class of request bodies. Unknown fields are refused, and a null means the field's default."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _null_is_the_default(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        try:
            return _without_lone_surrogates(
                {name: value for name, value in given.items() if value is not None}
            )
        except RecursionError:
            raise ValueError("it is nested too deeply") from None


@dataclass(frozen=True)
class Refusal:
    """The body of an error reply, whose `detail` says what was wrong with the request."""

    detail: str


class ModelRequest(Body):
    """The base class of requests to a model."""

    model: str | None = Field(None, description="A served model's name. Leave it out to use the default.")


@dataclass(frozen=True)
class ModelReply:
    """The name and version of the model that answered.

    For a model that is served from an exported folder, the version is a hash of the folder's files. For a
    built-in model, it is "built-in".
    """

    model: str
    version: int | str


async def ask(
    request: Request, kind: str, name: str | None, work: Work, items: Sequence[Any]
) -> tuple[list[Any], dict[str, Any]]:
    """Run a request's inputs (`items`) through a served model or index, and wait for the results.

    `kind` is "index" or a pipeline's name, and `name` picks one model or index of that kind. Return the
    results, and a dict with the name and version to put in the reply. If the client disconnects first, the
    work is cancelled.
    """
    store = request.app.state.store
    if name in (None, "", kind) and kind in store.awaiting_demand():
        await asyncio.to_thread(store.load_on_demand, kind)
    batcher = store.find(kind, name)
    # Wait for the results or for the client to disconnect, whichever comes first. The body has already been
    # read, so `request.receive()` returns only on a disconnection.
    asking, leaving = asyncio.create_task(batcher.ask(work, items)), asyncio.ensure_future(request.receive())
    await asyncio.wait([asking, leaving], return_when=asyncio.FIRST_COMPLETED)
    leaving.cancel()
    if asking.cancel():
        raise HTTPException(499, "The client has gone.")
    results, loaded = asking.result()
    names = {"index": batcher.name, "model": loaded.model} if kind == INDEX else {"model": batcher.name}
    return results, {**names, "version": loaded.version}


def reply(fields: dict[str, Any], **more: Any) -> Response:
    """Return a JSON response with the contents of `fields` and any keyword arguments.

    It is encoded with msgspec. FastAPI's own encoder would take longer than a whole index search, and
    pydantic's refuses deeply nested values.
    """
    return Response(_ENCODER.encode(fields | more), media_type="application/json")
