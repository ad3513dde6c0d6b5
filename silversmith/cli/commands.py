"""From a function of one config to a command, with flags, `--config`, help, and a guard of its outputs."""

import json
import sys
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, get_type_hints

from cyclopts import App, ArgumentCollection, Parameter
from cyclopts.config import Dict
from cyclopts.help import DefaultFormatter
from rich.table import Table

from silversmith.cli.output import Result, print_json, print_result
from silversmith.errors import SilversmithError
from silversmith.infra.storage import STDOUT
from silversmith.infra.urls import PIPE
from silversmith.tasks.common.config import Settings, Writes

AsJson = Annotated[bool, Parameter(name="--json", negative="", help="Print the result as JSON.")]
_DryRun = Annotated[bool, Parameter(negative="", help="Print the resolved settings, and do nothing.")]
_ConfigFile = Annotated[
    Path | None, Parameter(name="--config", help="A TOML, YAML or JSON file of settings. Flags override it.")
]


def _read_settings(path: Path) -> dict[str, Any]:
    import yaml

    from silversmith.tasks.common.readers import files
    from silversmith.tasks.common.readers.formats import parsers

    with files.open_text(file := files.File(str(path), path.name)) as stream:
        text = parsers.whole_text(stream, file)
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


def _from_config_file(app: App, commands: tuple[str, ...], arguments: ArgumentCollection) -> None:
    """A cyclopts config source: fills in whatever the command line left unset."""
    for argument in arguments:
        if argument.name == "--config" and argument.tokens:
            path = Path(argument.tokens[0].value)
            Dict(_read_settings(path), source=str(path), use_commands_as_keys=False)(app, commands, arguments)


class HelpLayout(DefaultFormatter):
    """Shows a command's main flags in groups. `--help-all` sets `everything`, and gets the full list."""

    everything = False

    def __init__(self, groups: dict[str, str]) -> None:
        super().__init__()
        self.groups = groups

    def __call__(self, console: Any, options: Any, panel: Any) -> None:
        if self.everything:
            super().__call__(console, options, panel)
        elif panel.format == "parameter":
            entries = {entry.positive_names[0]: entry for entry in panel.entries}
            grid = Table.grid(padding=(0, 2))
            for title, names in self.groups.items():
                grid.add_row(f"[bold]{title}")
                for entry in (entries.pop(f"--{name}") for name in names.split()):
                    label = (
                        entry.positional_label
                        or " ".join(entry.display_labels_with_metavar).partition(" --no-")[0]
                    )
                    grid.add_row(
                        f"  [cyan]{label.replace('CHOICE', '|'.join(entry.choices or ()))}", entry.description
                    )
            console.print(grid, f"\n--help-all has {len(entries)} more flags, and all defaults and choices.")


@contextmanager
def _printing_beside_the_pipe(settings: Settings) -> Iterator[None]:
    """With `--out -`, stdout has the rows and nothing else."""
    is_piped = any(url == PIPE for _, url in settings.places(Writes))
    token = STDOUT.set(sys.stdout)
    try:
        with redirect_stdout(sys.stderr if is_piped else sys.stdout):
            yield
    finally:
        STDOUT.reset(token)


def command(app: App, **groups: str) -> Callable[[Callable[..., Result]], None]:
    """Add `function(config)` to the app. `groups` names the flags that its `--help` shows.

    A function that prints rows as it goes takes `as_json` too.
    """

    def add(function: Callable[..., Result]) -> None:
        kind: type[Settings] = get_type_hints(function)["config"]

        def run(
            settings: Any, *, config: _ConfigFile = None, dry_run: _DryRun = False, json: AsJson = False
        ) -> None:
            settings = settings or kind()
            if dry_run:
                return print_json(settings.model_dump(mode="json"))
            if settings.places(Writes):
                from silversmith.tasks.common.writers.guard import check_outputs

                check_outputs(settings, also_read=[str(config)] if config else [])
            streams = "as_json" in get_type_hints(function)
            with _printing_beside_the_pipe(settings):
                return print_result(function(settings, json) if streams else function(settings), json)

        run.__annotations__["settings"] = Annotated[kind, Parameter(name="*")]
        run.__defaults__ = (
            None if any(field.is_required() for field in kind.model_fields.values()) else (None,)
        )
        layout = HelpLayout(groups)
        app.command(
            run,
            name=function.__name__,
            help=function.__doc__,
            help_formatter=layout,
            config=_from_config_file,
        )

    return add


@dataclass(frozen=True)
class LazyModule:
    """A module that is imported when one of its names is first used, so that `--help` is quick."""

    path: str

    def __getattr__(self, name: str) -> Any:
        return getattr(import_module(self.path), name)
