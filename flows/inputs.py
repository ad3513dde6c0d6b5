"""From a config to what the stages ask for. Nothing here starts Prefect or Dask."""

import re
from collections.abc import Callable
from dataclasses import MISSING, fields, replace
from typing import Any, TypeVar

from silversmith.errors import SilversmithError
from silversmith.flows.configs.base import Config, Reads, ReadsLines
from silversmith.tasks.reading.fields import ID, TEXT, Field
from silversmith.tasks.reading.records import Request

Result = TypeVar("Result")


def settings_for(kind: type[Result], config: Config, **given: Any) -> Result:
    """A stage's dataclass of settings, filled in from the config's settings of the same names."""
    names = [
        field.name
        for field in fields(kind)  # type: ignore[arg-type]
        if field.name not in given and (field.default is MISSING or hasattr(config, field.name))
    ]
    values = {name: getattr(config, name) for name in names}
    return kind(**{name: tuple(v) if isinstance(v, list) else v for name, v in values.items()}, **given)


def request_for(config: Reads, *more: Field) -> Request:
    wanted = (replace(ID, column=config.id_field), replace(TEXT, column=config.text_field), *more)
    return Request(wanted, config.encoding, isinstance(config, ReadsLines) and config.per_line)


def read_eval(url: str, config: Reads, read: Callable[[str, Request], Result]) -> Result:
    """The file behind `--eval`. The flags that name columns are the corpus's, and do not apply to it."""
    try:
        return read(url, Request((ID, TEXT), config.encoding))
    except SilversmithError as error:
        advice = re.sub(
            r"(?i)(?:name the (?:right one|column)|choose) with --(\w+)-field",
            r"call the right one '\1'",
            str(error),
        )
        raise SilversmithError(f"--eval: {advice}") from error
