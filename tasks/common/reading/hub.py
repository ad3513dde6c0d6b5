"""A data set on the Hugging Face hub may hold several configs and splits, and an input means one of them."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from fsspec.utils import glob_translate

from silversmith.errors import SilversmithError

_SPLIT = re.compile(
    r"(?<![a-z])(?:train(?:ing)?|valid(?:ation)?|val|dev|test(?:ing)?|eval(?:uation)?)(?![a-z])"
)
_SHOWN = 12


def _declared(card: str) -> Iterator[tuple[str, str]]:
    """Each pattern of files in the card's `configs`, after the name of its config and split."""
    from huggingface_hub import DatasetCard

    for config in DatasetCard(card, ignore_metadata_errors=True).data.get("configs") or []:
        splits: Any = config.get("data_files") or "**"
        if not (isinstance(splits, list) and all(isinstance(one, dict) for one in splits)):
            splits = splits if isinstance(splits, dict) else {"train": splits}
            splits = [{"split": name, "path": path} for name, path in splits.items()]
        for split in splits:
            for pattern in [split["path"]] if isinstance(split["path"], str) else split["path"]:
                path = f"{config.get('data_dir') or ''}/{pattern}".removeprefix("/")
                yield f"{config.get('config_name', 'default')}, {split['split']}", path


def _part_of(path: str, declared: Sequence[tuple[str, str]]) -> str:
    """The card says which part a file is of. Its name may tell the splits apart where the card does not."""
    named = _SPLIT.search(path.lower())
    for name, pattern in declared:
        if re.fullmatch(glob_translate(pattern), path):
            return f"{name.rpartition(', ')[0]}, {named[0]}" if named and pattern.endswith("**") else name
    return path[: named.end()] if named else "other files"


def _pattern(paths: list[str], others: list[str]) -> str:
    start = os.path.commonprefix(paths)
    if len(paths) > 1 and not any(other.startswith(start) for other in others):
        return f"{start.rstrip('-_0') if _SPLIT.search(start) else start}*"
    return " ".join(paths[:3]) + " …" * (len(paths) > 3)


def check_one_part(filesystem: Any, url: str, paths: Sequence[str]) -> None:
    """Refuse a folder of the hub whose `paths` would mix a data set's versions, or its splits."""
    inner = [filesystem.resolve_path(path).path_in_repo for path in paths]
    root = paths[0].removesuffix(inner[0])
    card = filesystem.read_text(f"{root}README.md", "utf-8") if filesystem.isfile(f"{root}README.md") else ""
    declared, parts = list(_declared(card)), defaultdict(list)
    for path in inner:
        parts[_part_of(path, declared)].append(path)
    if len(parts) == 1:
        return
    choices = [
        f"  {name}: hf://{root}{_pattern(own, sorted(set(inner) - set(own)))}"
        for name, own in list(parts.items())[:_SHOWN]
    ]
    more = [f"  and {len(parts) - _SHOWN:,} more"] if len(parts) > _SHOWN else []
    raise SilversmithError(
        "\n".join(
            [f"{url} has several configs or splits. Give the files of one, in quotes:", *choices, *more]
        )
    )
