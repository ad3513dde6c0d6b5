"""Turn a function that takes a config object into a command-line command, with a flag for each field.

Every such command also gets `--config`, `--dry-run` and `--json`.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, get_type_hints

from cyclopts import App, ArgumentCollection, Parameter
from cyclopts.config import Dict

from silversmith.cli.config_file import read_settings
from silversmith.cli.help import HelpLayout
from silversmith.cli.output import Result, print_json, print_result
from silversmith.infra.storage import STDOUT
from silversmith.infra.urls import PIPE
from silversmith.tasks.common.settings import Settings, Writes

AsJson = Annotated[bool, Parameter(name="--json", negative="", help="Print the result as JSON.")]
_DryRun = Annotated[bool, Parameter(negative="", help="Print the resolved settings, and do nothing.")]
_ConfigFile = Annotated[
    Path | None, Parameter(name="--config", help="A TOML, YAML or JSON file of settings. Flags override it.")
]


def _from_config_file(app: App, commands: tuple[str, ...], arguments: ArgumentCollection) -> None:
    """Fill in, from the `--config` file, any flags that the command line left unset.

    This is a hook that cyclopts, the command-line parser, calls.
    """
    for argument in arguments:
        if argument.name == "--config" and argument.tokens:
            path = Path(argument.tokens[0].value)
            Dict(read_settings(path), source=str(path), use_commands_as_keys=False)(app, commands, arguments)


@contextmanager
def _stdout_kept_for_rows(settings: Settings) -> Iterator[None]:
    """Redirect printing to stderr if the command has `--out -`, so that stdout carries only the data."""
    is_piped = any(url == PIPE for _, url in settings.places(Writes))
    token = STDOUT.set(sys.stdout)
    try:
        with redirect_stdout(sys.stderr if is_piped else sys.stdout):
            yield
    finally:
        STDOUT.reset(token)


def command(app: App, **groups: str) -> Callable[[Callable[..., Result]], None]:
    """Return a decorator that adds `function(config)` to the app as a command.

    `groups` lays out the command's `--help`. For example, `Output="out html"` makes a section titled Output
    that lists `--out` and `--html`.

    A function that prints its own results can declare a second parameter, `as_json`, to receive the value of
    `--json`.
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
                from silversmith.tasks.common.writers.overwrite_guard import check_outputs

                check_outputs(settings, also_read=[str(config)] if config else [])
            streams = "as_json" in get_type_hints(function)
            with _stdout_kept_for_rows(settings):
                return print_result(function(settings, json) if streams else function(settings), json)

        run.__annotations__["settings"] = Annotated[kind, Parameter(name="*")]
        run.__defaults__ = (
            None if any(field.is_required() for field in kind.model_fields.values()) else (None,)
        )
        app.command(
            run,
            name=function.__name__,
            help=function.__doc__,
            help_formatter=HelpLayout(kind, groups),
            config=_from_config_file,
        )

    return add


@dataclass(frozen=True)
class LazyModule:
    """A module that is imported when one of its names is first used, so that `--help` is quick."""

    path: str

    def __getattr__(self, name: str) -> Any:
        return getattr(import_module(self.path), name)
