"""Read treebank files into shards with a row for each word."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from silversmith.errors import SilversmithError
from silversmith.infra import storage
from silversmith.infra.engine import Row, Shards, count_input, drop, run_jobs, step, write_shards
from silversmith.infra.engine.hashing import digest_of, number_for
from silversmith.infra.engine.jobs import COUNTS
from silversmith.infra.urls import redact
from silversmith.models.treebank.columns import ENTITIES, ROLES, TREE
from silversmith.models.treebank.features.lexicon import plain
from silversmith.models.treebank.formats.detection import parse
from silversmith.models.treebank.formats.rejects import check_rejects, describe, first_few
from silversmith.models.treebank.sentences import Broken, Note, Sentence, word_frame
from silversmith.tasks.common.readers.file_discovery import check_unchanged, find_files, in_jobs
from silversmith.tasks.common.readers.file_types import ENTITY_FILES, TREEBANKS
from silversmith.tasks.common.readers.files import File, open_text
from silversmith.tasks.common.readers.formats.parsers import whole_text
from silversmith.tasks.treebank.config import Layout

_SHARD_WORDS, _JOB_FILES = 20_000, 1000
_FORMATS = {
    TREE: "The formats are CoNLL-U, CoNLL-U Plus, CoNLL-X, KLUE-DP and NIKL's JSON. "
    "For entities, give --column ner.",
    ENTITIES: "The formats are CoNLL-2003's columns, and JSONL of tokens and ner_tags.",
    ROLES: "Give the layout of Universal Propositions 1.0, with some predicates.",
}


@dataclass(frozen=True)
class Treebank:
    """The words of the sound sentences; where and why each other one is broken; and what deserves a look."""

    words: Shards
    sound_sentences: int
    broken: list[Row]
    warnings: list[Row]


def find_treebanks(inputs: Sequence[str], column: str = TREE) -> list[File]:
    return find_files(inputs, ENTITY_FILES if column == ENTITIES else TREEBANKS)


def text_of(file: File, encoding: str | None) -> str:
    with open_text(file, encoding) as stream:
        return whole_text(stream, file)


@contextmanager
def naming(file: File) -> Iterator[None]:
    try:
        yield
    except SilversmithError as error:
        raise SilversmithError(f"{file.shown}, {error}") from error


def sentences_of(file: File, text: str, column: str, tag_names: Sequence[str]) -> Iterator[Sentence | Broken]:
    with naming(file):
        yield from parse(text, column, tag_names).sentences()


def _write(batch: list[tuple[File, Sentence]]) -> Shards:
    words, lengths = word_frame(one for _, one in batch), [len(one.words) for _, one in batch]
    # Sentences with the same words have the same key, and so the same fold.
    keys = [number_for([plain(word.form) for word in one.words]) for _, one in batch]
    names = [file.name for (file, _), length in zip(batch, lengths, strict=True) for _ in range(length)]
    words = words.assign(file=names, key=np.repeat(np.array(keys, int), lengths))
    return write_shards(pa.Table.from_pandas(words, preserve_index=False))


def _notes(sentence: Sentence, first_lines: dict[str, int]) -> Iterator[Note]:
    yield from sentence.notes
    line = sentence.words[0].line
    if (earlier := first_lines.setdefault(sentence.sent_id, line)) != line:
        yield Note(line, f"the sentence on line {earlier} has the same id")


def _read(files: list[File], checksums: list[str], column: str, layout: Layout) -> Treebank:
    """Counts sentences in and words out."""
    parts, broken, warnings, batch, words, sound = [], [], [], [], 0, 0
    for file in files:
        first_lines: dict[str, int] = {}
        for sentence in sentences_of(file, text_of(file, layout.encoding), column, layout.tag_names):
            count_input(1)
            if isinstance(sentence, Broken):
                broken.append({"file": file.name, **sentence._asdict()})
                continue
            for line, cause in _notes(sentence, first_lines):
                warnings.append(
                    {"file": file.name, "line": line, "sent_id": sentence.sent_id, "cause": cause}
                )
            batch.append((file, sentence))
            words += len(sentence.words)
            sound += not sentence.is_repeat
            if words >= _SHARD_WORDS:
                parts.append(_write(batch))
                batch, words = [], 0
    check_unchanged(files, checksums)
    drop("broken sentence", len(broken))
    # A sentence of roles comes once for each predicate.
    distinct = list({(row["file"], row["line"], row["cause"]): row for row in warnings}.values())
    return Treebank(Shards.joined([*parts, _write(batch)]), sound, broken, distinct)


def _listed(broken: list[Row]) -> str:
    """Store the list of broken sentences with the stage, and say where it is."""
    listing, stage = b"".join(map(storage.json_line, broken)), COUNTS.get()
    stage.rejects = f"{stage.prefix}/rejects-{digest_of(listing)}.jsonl"
    storage.write_bytes(stage.rejects, listing)
    return redact(stage.rejects)


@step.coordinator()
def read(inputs: Sequence[str], column: str, layout: Layout, max_rejects: float = 0) -> Treebank:
    """Cut treebank files into shards with a row for each word.

    Fails if more than a share `max_rejects` of the sentences is broken.
    """
    files = find_treebanks(inputs, column)
    parts = run_jobs(_read, in_jobs(files, _JOB_FILES), column, layout)
    words, sound = Shards.joined(part.words for part in parts), sum(part.sound_sentences for part in parts)
    broken = [row for part in parts for row in part.broken]
    causes = [describe(Broken(row["line"], row["sent_id"], row["cause"]), row["file"]) for row in broken]
    if not sound:
        raise SilversmithError(
            f"There is no sound sentence in {files[0].shown}{' or the others' * (len(files) > 1)}."
            f"{first_few(causes)}\n{_FORMATS.get(column, 'Give CoNLL-U.')}"
        )
    if broken:
        fix = f"Mend or remove them, or raise --max-rejects from {max_rejects:g}."
        check_rejects(causes, sound + len(broken), max_rejects, f"All are listed in {_listed(broken)}. {fix}")
    return Treebank(words, sound, broken, [row for part in parts for row in part.warnings])
