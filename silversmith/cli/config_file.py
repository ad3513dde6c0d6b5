"""Read the TOML, YAML or JSON file that a command's `--config` names."""

import json
import tomllib
from pathlib import Path
from typing import Any

from silversmith.errors import SilversmithError


def read_settings(path: Path) -> dict[str, Any]:
    """Read a `--config` file into a mapping from flag names to values."""
    import yaml

    from silversmith.tasks.common.readers import decoding, opening

    with decoding.open_text(file := opening.File(str(path), path.name)) as stream:
        text = decoding.whole_text(stream, file)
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
