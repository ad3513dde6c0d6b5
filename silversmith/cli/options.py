"""The flags that commands share, and the config file behind `--config`."""

import json
import tomllib
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, ArgumentCollection, Parameter
from cyclopts.config import Dict

from silversmith.errors import SilversmithError

SETTINGS = Parameter(name="*")

AsJson = Annotated[bool, Parameter(name="--json", negative="", help="Print the result as JSON.")]
DryRun = Annotated[bool, Parameter(negative="", help="Print the resolved settings, and do nothing.")]
OnCluster = Annotated[bool, Parameter(negative="", help="Run as a flow on the cluster, for a large input.")]
Html = Annotated[str | None, Parameter(help="Also write the highlighted results to this HTML file.")]
ConfigFile = Annotated[
    Path | None, Parameter(name="--config", help="A TOML, YAML or JSON file of settings. Flags override it.")
]


def _read_settings(path: Path) -> dict[str, Any]:
    import yaml

    from silversmith.tasks.reading.files import File, open_text

    with open_text(File(str(path), path.name)) as stream:
        text = stream.read()
    parse: Any = {".toml": tomllib.loads, ".json": json.loads}.get(path.suffix.lower(), yaml.safe_load)
    try:
        values = parse(text) or {}
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        raise SilversmithError(f"Cannot read the settings in {path}: {error}") from error
    if not isinstance(values, dict):
        raise SilversmithError(
            f"{path} should map settings to values. --dry-run prints a file to start from."
        )
    return {str(name).replace("_", "-"): value for name, value in values.items()}


def from_config_file(app: App, commands: tuple[str, ...], arguments: ArgumentCollection) -> None:
    """A cyclopts config source: fills in whatever the command line left unset."""
    for argument in arguments:
        if argument.name == "--config" and argument.tokens:
            path = Path(argument.tokens[0].value)
            Dict(_read_settings(path), source=str(path), use_commands_as_keys=False)(app, commands, arguments)
