"""Read treebank files into Parquet shards that have a row for each word."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from silversmith.errors import SilversmithError
from silversmith.infra import storage
from silversmith.infra.engine import Row, Shards, count_input, drop, run_jobs, step, write_shards
from silversmith.infra.engine.hashing import digest_of, int_hash
from silversmith.infra.engine.jobs import COUNTS
from silversmith.infra.urls import redact
from silversmith.models.treebank.columns import ENTITIES, ROLES, TREE
from silversmith.models.treebank.features.lexicon import normalize_form
from silversmith.models.treebank.formats.autodetect import parse
from silversmith.models.treebank.formats.rejects import check_rejects, describe, first_few
from silversmith.models.treebank.sentences import Broken, Note, Sentence, word_frame
from silversmith.tasks.common.readers.checksums import check_unchanged, group_into_jobs
from silversmith.tasks.common.readers.decoding import open_text, whole_text
from silversmith.tasks.common.readers.discovery import find_files
from silversmith.tasks.common.readers.extensions import ENTITY_FILES, TREEBANKS
from silversmith.tasks.common.readers.opening import File
from silversmith.tasks.treebank.config import FileSettings
from silversmith.tasks.treebank.data import doc_bins

_SHARD_WORDS, _JOB_FILES = 20_000, 1000
_FORMATS = {
    TREE: "The formats are CoNLL-U, CoNLL-U Plus, CoNLL-X, KLUE-DP and NIKL's JSON. "
    "For entities, give --column ner.",
    ENTITIES: "The formats are CoNLL-2003's columns, CoNLL-U with tags in MISC, word|tag lines, "
    "JSONL of tokens and ner_tags, the JSON of doccano, Prodigy or Label Studio, and spaCy's DocBin.",
    ROLES: "Give the layout of Universal Propositions 1.0, with some predicates.",
}


@dataclass(frozen=True)
class Treebank:
    """A loaded treebank: the words of the valid sentences, and the problems found while reading.

    `broken` lists the malformed sentences that were skipped, and `warnings` lists minor problems. Each item
    has a file, a line and a cause.
    """

    words: Shards
    valid_sentences: int
    broken: list[Row]
    warnings: list[Row]


def find_treebanks(inputs: Sequence[str], column: str = TREE) -> list[File]:
    """List the treebank files that the input paths name.

    A folder is searched for named-entity formats if `column` is "ner", and otherwise for treebank formats.
    """
    return find_files(inputs, ENTITY_FILES if column == ENTITIES else TREEBANKS)


def text_of(file: File, encoding: str | None) -> str:
    """Return a file's whole text, decompressed and decoded. A spaCy DocBin gives JSON Lines."""
    if doc_bins.is_doc_bin(file):
        return doc_bins.as_json_lines(file)
    with open_text(file, encoding) as stream:
        return whole_text(stream, file)


@contextmanager
def errors_naming(file: File) -> Iterator[None]:
    """Prefix the file's name to the message of any `SilversmithError` that is raised inside the `with`."""
    try:
        yield
    except SilversmithError as error:
        raise SilversmithError(f"{file.shown}, {error}") from error


def sentences_of(file: File, text: str, column: str, tag_names: Sequence[str]) -> Iterator[Sentence | Broken]:
    """Parse a file's text into sentences, naming the file in any error."""
    with errors_naming(file):
        yield from parse(text, column, tag_names).sentences()


def _write_shard(batch: list[tuple[File, Sentence]]) -> Shards:
    """Write sentences to Parquet, with a row for each word.

    Each row also gets the name of the source file ("file") and a hash of the sentence's words ("key").
    """
    words, lengths = (
        word_frame(sentence for _, sentence in batch),
        [len(sentence.words) for _, sentence in batch],
    )
    # The key is a hash of the sentence's words. Cross-validation assigns folds by this key, so duplicate
    # sentences land in the same fold.
    keys = [int_hash([normalize_form(word.form) for word in sentence.words]) for _, sentence in batch]
    names = [file.name for (file, _), length in zip(batch, lengths, strict=True) for _ in range(length)]
    words = words.assign(file=names, key=np.repeat(np.array(keys, int), lengths))
    return write_shards(pa.Table.from_pandas(words, preserve_index=False))


def _notes(sentence: Sentence, first_lines: dict[str, int]) -> Iterator[Note]:
    """Yield a sentence's warnings, and one more if an earlier sentence of the file has the same id.

    `first_lines` maps each sentence id seen so far to its first line, and is updated here.
    """
    yield from sentence.notes
    line = sentence.words[0].line
    if (earlier := first_lines.setdefault(sentence.sent_id, line)) != line:
        yield Note(line, f"the sentence on line {earlier} has the same id")


def _read_files(files: list[File], checksums: list[str], column: str, layout: FileSettings) -> Treebank:
    """Read a group of treebank files into Parquet shards, and collect their malformed sentences and warnings.

    The run's report counts this step's input in sentences, and its output in words.
    """
    parts, broken, warnings, batch, words, valid = [], [], [], [], 0, 0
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
            valid += not sentence.is_repeat
            if words >= _SHARD_WORDS:
                parts.append(_write_shard(batch))
                batch, words = [], 0
    check_unchanged(files, checksums)
    drop("broken sentence", len(broken))
    # For semantic roles, a sentence is read once for each of its predicates, which repeats its warnings. Keep
    # one of each.
    distinct = list({(row["file"], row["line"], row["cause"]): row for row in warnings}.values())
    return Treebank(Shards.concat([*parts, _write_shard(batch)]), valid, broken, distinct)


def _store_rejects(broken: list[Row]) -> str:
    """Write the list of malformed sentences to storage as JSONL, and return its URL for an error message.

    The URL is also recorded in the statistics of the pipeline step that is running.
    """
    listing, stage = b"".join(map(storage.json_line, broken)), COUNTS.get()
    stage.rejects = f"{stage.prefix}/rejects-{digest_of(listing)}.jsonl"
    storage.write_bytes(stage.rejects, listing)
    return redact(stage.rejects)


@step.coordinator()
def read(inputs: Sequence[str], column: str, layout: FileSettings, max_rejects: float = 0) -> Treebank:
    """Read treebank files into shards that have a row for each word.

    Fail if the share of broken sentences exceeds `max_rejects`.
    """
    files = find_treebanks(inputs, column)
    parts = run_jobs(_read_files, group_into_jobs(files, _JOB_FILES), column, layout)
    words, valid = Shards.concat(part.words for part in parts), sum(part.valid_sentences for part in parts)
    broken = [row for part in parts for row in part.broken]
    causes = [describe(Broken(row["line"], row["sent_id"], row["cause"]), row["file"]) for row in broken]
    if not valid:
        raise SilversmithError(
            f"There is no valid sentence in {files[0].shown}{' or the others' * (len(files) > 1)}."
            f"{first_few(causes)}\n{_FORMATS.get(column, 'Give CoNLL-U.')}"
        )
    if broken:
        fix = f"Mend or remove them, or raise --max-rejects from {max_rejects:g}."
        check_rejects(
            causes, valid + len(broken), max_rejects, f"All are listed in {_store_rejects(broken)}. {fix}"
        )
    return Treebank(words, valid, broken, [row for part in parts for row in part.warnings])
