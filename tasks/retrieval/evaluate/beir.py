"""Read a benchmark: a folder in BEIR's layout, or a corpus with its queries and qrels."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

from silversmith.errors import SilversmithError
from silversmith.infra import storage
from silversmith.infra.engine import Row
from silversmith.infra.urls import absolute, name_of, redact
from silversmith.tasks.common.readers.columns import ID, TEXT, Field, Unusable
from silversmith.tasks.common.readers.decoding import UTF8_ONLY
from silversmith.tasks.common.readers.records import read_all
from silversmith.tasks.common.readers.request import Request
from silversmith.tasks.retrieval.data.schemas import as_id, beir_file
from silversmith.tasks.retrieval.evaluate import trec

_GRADE_WORDS = {"true": 1, "yes": 1, "false": 0, "no": 0}


def _as_grade(value: Any) -> float:
    try:
        grade = float(_GRADE_WORDS.get(word := str(value).strip().lower(), word.replace(",", ".")))
        int(grade)  # Refuses NaN and infinity.
        return grade
    except (ValueError, OverflowError):
        raise Unusable(f"is {str(value)[:20]!r}: use a number, where 0 is irrelevant") from None


def _as_own_paper(metadata: Any) -> str | None:
    """Return the id of the paper that a query was taken from, if the query's metadata names one."""
    return as_id(metadata["paper_id"]) if isinstance(metadata, dict) and metadata.get("paper_id") else None


ROW = replace(ID, aliases=())
PAPER_ID = Field("paper_id", (("corpus_id", "doc_id", "document_id", "docno", "result_id", "result"),), as_id)
GRADE = Field(
    "relevance", (("score", "clicked", "relevant", "label", "rel", "grade"),), _as_grade, required=False
)

QUERIES = Request(
    (
        replace(ID, aliases=(("query_id", "qid"),), convert=as_id),
        replace(TEXT, aliases=(("query", "question"), ("title",))),
        Field("metadata", convert=_as_own_paper, required=False),
    ),
    per_line=True,
    headerless_tsv=True,
    short_texts=True,
    custom_parser=trec.parse_topics,
)
_QRELS = Request(
    (ROW, Field("query_id", (("qid", "topic"),), as_id), PAPER_ID, GRADE), custom_parser=trec.parse_qrels
)


@dataclass(frozen=True)
class JudgedQueries:
    """The queries of one benchmark split, with their relevance judgements.

    All three dicts are keyed by query id. `queries` has the text, and `qrels` has the grade of each judged
    document. `own` has the id of the document that the query was taken from, which must not count as a hit.
    """

    split: str
    queries: dict[str, str]
    qrels: dict[str, dict[str, float]]
    own: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Benchmark:
    """A search benchmark: the corpus's location, and queries with relevance judgements.

    `test` has the queries to evaluate on. `tuning` has the dev or train queries, or is None if the benchmark
    has neither split.
    """

    corpus: str
    test: JudgedQueries
    tuning: JudgedQueries | None


def read_queries(file: str, encoding: str | None = None) -> list[Row]:
    """Read a file of queries as rows with an `id` and a `text`. Raise an error if an id is repeated."""
    queries = read_all([file], replace(QUERIES, encoding=encoding))
    if repeated := [name for name, count in Counter(query["id"] for query in queries).items() if count > 1]:
        raise SilversmithError(
            f"{redact(file)}: several queries have the id {repeated[0]!r}. Give each its own."
        )
    return queries


def read_judged(
    queries_file: str, qrels_file: str, split: str, encoding: str | None = UTF8_ONLY
) -> JudgedQueries:
    """Read a benchmark's relevance judgements (qrels), and the queries that they cover.

    Some queries were taken from a corpus document, and that source document must not count as a hit. The
    source is the document named in the query's metadata, if there is one. Otherwise a document with the same
    id as the query is taken as the source, unless that document is judged relevant.
    """
    queries = {row["id"]: row for row in read_all([queries_file], replace(QUERIES, encoding=encoding))}
    grades = defaultdict[str, dict[str, float]](dict)
    for row in read_all([qrels_file], replace(_QRELS, encoding=encoding)):
        if row["query_id"] not in queries and row["query_id"].lstrip("0") in queries:
            row["query_id"] = row["query_id"].lstrip("0")  # TREC topic 051 was read with the id 51.
        if row["query_id"] not in queries:
            raise SilversmithError(
                f"{row['id']}: the query {row['query_id']} is not in {redact(queries_file)}. Add it."
            )
        grades[row["query_id"]][row["paper_id"]] = 1.0 if row["relevance"] is None else row["relevance"]
    own = {
        query: queries[query]["metadata"] or query
        for query, judged in grades.items()
        if queries[query]["metadata"] or judged.get(query, 0) <= 0
    }
    qrels = {
        query: {name: max(grade, 0) for name, grade in judged.items() if name != own.get(query)}
        for query, judged in grades.items()
    }
    return JudgedQueries(split, {query: queries[query]["text"] for query in qrels}, qrels, own)


def _qrels_file(folder: str, split: str) -> str | None:
    urls = (f"{absolute(folder)}/qrels/{split}.{ending}" for ending in ("tsv", "txt", "trec", "qrels"))
    return next(filter(storage.exists, urls), None)


def read_split(
    folder: str,
    split: str,
    queries: str | None = None,
    qrels: str | None = None,
    encoding: str | None = UTF8_ONLY,
) -> JudgedQueries:
    """Read the queries and relevance judgements of one split, such as "test", from a BEIR folder.

    If `queries` or `qrels` is given, that file is read instead of the one in the folder.
    """
    name = name_of(qrels) if qrels else split
    queries, qrels = queries or beir_file(folder, "queries"), qrels or _qrels_file(folder, split)
    if not (queries and qrels):
        raise SilversmithError(
            f"{redact(folder)} is no BEIR folder with a {split} split. "
            f"It needs corpus.jsonl, queries.jsonl and qrels/{split}.tsv."
        )
    return read_judged(queries, qrels, name, encoding)


def read_benchmark(
    folder: str,
    split: str = "test",
    queries: str | None = None,
    qrels: str | None = None,
    encoding: str | None = UTF8_ONLY,
) -> Benchmark:
    """Read a search benchmark from a folder in BEIR's layout.

    If the files `queries` and `qrels` are both given, `folder` may be a corpus in any supported format.
    """
    test, corpus = read_split(folder, split, queries, qrels, encoding), beir_file(folder, "corpus")
    if queries or qrels:
        return Benchmark(corpus or folder, test, None)
    if not corpus:
        raise SilversmithError(f"{redact(folder)} has no corpus.jsonl. Give a folder in BEIR's layout.")
    others = [other for other in ("dev", "train") if other != split and _qrels_file(folder, other)]
    return Benchmark(corpus, test, read_split(folder, others[0], encoding=encoding) if others else None)
