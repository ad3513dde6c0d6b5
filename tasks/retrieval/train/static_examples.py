"""What a word table trains on: triplets, and crops of the papers themselves, as stems."""

import json
from collections.abc import Iterator
from contextlib import suppress

import pyarrow as pa

from silversmith.infra.engine import Row, Shard, Shards, count_input, drop, run_jobs, step, write_shards
from silversmith.infra.engine.hashing import draw, number_for
from silversmith.models.retrieval.text.analysers import SCIENTIFIC, analyser_named
from silversmith.models.retrieval.text.passages import without_title
from silversmith.models.text.markup import plain
from silversmith.tasks.common.dataset.holdout import Split
from silversmith.tasks.common.readers.fields import KEYPHRASES, Unusable
from silversmith.tasks.retrieval.data.papers import PAPER

# An example with no query is cropped. All have one `length`, since a batch should not be of like texts.
_EXAMPLE = pa.schema(
    dict.fromkeys(("query", "positive", "negative"), pa.string())
    | dict.fromkeys(("distinct", "negative_key", "length"), pa.int64())
)
_WINDOW_STEMS, _MOST_WINDOWS = 400, 10
_LONGEST_SAMPLED = 40_000


def stems_of(text: str) -> str:
    return analyser_named(SCIENTIFIC).stems(text)


def _windows(stems: str) -> list[str]:
    """A long text gives several, of like length."""
    each = stems.split()[: _WINDOW_STEMS * _MOST_WINDOWS]
    count = -(-len(each) // _WINDOW_STEMS)
    return [" ".join(each[at * len(each) // count : (at + 1) * len(each) // count]) for at in range(count)]


def _example(paper: str, query: str | None, positive: str) -> Row:
    return {"query": query, "positive": positive, "distinct": number_for(paper), "length": 1}


@step.per_shard(_EXAMPLE, may_be_empty=True)
def stem_triplets(triplets: list[Row], split: Split) -> Iterator[Row]:
    for triplet in triplets:
        query, positive, negative = (stems_of(triplet[role]) for role in ("query", "positive", "negative"))
        if split.holds_back(triplet["positive_id"]):
            drop("held back")
        elif not (query and positive):
            drop("only stop words")
        else:
            hard = {"negative": negative, "negative_key": number_for(triplet["negative_id"])}
            yield _example(triplet["positive_id"], query, positive) | hard


@step.per_shard(_EXAMPLE, may_be_empty=True)
def crop_papers(papers: list[Row], split: Split, crops: int, with_pairs: bool) -> Iterator[Row]:
    """Each paper's examples to crop. `with_pairs` adds its title and keyphrases, where nothing is mined."""
    for paper in (paper for paper in papers if paper["sampled"]):
        if split.holds_back(paper["id"]):
            drop("held back")
            continue
        title, abstract = stems_of(paper["title"]), _windows(stems_of(paper["abstract"]))
        wholes = [f"{title} {window}".strip() for window in abstract] or _windows(title)
        yield from (_example(paper["id"], None, whole) for whole in wholes * crops)
        if with_pairs and abstract:
            pairs = (title, abstract[0]), (stems_of(", ".join(paper["keyphrases"])), wholes[0])
            yield from (_example(paper["id"], query, positive) for query, positive in pairs if query)


def _keyphrases(fields: Row) -> list[str]:
    """A column of that name may hold anything."""
    with suppress(Unusable):
        for name in KEYPHRASES.matches(list(fields)):
            return json.loads(KEYPHRASES.convert(fields[name]))
    return []


def _sampled(shards: list[Shard], most: int, total: int) -> Shards:
    papers = []
    for entry in Shards(tuple(shards)).rows(["id", "title", "text", "fields"]):
        if draw("adapt", entry["id"]) < most / total:
            title, keyphrases = plain(entry["title"]), _keyphrases(json.loads(entry["fields"]))
            abstract = without_title(title, plain(entry["text"][:_LONGEST_SAMPLED]))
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
def as_papers(entries: Shards, most: int) -> Shards:
    """About so many of an index's entries as papers, in shards of about a tenth of them."""
    count_input(entries.count)
    size = max(len(entries.parts) // 10, 1)
    groups = [(list(entries.parts[at : at + size]),) for at in range(0, len(entries.parts), size)]
    return Shards.joined(run_jobs(_sampled, groups, most, entries.count))
