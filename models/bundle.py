"""Read and write a saved model's card: the JSON file that names its pipeline, format version and settings."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from silversmith.errors import SilversmithError
from silversmith.spacy_loading import load_pipeline

CARD = "silversmith.json"

Part = TypeVar("Part")


def write_card(folder: Path, pipeline: str, format_version: int, **fields: Any) -> None:
    """Write `folder/silversmith.json`, the file that describes a saved model (its "card").

    The keyword arguments in `fields` are the settings needed to load the model.
    """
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
    """Add or replace fields in the `silversmith.json` of the model in `folder`."""
    write_card(folder, **_read(folder) | fields)


def pipeline_of(folder: Path) -> str:
    """Return the name of the pipeline, such as "retrieval", that made the model in `folder`."""
    return _read(folder)["pipeline"]


def packages_of(folder: Path) -> list[str]:
    """Return the optional Python packages that the model in `folder` needs in order to run."""
    return _read(folder).get("packages", [])


class _Card(dict[str, Any]):
    """The contents of a model's `silversmith.json`. A missing key raises a readable error, not a KeyError."""

    def __missing__(self, name: str) -> Any:
        raise SilversmithError(f"The model's {CARD} lacks {name!r}. Export the model again.")


def check_pipeline(folder: Path, pipeline: str) -> None:
    """Raise an error unless the model in `folder` belongs to the given pipeline."""
    if (found := pipeline_of(folder)) != pipeline:
        raise SilversmithError(
            f"That is a {found} model, and this command needs a {pipeline} model. "
            "`silversmith models list` shows the choices for --model."
        )


def read_card(folder: Path, pipeline: str, newest_format: int) -> dict[str, Any]:
    """Read the `silversmith.json` of the model in `folder`.

    Raise an error if the model belongs to another pipeline, or if its format is newer than `newest_format`.
    """
    check_pipeline(folder, pipeline)
    card = _read(folder)
    if card["format_version"] > newest_format:
        raise SilversmithError(
            f"The model in {folder} has format {card['format_version']}, and this release reads up to "
            f"{newest_format}. Upgrade Silversmith."
        )
    return _Card(card)


def read_json(file: Path, kind: Callable[..., Part]) -> Part:
    """Read the JSON object in a saved model's `file`, and pass its items as keywords to the class `kind`.

    A missing or malformed file raises an error that tells the user to export the model again.
    """
    try:
        return kind(**json.loads(file.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise damaged(file) from error


def damaged(part: Path) -> SilversmithError:
    """Return the error to raise when a file of a saved model cannot be read."""
    return SilversmithError(f"{part} is missing or damaged. Export the model again.")


def load_spacy(folder: Path) -> Any:
    """Load the spaCy pipeline that is stored inside a model's folder."""
    try:
        return load_pipeline(folder / "spacy")
    except (OSError, ValueError) as error:
        raise damaged(folder / "spacy") from error
