"""Read treebank files into shards with a row for each word."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from silversmith.errors import SilversmithError
from silversmith.infra.engine import Row, Shards, count_input, drop, run_jobs, step, write_shards
from silversmith.infra.engine.hashing import number_for
from silversmith.models.treebank.formats import parse
from silversmith.models.treebank.lexicon import plain
from silversmith.models.treebank.sentences import Broken, Sentence, word_frame
from silversmith.tasks.common.reading.files import File, check_unchanged, content_key, find_files, open_text
from silversmith.tasks.common.reading.formats import whole_text
from silversmith.tasks.common.reading.records import TREEBANKS

_SHARD_WORDS = 50_000


@dataclass(frozen=True)
class Treebank:
    """The words of the sound sentences, and where and why each of the others is broken."""

    words: Shards
    broken: list[Row]


def find_treebanks(inputs: Sequence[str]) -> list[File]:
    return find_files(inputs, TREEBANKS)


def text_of(file: File, encoding: str | None) -> str:
    with open_text(file, encoding) as stream:
        return whole_text(stream, file)


def sentences_of(file: File, text: str) -> Iterator[Sentence | Broken]:
    try:
        yield from parse(text).sentences()
    except SilversmithError as error:
        raise SilversmithError(f"{file.shown}, {error}") from error


def _write(file: File, sentences: list[Sentence]) -> Shards:
    # Sentences with the same words have the same key, and so the same fold.
    keys = [number_for([plain(word.form) for word in words]) for _, words in sentences]
    per_word = [key for key, (_, words) in zip(keys, sentences, strict=True) for _ in words]
    return write_shards(
        pa.Table.from_pandas(word_frame(sentences).assign(file=file.name, key=per_word), preserve_index=False)
    )


def _read(file: File, checksum: str, encoding: str | None) -> Treebank:
    """Counts sentences in and words out."""
    parts, broken, batch, words = [], [], [], 0
    for sentence in sentences_of(file, text_of(file, encoding)):
        count_input(1)
        if isinstance(sentence, Broken):
            broken.append({"file": file.name, **sentence._asdict()})
            continue
        batch.append(sentence)
        words += len(sentence.words)
        if words >= _SHARD_WORDS:
            parts.append(_write(file, batch))
            batch, words = [], 0
    check_unchanged(file, checksum)
    drop("broken sentence", len(broken))
    return Treebank(Shards.joined([*parts, _write(file, batch)]), broken)


def describe(broken: Row) -> str:
    return f"{broken['file']}, line {broken['line']}, sentence {broken['sent_id']}: {broken['cause']}"


@step.coordinator()
def read(inputs: Sequence[str], encoding: str | None) -> Treebank:
    """Cut treebank files into shards with a row for each word."""
    files = find_treebanks(inputs)
    parts = run_jobs(_read, [(file, content_key(file)) for file in files], encoding)
    words = Shards.joined(part.words for part in parts)
    broken = [one for part in parts for one in part.broken]
    if not words.count:
        causes = "".join(f"\n  {describe(sentence)}" for sentence in broken[:3])
        raise SilversmithError(
            f"There is no sound sentence in {files[0].shown}{' or the others' * (len(files) > 1)}.{causes}\n"
            "The formats are CoNLL-U, CoNLL-U Plus, CoNLL-X, KLUE-DP and NIKL's JSON."
        )
    return Treebank(words, broken)
