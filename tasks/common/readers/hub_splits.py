"""Refuse an `hf://` folder that would mix several configs or splits of a Hugging Face data set."""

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
_MAX_SUGGESTIONS = 12


def _declared_splits(card: str) -> Iterator[tuple[str, str]]:
    """Yield the splits that a Hugging Face data set's README declares, with the glob of each one's files.

    An item looks like `("default, train", "data/train-*")`, where "default" is the name of the config.
    """
    from huggingface_hub import DatasetCard

    for config in DatasetCard(card, ignore_metadata_errors=True).data.get("configs") or []:
        splits: Any = config.get("data_files") or "**"
        if not (isinstance(splits, list) and all(isinstance(split, dict) for split in splits)):
            splits = splits if isinstance(splits, dict) else {"train": splits}
            splits = [{"split": name, "path": path} for name, path in splits.items()]
        for split in splits:
            for pattern in [split["path"]] if isinstance(split["path"], str) else split["path"]:
                path = f"{config.get('data_dir') or ''}/{pattern}".removeprefix("/")
                yield f"{config.get('config_name', 'default')}, {split['split']}", path


def _split_of(path: str, declared: Sequence[tuple[str, str]]) -> str:
    """Return the config and split of one file in a Hugging Face data set, such as "default, train".

    `declared` has the (split name, glob) pairs from the data set's README, which take priority. The fallback
    is a word in the file's path, such as "train" or "test".
    """
    named = _SPLIT.search(path.lower())
    for name, pattern in declared:
        if re.fullmatch(glob_translate(pattern), path):
            return f"{name.rpartition(', ')[0]}, {named[0]}" if named and pattern.endswith("**") else name
    return path[: named.end()] if named else "other files"


def _globs_for(wanted: list[str], paths: list[str]) -> list[str]:
    """Find a glob that matches all the paths in `wanted` and no others in `paths`.

    Return it in a list of one item. If none is found, return `wanted` itself.
    """
    start, end = os.path.commonprefix(wanted), os.path.commonprefix([path[::-1] for path in wanted])[::-1]
    for pattern in (f"{start.rstrip('0')}*", f"{start}*{end}", f"{start}**/*{end.rpartition('/')[2]}"):
        if len(wanted) > 1 and list(filter(re.compile(glob_translate(pattern)).match, paths)) == wanted:
            return [pattern]
    return wanted


def _suggestion(name: str, root: str, patterns: list[str]) -> str:
    """Format a line for an error message: a data set split's name, and the `hf://` globs that select it."""
    more = f" and {len(patterns) - 3:,} more" if len(patterns) > 3 else ""
    return f"  {name}: {shlex.join(f'hf://{root}{pattern}' for pattern in patterns[:3])}{more}"


def check_single_split(filesystem: Any, url: str, paths: Sequence[str]) -> None:
    """Raise an error if a Hugging Face folder mixes the files of several splits, such as train and test.

    The message suggests a glob for each split, so that the user can choose one.
    """
    repo_paths = [filesystem.resolve_path(path).path_in_repo for path in paths]
    root = paths[0].removesuffix(repo_paths[0])
    try:
        card = filesystem.read_text(f"{root}README.md", "utf-8")
    except FileNotFoundError:
        card = ""
    try:
        declared = list(_declared_splits(card))
    except (AttributeError, KeyError, TypeError, ValueError, yaml.YAMLError):
        LOG.warning(f"The card of {url} cannot be read, so only the files' names tell its splits apart.")
        declared = []
    splits = defaultdict(list)
    for path in repo_paths:
        splits[_split_of(path, declared)].append(path)
    if len(splits) == 1:
        return
    choices = [
        _suggestion(name, root, _globs_for(files, repo_paths))
        for name, files in list(splits.items())[:_MAX_SUGGESTIONS]
    ]
    more = [f"  and {len(splits) - _MAX_SUGGESTIONS:,} more"] if len(splits) > _MAX_SUGGESTIONS else []
    raise SilversmithError(
        "\n".join([f"{url} has several configs or splits. Give the files of one:", *choices, *more])
    )
