"""The two layouts of a command's help: its main flags on one screen, and `--help-all`."""

from argparse import ArgumentParser
from collections.abc import Sequence
from typing import Any, ClassVar, Literal, get_args, get_origin

from cyclopts.help import DefaultFormatter
from rich.table import Table

from silversmith.errors import SilversmithError
from silversmith.tasks.common.settings import DependentDefault, Only, Settings, as_typed, flag


def _selectors(kind: type[Settings]) -> list[str]:
    """Return the names of the multiple-choice settings on which other settings depend.

    For example, `profile` changes many defaults, and `head` decides which other flags apply.
    """
    selectors = {"profile"}
    for field in kind.model_fields.values():
        for marker in (*field.metadata, field.default_factory):
            if isinstance(marker, Only | DependentDefault) and marker.selector:
                selectors.add(marker.selector)
    return [
        name
        for name, field in kind.model_fields.items()
        if name in selectors and get_origin(field.annotation) is Literal
    ]


def _defaults(kind: type[Settings], words: Sequence[str]) -> Settings:
    """Return a config of default values to show in the help, taking account of flags such as `--profile`.

    For example, `--profile paper --help-all` shows the defaults of the `paper` profile.
    """
    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    for name in _selectors(kind):
        parser.add_argument(flag(name), nargs="?")
    chosen = {name: value for name, value in vars(parser.parse_known_args(words)[0]).items() if value}
    for name, value in chosen.items():
        if value not in (choices := get_args(kind.model_fields[name].annotation)):
            raise SilversmithError(f"{flag(name)} is {value!r}. The choices are {', '.join(choices)}.")
    return kind.model_construct(**chosen)


class HelpLayout(DefaultFormatter):
    """Formats a command's help: only the main flags for `--help`, and every flag for `--help-all`.

    `groups` maps each section title of the short help to the names of the flags in that section.
    """

    # The command line as it was typed. cyclopts gives a formatter no access to it, so `main` sets it.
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
        unused = {
            flag(name)
            for name, marker in settings.unused().items()
            if marker.selector in _selectors(self.kind)
        }
        if "--help-all" not in self.words:
            self._print_main_flags(console, entries, unused)
            return
        super().__call__(
            console, options, panel.copy(entries=[entries[f] for f in entries if f not in unused])
        )
        if chosen := [f"{flag(name)} {getattr(settings, name)}" for name in _selectors(self.kind)]:
            console.print(
                f"These are the settings and defaults of {' '.join(chosen)}. "
                "Give another choice beside --help-all to see its own."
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
