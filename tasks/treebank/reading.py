"""Read treebank files into shards with a row for each word."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from silversmith.errors import SilversmithError
from silversmith.models.treebank.formats import parse
from silversmith.models.treebank.lexicon import plain
from silversmith.models.treebank.sentences import Broken, Sentence, word_frame
from silversmith.tasks.jobs import Desk, Job, Progress
from silversmith.tasks.reading.files import File, content_key, find_files, open_text
from silversmith.tasks.seeds import fingerprint
from silversmith.tasks.shards import Output, Row
from silversmith.tasks.stages import Runner, Stage

SUFFIXES = (".conllu", ".conllup", ".conll", ".conllx", ".tsv", ".json")

_SHARD_WORDS = 50_000


def find_treebanks(inputs: Sequence[str]) -> list[File]:
    return find_files(inputs, SUFFIXES)


def sentences_of(file: File, text: str) -> Iterator[Sentence | Broken]:
    try:
        yield from parse(text).sentences()
    except SilversmithError as error:
        raise SilversmithError(f"{file.shown}, {error}") from error


def _write(desk: Desk, file: File, sentences: list[Sentence]) -> None:
    # Sentences with the same words have the same key, and so the same fold.
    keys = [int(fingerprint([plain(word.form) for word in words])[:15], 16) for _, words in sentences]
    per_word = [key for key, (_, words) in zip(keys, sentences, strict=True) for _ in words]
    desk.write(
        pa.Table.from_pandas(word_frame(sentences).assign(file=file.name, key=per_word), preserve_index=False)
    )


def _read(desk: Desk, file: File, encoding: str | None) -> list[Row]:
    """Counts sentences in and words out. Returns the broken sentences."""
    with open_text(file, encoding) as stream:
        text = stream.read()
    broken, batch, words = [], [], 0
    for sentence in sentences_of(file, text):
        desk.rows_in += 1
        if isinstance(sentence, Broken):
            desk.dropped["broken sentence"] += 1
            broken.append({"file": file.name, **sentence._asdict()})
            continue
        batch.append(sentence)
        words += len(sentence.words)
        if words >= _SHARD_WORDS:
            _write(desk, file, batch)
            batch, words = [], 0
    _write(desk, file, batch)
    return broken


def describe(broken: Row) -> str:
    return f"{broken['file']}, line {broken['line']}, sentence {broken['sent_id']}: {broken['cause']}"


def read_treebanks(runner: Runner, files: Sequence[File], encoding: str | None) -> tuple[Output, list[Row]]:
    """The words of the sound sentences, and the broken ones."""

    def work(progress: Progress) -> Output:
        jobs = [Job((file.name, content_key(file), encoding), _read, (file, encoding)) for file in files]
        return runner.complete(Stage("read-treebank", 1), jobs, progress)

    words = runner.stage("read", work)
    broken = [sentence for found in words.values for sentence in found]
    if not words.rows_out:
        causes = "".join(f"\n  {describe(sentence)}" for sentence in broken[:3])
        raise SilversmithError(
            f"There is no sound sentence in {files[0].shown}{' or the others' * (len(files) > 1)}.{causes}\n"
            "The formats are CoNLL-U, CoNLL-U Plus, CoNLL-X, KLUE-DP and NIKL's JSON."
        )
    return words, broken
