"""Export search results as TREC runs, and vectors as JSON Lines or in the layouts of Anserini and Seismic."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import compress
from urllib.parse import quote

import numpy as np

from silversmith.infra import storage
from silversmith.infra.engine import Row
from silversmith.models.retrieval.encoders.base import Weights
from silversmith.models.retrieval.encoders.vectors import largest_weights_mask
from silversmith.models.retrieval.index.embeddings import Embeddings
from silversmith.models.retrieval.search.query_vectors import DenseQuery
from silversmith.models.retrieval.search.searcher import Index
from silversmith.models.retrieval.text.passages import with_title, without_title
from silversmith.models.text.markup import plain
from silversmith.tasks.common.writers.rows import format_of, write_rows, writing_file

_IMPACT_SCALE = 100
# Some releases of the Seismic search library truncate a query's terms to this many characters, so the
# exported terms are truncated too.
_SEISMIC_CHARACTERS = 30


def _without_spaces(name: str) -> str:
    """Percent-encode white space, because TREC runs and Anserini's files are split at white space."""
    return re.sub(r"\s", lambda space: quote(space[0]), name)


def write_run(
    url: str,
    queries: Sequence[Row],
    rankings: Iterable[Sequence[tuple[str, float]]],
    progress: Callable[[float], None],
    tag: str = "silversmith",
) -> None:
    """Write each query's ranked hits to `url` as a TREC run, with `tag` as the run's name.

    A .jsonl, .csv or .parquet file gets a table of hits instead. A .tsv file gets a TREC run with tabs and no
    header, which is what evaluation tools expect.
    """

    def rows() -> Iterator[Row]:
        for done, (query, hits) in enumerate(zip(queries, rankings, strict=True)):
            progress(done / len(queries))
            for rank, (paper, score) in enumerate(hits, 1):
                yield {"query_id": query["id"], "id": paper, "rank": rank, "score": float(score)}

    if format_of(url) not in ("", "tsv"):
        write_rows(url, rows())
        return
    separator = "\t" if format_of(url) else " "
    with writing_file(url) as stream:
        for row in rows():
            cells = (
                _without_spaces(row["query_id"]),
                "Q0",
                _without_spaces(row["id"]),
                str(row["rank"]),
                f"{row['score']:.7g}",
            )
            stream.write(f"{separator.join([*cells, tag])}\n".encode())


def _impacts(weights: Weights, beta: float, prune: float) -> dict[str, int]:
    """Convert a text's sparse vector to the integer term weights ("impacts") that search engines index.

    The weights are pruned, multiplied by 100 and rounded. The weights of concepts, which are the keyphrases
    in the model's vocabulary, are also multiplied by `beta`. A term has no spaces, so the concept "heart
    failure" becomes "concept:heart_failure".
    """
    tokens = {_without_spaces(name): weight for name, weight in weights.tokens.items()}
    concepts = {
        f"concept:{'_'.join(name.split())}": beta * weight for name, weight in weights.concepts.items()
    }
    kept = (
        compress(kind.items(), largest_weights_mask(np.array([*kind.values()]), prune))
        for kind in (tokens, concepts)
    )
    return {
        name: impact for kind in kept for name, weight in kind if (impact := round(_IMPACT_SCALE * weight))
    }


def _rounded(vectors: np.ndarray) -> list[float]:
    return vectors.astype(float).round(5).tolist()


def document_vectors(index: Index, prune: float, embeddings: bool) -> Iterator[Row]:
    """Yield each indexed document's id, text and integer term weights, and optionally its embeddings."""
    encoder = index.encoder
    for segment in index.collection.segments:
        for batch in segment.table.filter(segment.live).to_batches(1000):
            for entry in batch.to_pylist():
                text = with_title(title := plain(entry["title"]), without_title(title, plain(entry["text"])))
                vector = _impacts(encoder.stored_weights(text, entry["vectors"]), 1, prune)
                dense = (
                    {"embeddings": _rounded(Embeddings.unpacked(entry["vectors"]).rows())}
                    if embeddings
                    else {}
                )
                yield {"id": entry["id"], "contents": text, "vector": vector} | dense


def query_vectors(index: Index, queries: Sequence[Row], embeddings: bool) -> Iterator[Row]:
    """Yield each query's id, text and integer term weights, and optionally its dense embedding.

    A term is a token or a keyphrase. The keyphrases' weights are multiplied by the model's `beta` setting,
    which sets their importance relative to tokens.
    """
    encoder, beta = index.encoder, index.encoder.scoring.beta
    for query, weights in zip(queries, encoder.encode_many(query["text"] for query in queries), strict=True):
        vector = encoder.encode_queries([query["text"]])[0] if embeddings else None
        dense = (
            {"embeddings": _rounded(vector.weighted(beta)[None])} if isinstance(vector, DenseQuery) else {}
        )
        yield {"id": query["id"], "contents": query["text"], "vector": _impacts(weights, beta, 1)} | dense


def _as_line(row: Row, layout: str, is_query: bool) -> bytes:
    """Format a vector as one line of input for the search engine Anserini or Seismic.

    In an Anserini query, a term of weight 3 is written three times.
    """
    if layout == "anserini" and is_query:
        terms = " ".join(term for term, count in row["vector"].items() for _ in range(count))
        return f"{_without_spaces(row['id'])}\t{terms}\n".encode() if terms else b""
    if layout == "seismic":
        vector = {term[:_SEISMIC_CHARACTERS]: weight for term, weight in reversed(row["vector"].items())}
        row = {"id": row["id"], "content": row["contents"], "vector": vector}
    return storage.json_line(row | {"id": _without_spaces(row["id"])})


def write_vectors(url: str, rows: Iterable[Row], layout: str, is_query: bool) -> None:
    """Write the vectors of documents or queries to a file, for use in another search engine.

    `layout` is "jsonl", "anserini" or "seismic". With "jsonl", the file's extension decides the format, so a
    name that ends in .parquet gives Parquet.
    """
    if layout == "jsonl":
        write_rows(url, rows)
        return
    with writing_file(url) as stream:
        stream.writelines(_as_line(row, layout, is_query) for row in rows)
