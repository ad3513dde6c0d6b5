"""Format a command's help: only the main flags for `--help`, and every flag for `--help-all`."""

from argparse import ArgumentParser, BooleanOptionalAction
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

from cyclopts.help import DefaultFormatter
from pydantic import TypeAdapter, ValidationError
from rich.table import Table

from silversmith.cli.config_file import read_settings
from silversmith.errors import SilversmithError
from silversmith.tasks.common.settings import DependentDefault, Only, Settings, as_flag, as_typed, flag


def _selectors(kind: type[Settings]) -> list[str]:
    """Return the names of the settings in the config class `kind` that other settings depend on.

    For example, `--profile` changes many defaults, and `--head` decides which other flags apply.
    """
    selectors = {"profile"}
    for field in kind.model_fields.values():
        for marker in (*field.metadata, field.default_factory):
            if isinstance(marker, Only | DependentDefault) and marker.selector:
                selectors.add(marker.selector)
    return [name for name in kind.model_fields if name in selectors]


def _defaults(kind: type[Settings], words: Sequence[str]) -> Settings:
    """Build the config whose default values a command's help should show.

    The defaults depend on a few flags, such as `--profile`. Each of these flags is read from the command-line
    arguments, `words`, or failing that from the `--config` file.
    """
    fields = {name: kind.model_fields[name] for name in _selectors(kind)}
    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--config", nargs="?", type=Path)
    for name, field in fields.items():
        if field.annotation is bool:
            parser.add_argument(flag(name), action=BooleanOptionalAction)
        else:
            parser.add_argument(flag(name), nargs="?")
    given = vars(parser.parse_known_args(words)[0])
    in_file = read_settings(given["config"]) if given["config"] else {}
    chosen = {}
    for name, field in fields.items():
        value = in_file.get(name.replace("_", "-")) if given[name] is None else given[name]
        try:
            if value is not None:
                chosen[name] = TypeAdapter(field.rebuild_annotation()).validate_python(value)
        except ValidationError as error:
            raise SilversmithError(f"{flag(name)} is {value!r}: {error.errors()[0]['msg']}.") from None
    return kind.model_construct(**chosen)


class HelpLayout(DefaultFormatter):
    """Formats a command's help: only the main flags for `--help`, and every flag for `--help-all`.

    `groups` maps each section title of the short help to the names of the flags in that section.
    """

    # The raw command-line arguments. `main` sets this attribute, because cyclopts does not pass the arguments
    # to a help formatter.
    words: ClassVar[Sequence[str]] = ()

    def __init__(self, kind: type[Settings], groups: dict[str, str]) -> None:
        super().__init__()
        self.kind, self.groups = kind, groups

    def __call__(self, console: Any, options: Any, panel: Any) -> None:
        if panel.format != "parameter":
            return
        settings = _defaults(self.kind, self.words)
        entries = {entry.positive_names[0]: entry for entry in panel.entries}
        for name, field in self.kind.model_fields.items():
            if isinstance(default := field.default_factory, DependentDefault):
                entries[flag(name)] = entries[flag(name)].copy(
                    description=default.description, default=as_typed(getattr(settings, name))
                )
        unused = set(map(flag, settings.unused()))
        if "--help-all" not in self.words:
            self._print_main_flags(console, entries, unused)
            return
        super().__call__(
            console, options, panel.copy(entries=[entries[f] for f in entries if f not in unused])
        )
        choices = {name: getattr(settings, name) for name in _selectors(self.kind)}
        if shown := [as_flag(name, value) for name, value in choices.items() if value is not None]:
            console.print(
                f"These are the settings and defaults for {' '.join(shown)}. "
                "To see those of another method or profile, add its flag to --help-all.",
                markup=False,
            )

    def _print_main_flags(self, console: Any, entries: dict[str, Any], unused: set[str]) -> None:
        grid = Table.grid(padding=(0, 2))
        for title, names in self.groups.items():
            grid.add_row(f"[bold]{title}")
            for entry in (entries.pop(f"--{name}") for name in names.split()):
                label = entry.positional_label or " ".join(entry.display_labels_with_metavar)
                label = label.partition(" --no-")[0].replace("CHOICE", "|".join(entry.choices or ()))
                grid.add_row(f"  [cyan]{label}", entry.description)
        console.print(
            grid, f"\n--help-all has {len(entries.keys() - unused)} more flags, and all defaults and choices."
        )
