"""Encode a corpus shard by shard, and invert it."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.sparse import csr_array

from silversmith.errors import SilversmithError
from silversmith.infra import storage
from silversmith.models.bundle import CARD
from silversmith.models.retrieval import bm25
from silversmith.models.retrieval.postings import write_postings
from silversmith.models.retrieval.vectors import Scoring, Vector, pruned, stacked
from silversmith.tasks.grouping import Grouping, regroup
from silversmith.tasks.jobs import Desk, Job
from silversmith.tasks.loading import SharedModel
from silversmith.tasks.reading.ingest import read
from silversmith.tasks.reading.records import Request
from silversmith.tasks.reports import shortened
from silversmith.tasks.retrieval.citations import tidy
from silversmith.tasks.retrieval.layouts import corpora
from silversmith.tasks.retrieval.papers import by_id, document, without_title
from silversmith.tasks.shards import Output, Row, Shard
from silversmith.tasks.stages import RowStage, Runner, Stage, filled

ENTRY = pa.schema(
    {
        **dict.fromkeys(("id", "title", "text", "encoded_by"), pa.string()),
        "stems": pa.list_(pa.string()),
        "counts": pa.list_(pa.int32()),
        "dimensions": pa.list_(pa.int32()),
        "weights": pa.list_(pa.float32()),
    }
)


def _card(model: SharedModel) -> dict[str, Any]:
    return json.loads(storage.read_bytes(f"{model.url}/{CARD}"))


def scoring_of(model: SharedModel) -> Scoring:
    return Scoring(**_card(model)["scoring"])


@dataclass(frozen=True)
class Vectoriser:
    """`key` names a model's weights, so that a change of beta or of the mix encodes nothing again."""

    key: str
    tokens: int
    dimensions: int
    model: SharedModel = field(compare=False)
    precision: str = "int8"

    @classmethod
    def of(cls, model: SharedModel, precision: str) -> "Vectoriser":
        card = _card(model)
        return cls(
            f"{card['weights']} {precision}",
            card["tokens"],
            card["tokens"] + len(card["concepts"]),
            model,
            precision,
        )


def _join(key: str, values: list[list[Row]], settings: int, dropped: Counter[str]) -> Iterator[Row]:
    """A paper's title and abstract may come in different records. Of two, the longer is kept."""
    if all(part["sampled"] == "False" for part in values[0]):
        dropped["only cited by the sample"] += 1
        return
    texts = {name: {part[name] for part in values[0] if part[name]} for name in ("title", "text")}
    dropped.update(["another text with the same id"] * (len(texts["text"]) - 1))
    yield {"id": key} | {name: max(sorted(found), key=len, default="") for name, found in texts.items()}


def _entries(records: list[Row], settings: None, dropped: Counter[str]) -> Iterator[Row]:
    for record in records:
        title, text = tidy(record["title"]), tidy(record["text"])
        if not (title or text):
            dropped["no title or text"] += 1
            continue
        counts = Counter(bm25.stems(f"{title} {text}"))
        yield {
            "id": record["id"],
            "title": title or shortened(text, 100),
            "text": document(title, without_title(title, text)),
            "stems": list(counts),
            "counts": list(counts.values()),
        }


def _encode(entries: list[Row], vectoriser: Vectoriser, dropped: Counter[str]) -> list[Row]:
    if waiting := [entry for entry in entries if entry["encoded_by"] != vectoriser.key]:
        vectors = vectoriser.model.load()._vectors([entry["text"] for entry in waiting], vectoriser.precision)
        for entry, vector in zip(waiting, vectors, strict=True):
            entry.update(vector._asdict(), encoded_by=vectoriser.key)
    return entries


def _merge(
    key: str, values: list[list[Row]], update: tuple[bool, frozenset[str]], dropped: Counter[str]
) -> list[Row]:
    (new, old), (keep_others, removed) = values, update
    if key in removed or not (new or keep_others):
        dropped["removed" if key in removed else "no longer in the corpus"] += 1
        return []
    return (
        old if not new or (old and all(old[0][name] == new[0][name] for name in ("title", "text"))) else new
    )


_ENTRIES = RowStage("stem", 1, _entries, ENTRY)
_JOIN = Grouping(
    "join-documents", 1, (by_id,), _join, pa.schema(dict.fromkeys(("id", "title", "text"), pa.string()))
)
_MERGE = Grouping("merge", 1, (by_id, by_id), _merge, ENTRY, shard_rows=100)
_ENCODE = RowStage("encode-documents", 1, _encode, ENTRY)


