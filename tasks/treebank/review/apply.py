"""Write copies of treebank files with a reviewer's corrections. All other bytes stay exactly as they were."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from operator import itemgetter

from silversmith.errors import SilversmithError
from silversmith.infra import storage
from silversmith.infra.engine import Row
from silversmith.infra.urls import absolute
from silversmith.models.treebank.formats.autodetect import parse
from silversmith.models.treebank.formats.rejects import first_few
from silversmith.tasks.common.readers.compression import compressing, compression_of
from silversmith.tasks.common.readers.opening import File, open_bytes
from silversmith.tasks.common.writers.folders import write_folder
from silversmith.tasks.treebank.config import FileSettings
from silversmith.tasks.treebank.data import doc_bins
from silversmith.tasks.treebank.data.treebanks import errors_naming, text_of
from silversmith.tasks.treebank.review.changes import plan_changes
from silversmith.tasks.treebank.review.decisions import Decision


@dataclass(frozen=True)
class Applied:
    """The number of words that were changed in each file, and the lines that a person should check."""

    changed: dict[str, int]
    warnings: list[Row]


def _encoder(file: File, text: str, encoding: str | None) -> Callable[[str], bytes]:
    """Return a function that encodes text as the file does, with the same codec and byte order mark.

    The codec is found by checking that it turns `text` back into exactly the file's bytes.
    """
    with open_bytes(file) as stream:
        content = stream.read()
    for codec in filter(None, (encoding, "utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")):
        for bom in ("", "\ufeff"):
            if (bom + text).encode(codec, "replace") == content:
                return lambda edited: (bom + edited).encode(codec)
    raise SilversmithError(
        f"{file.shown} cannot be written back byte for byte in its encoding. Save it as UTF-8."
    )


def _corrected(file: File, text: str, edited: str, encoding: str | None) -> bytes:
    """Encode and compress a file's corrected text (`edited`) in the same way as the original file.

    `text` is the original text. If nothing has changed, the file's own bytes are returned.
    """
    original = storage.read_bytes(file.url)
    if edited == text:
        return original
    try:
        is_doc_bin = doc_bins.is_doc_bin(file)
        content = (
            doc_bins.with_entities(file, edited) if is_doc_bin else _encoder(file, text, encoding)(edited)
        )
    except UnicodeEncodeError as error:
        raise SilversmithError(
            f"{file.shown}'s encoding cannot hold a new label. Save it as UTF-8."
        ) from error
    if (compression := compression_of(original)) == "zip":
        raise SilversmithError(f"{file.shown} is a zip archive, which cannot be edited in place. Unpack it.")
    packed = io.BytesIO()
    with compressing(packed, compression) as stream:
        stream.write(content)
    return packed.getvalue()


def apply_decisions(
    files: Sequence[File], decisions: Sequence[Decision], out: str, layout: FileSettings
) -> Applied:
    """Write a copy of each file to the folder `out`, with the reviewer's corrections applied.

    If any correction cannot be applied, for example because it would break a tree, raise an error and write
    nothing.
    """
    names, changing = {file.name for file in files}, [decision for decision in decisions if decision.arc]
    refusals = [
        f"{decision.place}: {decision.file} is not among the files given"
        for decision in changing
        if decision.file not in names
    ]
    columns = sorted({decision.column for decision in changing})
    copies, counts, notes, known = {}, dict.fromkeys([file.name for file in files], 0), [], set()
    for file in files:
        edited = text = text_of(file, layout.encoding)
        for column in columns:
            own = [
                decision for decision in decisions if (decision.file, decision.column) == (file.name, column)
            ]
            with errors_naming(file):
                plan = plan_changes(parse(edited, column, layout.tag_names), column, own)
            edited = plan.text
            refusals += plan.refusals
            counts[file.name] += plan.words
            known |= {(column, label) for label in plan.known}
            notes += [
                (file.name, note, (column, label)) for note, label in sorted(plan.notes, key=itemgetter(0))
            ]
        copies[file.name] = partial(_corrected, file, text, edited, layout.encoding)
    if refusals:
        raise SilversmithError(
            f"Nothing was written, because of these decisions:{first_few(refusals, 20)}\n"
            "Mend or remove them, or audit the files again."
        )
    write_folder(absolute(out), copies)
    warnings = [{"file": name, **note._asdict()} for name, note, label in notes if label not in known]
    return Applied(counts, warnings)
