"""The card that marks a folder as a saved model, and says which pipeline and format it has."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from silversmith.errors import SilversmithError
from silversmith.spacy_loading import load_pipeline

CARD = "silversmith.json"

Part = TypeVar("Part")


def write_card(folder: Path, pipeline: str, format_version: int, **fields: Any) -> None:
    card = {"pipeline": pipeline, "format_version": format_version, **fields}
    (folder / CARD).write_text(json.dumps(card, indent=2), encoding="utf-8")


def _read(folder: Path) -> dict[str, Any]:
    try:
        card = json.loads((folder / CARD).read_bytes())
        return {"pipeline": card["pipeline"], "format_version": card["format_version"], **card}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise SilversmithError(
            f"{folder} is not a Silversmith model: it has no readable {CARD}. "
            "`silversmith models export NAME --out DIR` writes one."
        ) from error


def amend_card(folder: Path, **fields: Any) -> None:
    write_card(folder, **_read(folder) | fields)


def pipeline_of(folder: Path) -> str:
    return _read(folder)["pipeline"]


def packages_of(folder: Path) -> list[str]:
    """The optional packages that the model cannot run without."""
    return _read(folder).get("packages", [])


class _Card(dict[str, Any]):
    def __missing__(self, name: str) -> Any:
        raise SilversmithError(f"The model's {CARD} lacks {name!r}. Export the model again.")


def check_pipeline(folder: Path, pipeline: str) -> None:
    if (found := pipeline_of(folder)) != pipeline:
        raise SilversmithError(
            f"That is a {found} model, and this command needs a {pipeline} model. "
            "`silversmith models list` shows the choices for --model."
        )


def read_card(folder: Path, pipeline: str, newest_format: int) -> dict[str, Any]:
    check_pipeline(folder, pipeline)
    card = _read(folder)
    if card["format_version"] > newest_format:
        raise SilversmithError(
            f"The model in {folder} has format {card['format_version']}, and this release reads up to "
            f"{newest_format}. Upgrade Silversmith."
        )
    return _Card(card)


def read_json(file: Path, kind: Callable[..., Part]) -> Part:
    """A part of a model that is stored as the JSON of its fields."""
    try:
        return kind(**json.loads(file.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise damaged(file) from error


def damaged(part: Path) -> SilversmithError:
    return SilversmithError(f"{part} is missing or damaged. Export the model again.")


def load_spacy(folder: Path) -> Any:
    try:
        return load_pipeline(folder / "spacy")
    except (OSError, ValueError) as error:
        raise damaged(folder / "spacy") from error
