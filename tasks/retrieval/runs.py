"""What other tools read: TREC runs, and vectors as the JSONL of Anserini and Seismic."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from urllib.parse import quote

from silversmith.errors import SilversmithError
from silversmith.infra import storage
from silversmith.infra.engine import (
    Row,
)
from silversmith.models.retrieval.index import Index
from silversmith.models.retrieval.vectors import Vector
from silversmith.tasks.retrieval.catalogue import IndexCard
from silversmith.tasks.retrieval.inverting import vectors_in

_QUANTA = 100


def _cell(name: str) -> str:
    """A run's columns are split at white space."""
    return re.sub(r"\s", lambda space: quote(space[0]), name)


def check_ids(queries: Sequence[Row]) -> None:
    if repeated := [name for name, count in Counter(query["id"] for query in queries).items() if count > 1]:
        raise SilversmithError(f"Several queries have the id {repeated[0]!r}. Give each its own.")


def write_run(
    url: str,
    queries: Sequence[Row],
    rankings: Iterable[Sequence[tuple[str, float]]],
    progress: Callable[[float], None],
) -> None:
    with storage.writing(url) as stream:
        for done, (query, hits) in enumerate(zip(queries, rankings, strict=True)):
            progress(done / len(queries))
            for rank, (document, score) in enumerate(hits, 1):
                stream.write(
                    f"{_cell(query['id'])} Q0 {_cell(document)} {rank} {score:.7g} silversmith\n".encode()
                )


def export_vectors(
    index: Index, card: IndexCard, folder: str, queries: Sequence[Row] | None, out: str
) -> int:
    """The documents' vectors, or else the queries' with beta applied. Weights are whole hundredths."""
    if not card.model_folder:
        raise SilversmithError("This index has no vectors. Index the corpus again with a --model.")
    encoder = index.encoder
    terms = [
        _cell(name) if at < encoder.tokens else f"concept:{'_'.join(name.split())}"
        for at, name in enumerate(encoder.names)
    ]
    entries: Iterable[tuple[Row, Vector]]
    if queries:
        vectors = encoder.vectors([query["text"] for query in queries])
        entries = zip(queries, (encoder.as_query(one, encoder.scoring.beta) for one in vectors), strict=True)
    else:
        entries = (
            pair
            for shard in card.shards(folder).parts
            for pair in zip(
                shard.table(["id", "text"]).to_pylist(),
                vectors_in(shard, encoder.tokens, card.prune),
                strict=True,
            )
        )
    with storage.writing(out) as stream:
        for row, (dimensions, weights) in entries:
            quantised = zip(dimensions, (weights * _QUANTA).round().astype(int).tolist(), strict=True)
            vector = {terms[dimension]: weight for dimension, weight in quantised if weight}
            stream.write(storage.json_line({"id": row["id"], "contents": row["text"], "vector": vector}))
    return len(queries) if queries else card.documents
