"""What the routes share: the fields that every request and reply has, and the way from one to the other."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fastapi import Request, Response
from pydantic import BaseModel, ConfigDict, Field

from silversmith.server.batching import Work
from silversmith.server.stock import INDEX

MOST_RESULTS = 1000


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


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
    batcher = request.app.state.stock.find(kind, name)
    results, version = await batcher.ask(work, items)
    return results, {"index" if kind == INDEX else "model": batcher.name, "version": version}


def reply(fields: dict[str, Any], **more: Any) -> Response:
    """FastAPI's own encoding of dataclasses takes longer than a search."""
    return Response(json.dumps(fields | more, default=vars), media_type="application/json")
