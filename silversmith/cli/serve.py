"""`silversmith serve`, which starts the HTTP server in `silversmith/server`."""

import signal
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated, Any, Literal

from cyclopts import Parameter, validators

from silversmith.errors import SilversmithError
from silversmith.infra.terminal import say

_POSITIVE = validators.Number(gte=1)
_SHORTEST_TOKEN = 16


def _check_exposure(host: str, token: str | None) -> None:
    """Raise an error if the server would be reachable from other machines without a bearer token.

    Also raise one if the token is too short, is not ASCII, or contains spaces.
    """
    from silversmith.server.middleware import is_loopback

    making = "`openssl rand -hex 24` makes one."
    if token is None and not is_loopback(host):
        raise SilversmithError(f"--host {host} is open to other machines, so set SILVERSMITH_TOKEN. {making}")
    if token is not None and not (
        len(token) >= _SHORTEST_TOKEN and token.isascii() and token.split() == [token]
    ):
        raise SilversmithError(
            f"The token needs {_SHORTEST_TOKEN} ASCII characters or more, and no spaces. {making}"
        )


@contextmanager
def _explained(host: str, port: int) -> Iterator[None]:
    try:
        yield
    except (OSError, OverflowError) as error:
        raise SilversmithError(
            f"Cannot listen on {host}, port {port}: {error}. Choose another --port or --host."
        ) from error


@contextmanager
def _ctrl_c_exits_at_once() -> Iterator[None]:
    """Make Ctrl-C kill the process at once while the server waits for a model to load.

    No request is in progress at start-up or shutdown. Python's usual `KeyboardInterrupt` would have to wait
    for the loading thread to finish, and is silently lost if it is raised inside a `__del__` method.
    """
    if (handler := signal.getsignal(signal.SIGINT)) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def _sources(models: tuple[str, ...], indexes: list[str], device: str) -> Any:
    """Return a function that lists the models and indexes to serve. The server calls it every few seconds.

    If `models` is empty, the function lists every registered model that currently has a default version (the
    MLflow alias "champion"), and the built-in model of each pipeline that has no such model.
    """
    from silversmith.server.model_store import discovered_sources, model_source

    given = [
        resolve_name("silversmith.server.routes.retrieval:index_source")(index, device) for index in indexes
    ]
    given += [model_source(model, device) for model in models]
    if models:
        return lambda: given
    return lambda: [*given, *discovered_sources(device)]


def serve(
    *models: Annotated[
        str,
        Parameter(
            help="Model names, URIs or folders. The default is every champion, or else the built-in model."
        ),
    ],
    index: Annotated[list[str] | None, Parameter(help="An index's folder, or NAME=FOLDER.")] = None,
    port: Annotated[int, Parameter(help="The port. 0 takes any free port.")] = 8000,
    host: Annotated[
        str, Parameter(help="The address to bind. Any but loopback needs a token.")
    ] = "127.0.0.1",
    token: Annotated[
        str | None, Parameter(help="The bearer token that clients must send.", env_var="SILVERSMITH_TOKEN")
    ] = None,
    allow_host: Annotated[
        list[str] | None, Parameter(help="Further names to answer to, such as a proxy's.")
    ] = None,
    max_body: Annotated[int, Parameter(help="The most bytes in a request.", validator=_POSITIVE)] = 2**20,
    max_queue: Annotated[
        int, Parameter(help="The most requests that may wait for one model.", validator=_POSITIVE)
    ] = 128,
    device: Annotated[Literal["auto", "cpu", "cuda"], Parameter(help="Where networks run.")] = "auto",
) -> None:
    """Keep models and indexes loaded behind an HTTP API, with a page to try them.

    Example: silversmith serve --index my-index
    """
    _check_exposure(host, token := token or None)
    if indexes := [model for model in models if Path(model, "index.json").exists()]:
        raise SilversmithError(f"{indexes[0]} is an index. Give it after --index.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with socket.socket(family, proto=socket.IPPROTO_TCP) as listener, ExitStack() as at_the_end:
        # Bind now, so that a busy port is reported at once. Listen only after the models are loaded.
        with _explained(host, port):
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listener.bind((host, port))
        from silversmith.server.app import make_app, run
        from silversmith.server.model_store import ModelStore

        store = ModelStore(_sources(models, index or [], device), max_queue)
        at_the_end.callback(_ctrl_c_exits_at_once()(store.close))
        with _ctrl_c_exits_at_once():
            store.load_all()
        if not store.served:
            raise SilversmithError(
                "There is nothing to serve. Train a model, as `silversmith demo` does, or give an --index."
            )
        for kind in store.awaiting_demand():
            say(f"The built-in {kind} model is loaded when a request first needs it.", stderr=True)
        own_names = [host, socket.gethostname()] if token else []
        app = make_app(store, [*own_names, *(allow_host or [])], token, max_body)
        with _explained(host, port):
            listener.listen()
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        say(f"Open {url} to try them. The API's docs are at {url}/docs. Ctrl-C stops the server.")
        with suppress(KeyboardInterrupt):
            run(app, listener)
