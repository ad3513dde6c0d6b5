"""A temporary Prefect server that lasts for one command.

By default, Prefect starts its temporary server in a new interpreter when the flow is called. This module
instead forks the server process right after Prefect is imported. Forking is faster: Prefect is imported only
once, and the server starts up while the command imports everything else.
"""

import gc
import multiprocessing
import os
import signal
import socket
import sys
import threading
from importlib import import_module

from silversmith.flows import configured_server
from silversmith.infra import settings
from silversmith.infra.services import preflight

_PROCESS = "temporary Prefect server"
_SHARED_WITH_MLFLOW = ("fastapi", "sqlalchemy.orm", "sqlalchemy.dialects.postgresql", "alembic.command")


def is_temporary() -> bool:
    """Return whether Prefect's server ends with this process, as opposed to one that others may share."""
    from prefect.settings import get_current_settings

    is_forked = any(child.name == _PROCESS for child in multiprocessing.active_children())
    return is_forked or not get_current_settings().api.url


def _end_with_the_command() -> None:
    """Wait until the parent process has ended, and then stop this server."""
    if command := multiprocessing.parent_process():
        command.join()
        os.kill(os.getpid(), signal.SIGTERM)


def _serve(listener: socket.socket) -> None:
    # Start a new session, so that Ctrl-C in the terminal does not reach this Prefect server. It has to
    # outlive the flow in order to record that the run was stopped.
    os.setsid()
    threading.Thread(target=_end_with_the_command, daemon=True).start()
    import uvicorn
    from prefect.server.api.server import create_app

    app = create_app(ephemeral=True)
    config = uvicorn.Config(app, log_level="error", lifespan="on", timeout_graceful_shutdown=3)
    uvicorn.Server(config).run([listener])


def fork_server() -> None:
    """Fork a temporary Prefect server and point Prefect at it, unless a server is already configured.

    This returns at once, and requests wait at the socket until the server is ready. Forking is safe only on
    Linux and before Prefect has started threads. In other cases this does nothing, and Prefect starts its own
    server.
    """
    preflight.check()
    if "prefect" in sys.modules or configured_server() or sys.platform != "linux":
        return
    import_module("prefect.flow_engine")
    from prefect.context import refresh_global_settings_context

    for module in _SHARED_WITH_MLFLOW:
        import_module(module)
    # Call `gc.freeze()` before forking, so that the child's garbage collector never writes to existing
    # objects. Their memory pages then stay shared with the parent (copy-on-write).
    gc.freeze()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        variables = {
            "PREFECT_API_URL": f"http://127.0.0.1:{listener.getsockname()[1]}/api",
            # The first request may have to wait while the server creates its database.
            "PREFECT_API_REQUEST_TIMEOUT": "180",
            "PREFECT_UI_ENABLED": "false",
            # This temporary server has no UI and is soon gone, so make Prefect's links to runs point at the
            # UI that `silversmith up` starts.
            "PREFECT_UI_URL": os.environ.get("PREFECT_UI_URL", "http://127.0.0.1:4200"),
        }
        # Set the variables only while Prefect reads its settings. If PREFECT_API_URL stayed set, Silversmith
        # would mistake this temporary server for a long-running one that the user had configured.
        with settings.environment(**variables):
            refresh_global_settings_context()
            multiprocessing.get_context("fork").Process(
                None, _serve, _PROCESS, [listener], daemon=True
            ).start()
