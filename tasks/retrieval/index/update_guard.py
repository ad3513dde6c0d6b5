"""Refuse an update of an index that looks like a mistake, before anything is changed or trained."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from silversmith.errors import SilversmithError
from silversmith.infra import storage
from silversmith.infra.terminal import counted
from silversmith.infra.urls import absolute, redact
from silversmith.tasks.retrieval.data.paper_ids import describe_paper
from silversmith.tasks.retrieval.index.update import Changes

# This file records which inputs an index was built from. It is hidden, so that it is not read as a document
# when the index lies inside the corpus's folder.
_ORIGIN_FILE = ".inputs.json"
# The largest fraction of an index's documents that an update may drop without --replace. The stricter limit
# applies if the index was built from an input with another name, or has no record of its inputs.
_MAX_DROPPED, _MAX_DROPPED_IF_RENAMED = 0.5, 0.1


class Origin(NamedTuple):
    """The input files and folders from which an index was built. `inputs` is empty if they were not recorded.

    `is_built_up` means that the index was extended with --add, and holds documents that the latest input
    lacked. The list of names is then no proof that a new input is complete. For example, the user may have
    added a different export.csv each week.
    """

    inputs: Sequence[str] = ()
    is_built_up: bool = False


def _redacted(inputs: Sequence[str]) -> list[str]:
    return [redact(absolute(url)) for url in inputs]


def _first_few(inputs: Sequence[str]) -> str:
    return ", ".join(inputs[:3]) + ", …" * (len(inputs) > 3)


def read_origin(folder: str) -> Origin:
    """Return the record of which input files the index in `folder` was built from."""
    if not storage.exists(url := f"{absolute(folder)}/{_ORIGIN_FILE}"):
        return Origin()
    try:
        record = json.loads(storage.read_bytes(url))
        return Origin([str(name) for name in record["inputs"]], bool(record.get("is_built_up")))
    except (ValueError, KeyError, TypeError) as error:
        raise SilversmithError(
            f"{redact(url)} is damaged. Delete it: the index is whole without it."
        ) from error


def record_origin(folder: str, inputs: Sequence[str], changes: Changes, earlier: Origin) -> None:
    """Record in the index's folder which input files it was built from.

    Normally only this run's `inputs` are listed. If the index has kept documents that those lack, the inputs
    of earlier runs stay on the list too.
    """
    if inputs:
        is_built_up = changes.others_kept > 0
        names = {*_redacted(inputs), *(earlier.inputs if is_built_up else ())}
        storage.write_json(f"{absolute(folder)}/{_ORIGIN_FILE}", Origin(sorted(names), is_built_up)._asdict())


def check_additions(changes: Changes, inputs: Sequence[str], earlier: Sequence[str]) -> None:
    """Refuse an --add that would overwrite an indexed paper with a different paper that has the same id."""
    if changes.other_papers:
        first, count = changes.other_papers[0], len(changes.other_papers)
        more = f" {counted(count, 'id')} clash in all." if count > 1 else ""
        origin = f" (made from {_first_few(earlier)})" if earlier else ""
        raise SilversmithError(
            f"The id {first.id!r} is {describe_paper(first.stored)} in the index{origin}, "
            f"but {describe_paper(first.new)} in {_first_few(_redacted(inputs))}.{more} Nothing was changed. "
            "To keep both, give the new papers ids of their own, or take their ids out. "
            "To overwrite the index's papers, give --replace."
        )


def check_drops(changes: Changes, before: int, inputs: Sequence[str], earlier: Origin, rejects: str) -> None:
    """Raise an error if an index update would drop documents because its input looks wrong or incomplete.

    The signs are unreadable records, a missing earlier input, an index that was extended with --add, or the
    loss of many documents. `before` is the number of documents before the update. `rejects` is the file that
    lists this run's unreadable records, if there are any.
    """
    if not (lost := len(changes.lost)):
        return
    missing = sorted(set(earlier.inputs) - set(_redacted(inputs)))
    if rejects:
        cause = f"Some records could not be read, and may be theirs: mend those in {rejects}."
    elif missing and (len(earlier.inputs) > 1 or lost > _MAX_DROPPED_IF_RENAMED * before):
        cause = f"The index was made from {missing[0]}, which is not given this time."
    elif earlier.is_built_up:
        cause = "The index was built up with --add."
    elif lost > _MAX_DROPPED * before:
        cause = "That is most of the index."
    elif not earlier.inputs and lost > _MAX_DROPPED_IF_RENAMED * before:
        cause = "The index has no record of its inputs, and may have been made from others."
    else:
        return
    raise SilversmithError(
        f"The corpus lacks {lost:,} of the index's {counted(before, 'document')}, "
        f"such as {changes.lost[0]!r}. {cause} Nothing was changed. "
        "Give --add to keep them, or --replace to drop them."
    )
