"""Refuse an update of an index that looks like a slip, before anything is changed or trained."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from silversmith.errors import SilversmithError
from silversmith.infra import storage
from silversmith.infra.terminal import counted
from silversmith.infra.urls import absolute, redact
from silversmith.tasks.retrieval.data.paper_ids import opening
from silversmith.tasks.retrieval.index.update import Changes

# Hidden, because an index may lie in the folder of its corpus.
_INPUTS = ".inputs.json"
# The share of an index that its corpus may lack, and the share if its one input may have another name now.
_MOST_DROPPED, _MOST_DROPPED_IF_RENAMED = 0.5, 0.1


class Origin(NamedTuple):
    """The files and folders that an index was made from, which an earlier release did not record.

    It `is_built_up` if --add has kept documents that its corpus lacked. An input's name then proves nothing,
    since each export may have had the same one.
    """

    inputs: Sequence[str] = ()
    is_built_up: bool = False


def _shown(inputs: Sequence[str]) -> list[str]:
    return [redact(absolute(url)) for url in inputs]


def _first_of(inputs: Sequence[str]) -> str:
    return ", ".join(inputs[:3]) + ", …" * (len(inputs) > 3)


def origin_of(folder: str) -> Origin:
    if not storage.exists(url := f"{absolute(folder)}/{_INPUTS}"):
        return Origin()
    try:
        record = json.loads(storage.read_bytes(url))
        return Origin([str(name) for name in record["inputs"]], bool(record.get("is_built_up")))
    except (ValueError, KeyError, TypeError) as error:
        raise SilversmithError(
            f"{redact(url)} is damaged. Delete it: the index is whole without it."
        ) from error


def record_origin(folder: str, inputs: Sequence[str], changes: Changes, earlier: Origin) -> None:
    """A corpus that has all of the index's documents is its whole origin from then on."""
    if inputs:
        is_built_up = changes.others_kept > 0
        names = {*_shown(inputs), *(earlier.inputs if is_built_up else ())}
        storage.write_json(f"{absolute(folder)}/{_INPUTS}", Origin(sorted(names), is_built_up)._asdict())


def check_additions(changes: Changes, inputs: Sequence[str], earlier: Sequence[str]) -> None:
    """With --add, an id of the index must not go to another paper."""
    if changes.other_papers:
        first, count = changes.other_papers[0], len(changes.other_papers)
        more = f" {counted(count, 'id')} clash in all." if count > 1 else ""
        origin = f" (made from {_first_of(earlier)})" if earlier else ""
        raise SilversmithError(
            f"The id {first.id!r} is {opening(first.stored)} in the index{origin}, "
            f"but {opening(first.new)} in {_first_of(_shown(inputs))}.{more} Nothing was changed. "
            "To keep both, give the new papers ids of their own, or take their ids out. "
            "To overwrite the index's papers, give --replace."
        )


def check_drops(changes: Changes, before: int, inputs: Sequence[str], earlier: Origin, rejects: str) -> None:
    """Without --add, an index follows its corpus only if that seems to be the same corpus, and whole.

    `before` counts the index's documents, and `rejects` is the file of this run's unreadable records, if any.
    """
    if not (lost := len(changes.gone) + len(changes.other_papers)):
        return
    missing = sorted(set(earlier.inputs) - set(_shown(inputs)))
    if rejects:
        cause = f"Some records could not be read, and may be theirs: mend those in {rejects}."
    elif missing and (len(earlier.inputs) > 1 or lost > _MOST_DROPPED_IF_RENAMED * before):
        cause = f"The index was made from {missing[0]}, which is not given this time."
    elif earlier.is_built_up:
        cause = "The index was built up with --add."
    elif lost > _MOST_DROPPED * before:
        cause = "That is most of the index."
    elif not earlier.inputs and lost > _MOST_DROPPED_IF_RENAMED * before:
        cause = "The index has no record of its inputs, and may have been made from others."
    else:
        return
    example = changes.gone[0] if changes.gone else changes.other_papers[0].id
    raise SilversmithError(
        f"The corpus lacks {lost:,} of the index's {counted(before, 'document')}, such as {example!r}. "
        f"{cause} Nothing was changed. Give --add to keep them, or --replace to drop them."
    )