def read_corpus(
    runner: Runner, inputs: Sequence[str], request: Request, max_rejects: float, name: str = "read"
) -> Output:
    records = read(runner, list(corpora(inputs)), request, max_rejects, name)
    joined = regroup(runner, replace(_JOIN, shard_rows=request.shard_rows), [records], request.shard_rows)
    return runner.map(_ENTRIES, joined, None)


def merged(runner: Runner, new: Output, old: list[Shard], keep_others: bool, remove: Sequence[str]) -> Output:
    """A document whose text is unchanged keeps its vector."""
    both = Output("both", new.shards + old)
    if unknown := set(remove) - {row["id"] for row in both.rows(["id"])} if remove else None:
        raise SilversmithError(f"--remove: the index has no document {min(unknown)!r}. Check the id.")
    settings = (keep_others, frozenset(remove))
    return filled(regroup(runner, _MERGE, [new, Output("old", old)], settings))


def encoded(runner: Runner, entries: Output, vectoriser: Vectoriser | None) -> Output:
    return runner.map(_ENCODE, entries, vectoriser, vectoriser.model.device) if vectoriser else entries


def _flat(table: pa.Table, name: str) -> tuple[Any, np.ndarray]:
    """A column of lists as its values, and where each row's begin."""
    lists = table[name].combine_chunks()
    return lists.flatten(), lists.offsets.to_numpy()


def _invert_words(shards: Sequence[Shard], folder: Path) -> None:
    frequencies, length, total = Counter[str](), 0, sum(shard.rows for shard in shards)
    for shard in shards:
        table = shard.table(["stems", "counts"])
        frequencies.update(_flat(table, "stems")[0].to_pylist())
        length += int(_flat(table, "counts")[0].to_numpy().sum())
    numbers = {term: at for at, term in enumerate(sorted(frequencies))}
    idf = bm25.idf(np.array([frequencies[term] for term in numbers]), total)

    def batches() -> Iterator[csr_array]:
        for shard in shards:
            table = shard.table(["stems", "counts"])
            (stems, starts), (counts, _) = _flat(table, "stems"), _flat(table, "counts")
            terms = np.array([numbers[stem] for stem in stems.to_pylist()], np.int32)
            rows = csr_array(
                (counts.to_numpy().astype(float), terms, starts), (shard.rows, max(len(numbers), 1))
            )
            lengths = np.repeat(rows.sum(1), np.diff(starts)) * total / max(length, 1)
            rows.data = idf[terms] * bm25.saturated(rows.data, lengths)
            yield rows

    (folder / "terms.json").write_text(json.dumps(list(numbers)))
    write_postings(folder, "words", max(len(numbers), 1), batches)


def vectors_in(shard: Shard, tokens: int, prune: float) -> list[Vector]:
    table = shard.table(["dimensions", "weights"])
    (dimensions, starts), (weights, _) = _flat(table, "dimensions"), _flat(table, "weights")
    pairs = zip(*(np.split(values.to_numpy(), starts[1:-1]) for values in (dimensions, weights)), strict=True)
    return [pruned(Vector(*pair), prune, tokens) for pair in pairs]


def invert_vectors(shards: Sequence[Shard], vectoriser: Vectoriser, prune: float, folder: Path) -> None:
    def batches() -> Iterator[csr_array]:
        return (
            stacked(vectors_in(shard, vectoriser.tokens, prune), vectoriser.dimensions) for shard in shards
        )

    write_postings(folder, "vectors", vectoriser.dimensions, batches)


def invert(shards: Sequence[Shard], vectoriser: Vectoriser | None, prune: float, folder: Path) -> None:
    pq.write_table(
        pa.concat_tables(shard.table(["id", "title"]) for shard in shards), folder / "documents.parquet"
    )
    _invert_words(shards, folder)
    if vectoriser:
        invert_vectors(shards, vectoriser, prune, folder)


def _build(desk: Desk, shards: list[Shard], vectoriser: Vectoriser | None, prune: float) -> int:
    desk.rows_in = sum(shard.rows for shard in shards)
    with desk.scratch() as folder:
        invert(shards, vectoriser, prune, folder)
        return sum(file.stat().st_size for file in folder.iterdir())


def build(runner: Runner, entries: Output, vectoriser: Vectoriser | None, prune: float) -> Output:
    """Its files are the searchable index, and its value their size."""
    arguments = (entries.shards, vectoriser, prune)
    return runner.run(Stage("invert", 1), [Job(arguments, _build, arguments)])
