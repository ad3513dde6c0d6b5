"""From a config to what the stages ask for. Nothing here starts Prefect or Dask."""

from dataclasses import fields, replace
from typing import Any, TypeVar

from silversmith.flows.configs.base import Config, Reads, ReadsCorpus
from silversmith.tasks.reading.fields import ID, TEXT, Field
from silversmith.tasks.reading.records import Request

Settings = TypeVar("Settings")


def settings_for(kind: type[Settings], config: Config, **given: Any) -> Settings:
    """A stage's dataclass of settings, each taken from the config's setting of the same name."""
    names = [field.name for field in fields(kind) if field.name not in given]  # type: ignore[arg-type]
    values = {name: getattr(config, name) for name in names}
    return kind(**{name: tuple(v) if isinstance(v, list) else v for name, v in values.items()}, **given)


def request_for(config: Reads, *more: Field) -> Request:
    wanted = (replace(ID, column=config.id_field), replace(TEXT, column=config.text_field), *more)
    return Request(wanted, config.encoding, isinstance(config, ReadsCorpus) and config.per_line)
