"""A data set on the Hugging Face hub may hold several configs and splits, and an input means one of them."""

import os
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import yaml
from fsspec.utils import glob_translate

from silversmith.errors import LOG, SilversmithError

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


def _patterns(own: list[str], paths: list[str]) -> list[str]:
    """One pattern that matches these of the `paths` and no others, if there is one. Otherwise, the files."""
    start, end = os.path.commonprefix(own), os.path.commonprefix([path[::-1] for path in own])[::-1]
    for pattern in (f"{start.rstrip('0')}*", f"{start}*{end}", f"{start}**/*{end.rpartition('/')[2]}"):
        if len(own) > 1 and list(filter(re.compile(glob_translate(pattern)).match, paths)) == own:
            return [pattern]
    return own


def _choice(name: str, root: str, patterns: list[str]) -> str:
    more = f" and {len(patterns) - 3:,} more" if len(patterns) > 3 else ""
    return f"  {name}: {shlex.join(f'hf://{root}{one}' for one in patterns[:3])}{more}"


def check_one_part(filesystem: Any, url: str, paths: Sequence[str]) -> None:
    """Refuse a folder of the hub whose `paths` would mix a data set's versions, or its splits."""
    inner = [filesystem.resolve_path(path).path_in_repo for path in paths]
    root = paths[0].removesuffix(inner[0])
    card = filesystem.read_text(f"{root}README.md", "utf-8") if filesystem.isfile(f"{root}README.md") else ""
    try:
        declared = list(_declared(card))
    except (AttributeError, KeyError, TypeError, ValueError, yaml.YAMLError):
        LOG.warning(f"The card of {url} cannot be read, so only the files' names tell its splits apart.")
        declared = []
    parts = defaultdict(list)
    for path in inner:
        parts[_part_of(path, declared)].append(path)
    if len(parts) == 1:
        return
    choices = [_choice(name, root, _patterns(own, inner)) for name, own in list(parts.items())[:_SHOWN]]
    more = [f"  and {len(parts) - _SHOWN:,} more"] if len(parts) > _SHOWN else []
    raise SilversmithError(
        "\n".join([f"{url} has several configs or splits. Give the files of one:", *choices, *more])
    )
