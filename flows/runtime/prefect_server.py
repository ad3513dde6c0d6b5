"""Prefect's server for the length of one command.

Prefect would start its own, in a new interpreter, once the flow is called. This one is forked as soon as
Prefect is imported. So that import is paid once, and the server gets ready while the command imports more.
"""

import gc
import multiprocessing
import os
import signal
import socket
import sys
import threading
from importlib import import_module

from silversmith.infra import settings

_SHARED_WITH_MLFLOW = ("fastapi", "sqlalchemy.orm", "sqlalchemy.dialects.postgresql", "alembic.command")


def _end_with_the_command() -> None:
    if command := multiprocessing.parent_process():
        command.join()
        os.kill(os.getpid(), signal.SIGTERM)


def _serve(listener: socket.socket) -> None:
    # Ctrl-C must not reach the server, which has yet to record that the run was stopped.
    os.setsid()
    threading.Thread(target=_end_with_the_command, daemon=True).start()
    import uvicorn
    from prefect.server.api.server import create_app

    app = create_app(ephemeral=True)
    config = uvicorn.Config(app, log_level="error", lifespan="on", timeout_graceful_shutdown=3)
    uvicorn.Server(config).run([listener])


def fork_server() -> None:
    """Requests wait at the socket until the server is ready.

    Only Linux forks safely, and only before Prefect has threads. Otherwise Prefect starts its own server.
    """
    if settings.prefect_api_url() or sys.platform != "linux" or "prefect" in sys.modules:
        return
    import_module("prefect.flow_engine")
    from prefect.context import refresh_global_settings_context
    from prefect.settings import get_current_settings

    if get_current_settings().api.url:  # Prefect's own files name a server.
        return
    for module in _SHARED_WITH_MLFLOW:
        import_module(module)
    # The server's collector then leaves these objects alone, and their pages stay shared.
    gc.freeze()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        variables = {
            "PREFECT_API_URL": f"http://127.0.0.1:{listener.getsockname()[1]}/api",
            # A new database takes a while to make.
            "PREFECT_API_REQUEST_TIMEOUT": "180",
            "PREFECT_UI_ENABLED": "false",
            # A link to a run must outlast this server. `silversmith up` shows the same runs there.
            "PREFECT_UI_URL": os.environ.get("PREFECT_UI_URL", "http://127.0.0.1:4200"),
        }
        # Left in the environment, the URL would pass for a server of the user's.
        with settings.environment(**variables):
            refresh_global_settings_context()
            multiprocessing.get_context("fork").Process(target=_serve, args=[listener], daemon=True).start()
