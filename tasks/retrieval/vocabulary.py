"""The concept vocabulary: each document's keyphrases, their postings, and the k that cover most documents."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from silversmith.errors import SilversmithError
from silversmith.infra.english import english
from silversmith.models.idf import Idf
from silversmith.models.phrases import BEYOND_TAGS, WORD, word_keys
from silversmith.tasks.grouping import Grouping, regroup
from silversmith.tasks.holdout import rows_of, sample
from silversmith.tasks.jobs import Desk, Job
from silversmith.tasks.loading import Pretrained, SharedModel
from silversmith.tasks.retrieval.coverage import coverage, greedy
from silversmith.tasks.retrieval.nouns import Lexicon
from silversmith.tasks.retrieval.papers import document
from silversmith.tasks.seeds import fingerprint
from silversmith.tasks.shards import Output, Row, Shard
from silversmith.tasks.stages import RowStage, Runner, Stage

_CURVE_POINTS = 100
_LONGEST = 6


@dataclass(frozen=True)
class Extraction:
    """With neither a `lexicon` nor a `model`, the keyphrases are the authors' own."""

    phrases_per_document: int
    lexicon: Shard | None = None
    model: SharedModel | None = None


@dataclass(frozen=True)
class Choice:
    vocabulary_size: int
    selection: str


def _text(paper: Row) -> str:
    return document(paper["title"], paper["abstract"])


def _tag(desk: Desk, shards: list[Shard], most: int) -> None:
    texts = [_text(p) for p in sample((p for p in rows_of(shards) if p["sampled"] and _text(p)), most, "id")]
    desk.rows_in = len(texts)
    lexicon = Lexicon.learn(english(*BEYOND_TAGS), texts)
    desk.write(pa.table({"json": [json.dumps(asdict(lexicon))]}))


def learn_lexicon(runner: Runner, papers: Output, most: int) -> Shard:
    job = Job((papers.digests, most), _tag, (papers.shards, most))
    return runner.run(Stage("lexicon", 1), [job]).shards[0]


@lru_cache(maxsize=1)
def _lexicon(shard: Shard) -> Lexicon:
    stored = json.loads(shard.table()["json"][0].as_py())
    return Lexicon(stored["roles"], Idf(**stored["idf"]))


def top_phrases(papers: list[Row], extraction: Extraction, dropped: Counter[str]) -> Iterator[Row]:
    papers, count = [paper for paper in papers if paper["sampled"]], extraction.phrases_per_document
    if extraction.model:
        found = extraction.model.load().extract_many(map(_text, papers), count)
        phrases = [[phrase.text for phrase in each] for each in found]
    elif extraction.lexicon:
        phrases = [_lexicon(extraction.lexicon).keyphrases(_text(paper), count) for paper in papers]
    else:
        phrases = [paper["keyphrases"][:count] for paper in papers]
    for paper, each in zip(papers, phrases, strict=True):
        if each:
            yield {"document": int(fingerprint(paper["id"])[:15], 16), "phrases": each}
        else:
            dropped["no keyphrase"] += 1


def _by_phrase(rows: list[Row]) -> Iterator[tuple[str, Any]]:
    """Plurals, hyphens and capitals make no new phrase."""
    postings = defaultdict(list)
    for row in rows:
        for phrase in row["phrases"]:
            postings[" ".join(phrase.lower().split())].append(row["document"])
    return ((" ".join(word_keys(phrase)), (phrase, documents)) for phrase, documents in postings.items())


def _postings(
    key: str, values: list[list[Any]], wanted: tuple[int, Pretrained], dropped: Counter[str]
) -> Iterator[Row]:
    (fewest, encoder), spellings = wanted, Counter[str]()
    for spelling, found in values[0]:
        spellings[spelling] += len(found)
    documents = sorted({one for _, found in values[0] for one in found})
    phrase = min(spellings, key=lambda spelling: (-spellings[spelling], spelling))
    if len(documents) < fewest:
        dropped["in fewer than --min-documents"] += 1
    elif not 0 < len(WORD.findall(phrase)) <= _LONGEST:
        dropped[f"no words, or over {_LONGEST}"] += 1
    elif any(len(encoder.tokenizer().tokenize(f" {one}")) == 1 for one in (phrase, key)):
        dropped["already a token"] += 1
    else:
        yield {"phrase": phrase, "count": len(documents), "documents": documents}


def _choose(desk: Desk, shards: list[Shard], choice: Choice) -> dict[str, Any]:
    """Ties go to the phrase in more documents, and then to the first in the alphabet."""
    table = pa.concat_tables(shard.table() for shard in shards).sort_by(
        [("count", "descending"), ("phrase", "ascending")]
    )
    desk.rows_in, starts = table.num_rows, np.append(0, np.cumsum(table["count"].to_numpy()))
    numbered = pc.list_flatten(table["documents"]).combine_chunks().dictionary_encode()
    postings, count = (
        (starts, numbered.indices.to_numpy(), len(numbered.dictionary)),
        min(choice.vocabulary_size, len(table)),
    )
    picks = {"coverage": greedy(*postings, count), "frequency": np.arange(count)}
    covered = {name: coverage(*postings, chosen) for name, chosen in picks.items()}
    chosen = table.take(picks[choice.selection])
    columns = {"phrase": chosen["phrase"], "documents": chosen["count"], "covered": covered[choice.selection]}
    desk.write(pa.table({"rank": np.arange(1, count + 1), **columns}))
    sizes = sorted({*np.linspace(1, count, _CURVE_POINTS).astype(int).tolist(), *range(1000, count, 1000)})
    return {name: [(k, int(counts[k - 1])) for k in sizes] for name, counts in covered.items()}


_PHRASES = RowStage(
    "phrases", 1, top_phrases, pa.schema({"document": pa.int64(), "phrases": pa.list_(pa.string())})
)
_POSTINGS = Grouping(
    "postings",
    1,
    (_by_phrase,),
    _postings,
    pa.schema({"phrase": pa.string(), "count": pa.int64(), "documents": pa.large_list(pa.int64())}),
)


def build_vocabulary(
    runner: Runner,
    papers: Output,
    extraction: Extraction,
    min_documents: int,
    encoder: Pretrained,
    choice: Choice,
) -> Output:
    """Its one shard lists the phrases, and its value has the curves of coverage against their number."""
    phrases = runner.map(_PHRASES, papers, extraction, extraction.model.device if extraction.model else "cpu")
    postings = regroup(runner, _POSTINGS, [phrases], (min_documents, encoder))
    if not postings.rows_out:
        raise SilversmithError(
            f"No phrase is a keyphrase of {min_documents} of the {phrases.rows_out:,} documents. "
            "Give more papers, or lower --min-documents."
        )
    vocabulary = runner.run(
        Stage("vocabulary", 1), [Job((postings.digests, choice), _choose, (postings.shards, choice))]
    )
    vocabulary.values = [{"documents": phrases.rows_out, "curves": vocabulary.values[0]}]
    return vocabulary
