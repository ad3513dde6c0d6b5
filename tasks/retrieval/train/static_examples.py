"""Build the examples on which static embeddings are trained, as strings of word stems.

An example comes from a mined (query, positive, negative) triplet, or from a paper alone. A paper has no
query, so a random span of its text (a "crop") serves as one during training.
"""

import json
import math
from collections.abc import Iterator
from contextlib import suppress

import pyarrow as pa

from silversmith.infra.engine import Row, Shard, Shards, count_input, drop, run_jobs, step, write_shards
from silversmith.infra.engine.hashing import draw, int_hash
from silversmith.models.retrieval.text import analyser
from silversmith.models.retrieval.text.passages import without_title
from silversmith.models.text.markup import plain
from silversmith.tasks.common.dataset.holdout import Split
from silversmith.tasks.common.readers.columns import KEYPHRASES, Unusable
from silversmith.tasks.retrieval.data.papers import PAPER
from silversmith.tasks.retrieval.frieren.triplets import ROLES

# The schema of a training example. If `query` is null, a random span of the text in `positive` serves as the
# query. The batcher groups examples by `length`, which is always 1 here so that it mixes them freely.
_EXAMPLE = pa.schema(
    dict.fromkeys(("query", "positive", "negative"), pa.string())
    | dict.fromkeys(("distinct", "negative_key", "length"), pa.int64())
)
_WINDOW_STEMS, _MAX_WINDOWS = 400, 10
_MAX_CHARACTERS = 40_000


def _windows(stems: str) -> list[str]:
    """Split a string of word stems into chunks of about equal length, with at most 400 stems in each.

    Only the first 4,000 stems are used.
    """
    words = stems.split()[: _WINDOW_STEMS * _MAX_WINDOWS]
    count = math.ceil(len(words) / _WINDOW_STEMS)
    return [" ".join(words[at * len(words) // count : (at + 1) * len(words) // count]) for at in range(count)]


def _example(paper: str, query: str | None, positive: str) -> Row:
    return {"query": query, "positive": positive, "distinct": int_hash(paper), "length": 1}


@step.per_shard(_EXAMPLE, may_be_empty=True)
def stem_triplets(triplets: list[Row], split: Split) -> Iterator[Row]:
    """Stem each triplet's texts to make a training example, skipping those held out for validation."""
    for triplet in triplets:
        query, positive, negative = (analyser.stems(triplet[role]) for role in ROLES)
        if split.is_held_out(triplet["positive_id"]):
            drop("held out")
        elif not (query and positive):
            drop("only stop words")
        else:
            hard_negative = {"negative": negative, "negative_key": int_hash(triplet["negative_id"])}
            yield _example(triplet["positive_id"], query, positive) | hard_negative


@step.per_shard(_EXAMPLE, may_be_empty=True)
def crop_papers(papers: list[Row], split: Split, crops: int, with_pairs: bool) -> Iterator[Row]:
    """Turn papers into self-supervised training examples for a retriever.

    Each paper is cut into chunks, and each chunk gives `crops` examples. These examples have no query: the
    trainer later crops a random span from the chunk to be the query. Papers that are held out or outside the
    training sample are skipped.

    If `with_pairs` is true, also yield examples whose query is the paper's title or keyphrases. This option
    is for runs that do not mine training triplets.
    """
    for paper in (paper for paper in papers if paper["sampled"]):
        if split.is_held_out(paper["id"]):
            drop("held out")
            continue
        title, abstract = analyser.stems(paper["title"]), _windows(analyser.stems(paper["abstract"]))
        documents = [f"{title} {window}".strip() for window in abstract] or _windows(title)
        yield from (_example(paper["id"], None, document) for document in documents * crops)
        if with_pairs and abstract:
            pairs = (title, abstract[0]), (analyser.stems(", ".join(paper["keyphrases"])), documents[0])
            yield from (_example(paper["id"], query, positive) for query, positive in pairs if query)


def _keyphrases(fields: Row) -> list[str]:
    """Return the keyphrases in a document's metadata, or an empty list if they are missing or malformed."""
    with suppress(Unusable):
        for name in KEYPHRASES.matches(list(fields)):
            return json.loads(KEYPHRASES.convert(fields[name]))
    return []


def _sample_as_papers(shards: list[Shard], most: int, total: int) -> Shards:
    """Sample the documents in `shards` at random, and convert them to the `PAPER` schema for training.

    `total` is the size of the whole corpus, and `most` is the wanted size of its sample. So each document is
    kept with the probability `most / total`.
    """
    papers = []
    for entry in Shards(tuple(shards)).rows(["id", "title", "text", "fields"]):
        if draw("adapt", entry["id"]) < most / total:
            title, keyphrases = plain(entry["title"]), _keyphrases(json.loads(entry["fields"]))
            abstract = without_title(title, plain(entry["text"][:_MAX_CHARACTERS]))
            papers.append(
                {
                    "id": entry["id"],
                    "title": title,
                    "abstract": abstract,
                    "keyphrases": keyphrases,
                    "sampled": True,
                }
            )
    return write_shards(pa.Table.from_pylist(papers, PAPER))


@step.coordinator("sample")
def sample_entries(entries: Shards, most: int) -> Shards:
    """Sample about `most` of the documents being indexed (`entries`), to train the index's model.

    The documents are returned in about ten shards, converted to the `PAPER` schema that training reads.
    """
    count_input(entries.count)
    size = max(len(entries.parts) // 10, 1)
    groups = [(list(entries.parts[at : at + size]),) for at in range(0, len(entries.parts), size)]
    return Shards.concat(run_jobs(_sample_as_papers, groups, most, entries.count))
