"""The FastAPI application: each pipeline's routes, `/health`, `/metrics`, and a web page to try models."""

import re
import socket
from collections.abc import Collection
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from silversmith import __version__
from silversmith.errors import SilversmithError
from silversmith.pipelines import PIPELINES
from silversmith.server.api_docs import schema_with_examples
from silversmith.server.middleware import RequestGuard
from silversmith.server.model_store import ModelStore
from silversmith.server.routes.replies import Refusal
from silversmith.server.timeouts import TimedProtocol
from silversmith.tasks.common.reports.report import render

_PAGE = Path(__file__).with_name("page")
_STYLE = Path(__file__).parents[1] / "tasks/common/reports/templates/style.css"
_PAGE_HEADERS = {"Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'"}
_TYPE = re.compile(r"(?:constrained-)?(?:str|int|float|bool)$|(?:list|dict)\[")

router = APIRouter(tags=["server"])


@router.head("/health", include_in_schema=False)
@router.get("/health")
async def health(request: Request) -> dict[str, str]:
    """Report the server's `status`, which is "ok" or "stale".

    "stale" means that the server could not look up or load the newest version of a model or an index. It
    keeps answering with any version that it has already loaded. Call `/v1/served` to see the cause.
    """
    return {"status": "stale" if request.app.state.store.problems else "ok"}


@router.get("/v1/served")
async def served(request: Request) -> dict[str, Any]:
    """List the models and indexes that this server has loaded, with their versions.

    If the newest version of one could not be looked up or loaded, the reply's `problems` field says why.
    """
    return request.app.state.store.listed()


@router.get("/metrics", response_class=Response)
async def metrics() -> Response:
    """Return the server's metrics in Prometheus's text format."""
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)


@router.get("/", include_in_schema=False)
async def page() -> Response:
    """Return the web page for trying the models. Each HTML file beside `page.html` adds one panel."""
    tools = sorted(file.stem for file in _PAGE.glob("*.html") if file.stem != "page")
    return HTMLResponse(render(_PAGE / "page.html", tools=tools), headers=_PAGE_HEADERS)


@router.get("/style.css", include_in_schema=False)
async def style() -> Response:
    return FileResponse(_STYLE)


async def _refused(request: Request, error: Exception) -> Response:
    return JSONResponse({"detail": str(error)}, 422)


async def _invalid(request: Request, error: Any) -> Response:
    """Reply to an invalid request with status 422, and one message for each wrong field.

    For a field with a union type, pydantic reports one error for each alternative. Only the first is shown.
    """
    problems: dict[str, str] = {}
    for detail in error.errors():
        is_in_a_field = detail["type"] != "json_invalid"
        names = (str(part) for part in detail["loc"][1:] if is_in_a_field and not _TYPE.match(str(part)))
        problems.setdefault(".".join(names) or "the body", detail["msg"])
    message = " ".join(f"{place}: {problem}." for place, problem in list(problems.items())[:5])
    return JSONResponse({"detail": message}, 422)


def make_app(store: ModelStore, hosts: Collection[str], token: str | None, max_body: int) -> FastAPI:
    """Build the FastAPI application that serves the models and indexes in `store`.

    `hosts` lists the names that a request's Host header may have, besides localhost. `token` is the bearer
    token that clients must send, if any. `max_body` limits the size of a request's body, in bytes.
    """
    app = FastAPIOffline(
        title="Silversmith",
        version=__version__,
        description="A refusal has a status from 400 to 429, and a sentence in `detail`.",
        redoc_url=None,
        # Stop Swagger UI from sending the API's schema to an online validator, as it does by default.
        swagger_ui_parameters={"validatorUrl": None},
        # This dependency only makes Swagger UI show a field for the bearer token. The token itself is checked
        # by the `RequestGuard` middleware.
        dependencies=[Depends(HTTPBearer(auto_error=False))] if token else [],
        exception_handlers={SilversmithError: _refused, RequestValidationError: _invalid},
        responses={"4XX": {"model": Refusal, "description": "A refusal"}},
    )
    app.state.store = store
    app.openapi = partial(schema_with_examples, app, not token)  # type: ignore[method-assign]
    for pipeline in PIPELINES:
        app.include_router(import_module(f"silversmith.server.routes.{pipeline}").router)
    app.include_router(router)
    app.mount("/page", StaticFiles(directory=_PAGE))
    app.add_middleware(RequestGuard, hosts={host.lower() for host in hosts}, token=token, max_body=max_body)
    return app


def run(app: FastAPI, listener: socket.socket) -> None:
    """Serve until Ctrl-C or SIGTERM, and then finish the requests in progress.

    Meanwhile, a background thread watches for new versions of the models and indexes, and loads them.
    """
    app.state.store.watch()
    config = uvicorn.Config(
        app,
        loop="uvloop",
        # `TimedProtocol` is based on uvicorn's h11 parser. The other parser, httptools, is a little
        # faster, but puts no limit on the size of headers.
        http=TimedProtocol,
        ws="none",
        log_level="warning",
        timeout_keep_alive=75,
        timeout_graceful_shutdown=30,
    )
    uvicorn.Server(config).run([listener])
