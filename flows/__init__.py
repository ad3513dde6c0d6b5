"""The Prefect flows, in one module for each pipeline.

Importing this package points Prefect at the configured server. If there is none, Prefect is set to start a
temporary server, whose database is kept in SILVERSMITH_HOME.
"""

import os

from silversmith.errors import SilversmithError
from silversmith.infra import settings

settings.bypass_proxy_for_loopback()
if not os.environ.get("PREFECT_API_URL"):
    os.environ.setdefault("PREFECT_HOME", str(settings.home_folder("prefect")))
if _url := settings.prefect_api_url():
    os.environ["PREFECT_API_URL"] = _url
else:
    os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_ENABLED", "true")
    # Allow plenty of time: Prefect's temporary server takes over ten seconds to start on an idle machine.
    os.environ.setdefault("PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS", "180")


def configured_server() -> str | None:
    """Return the Prefect API that flows use, or None if each command starts a temporary server.

    Only Prefect itself knows of a server that its own files name, such as `.env` and `prefect.toml`.
    """
    if url := settings.prefect_api_url():
        return url
    try:
        from prefect.settings import get_current_settings

        return get_current_settings().api.url or None
    except ValueError as error:
        raise SilversmithError(
            f"Prefect cannot read its settings: {str(error.__cause__ or error)[:200]}. Mend the .env, "
            f"prefect.toml or pyproject.toml in {os.getcwd()}, or work in another folder."
        ) from error
