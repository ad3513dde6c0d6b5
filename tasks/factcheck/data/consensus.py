"""Find the sentences of unlabelled responses and highlights that are very likely true.

A sentence is suspect if it has a name or a number that its source lacks, or if it disputes a field of the
source. A suspect sentence is kept only if other responses to the same source agree with it.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator

import pyarrow as pa

from silversmith.infra.engine import Row, Shards, drop, step
from silversmith.infra.engine.hashing import seeded_random
from silversmith.models.factcheck.claims.decontextualization import standalone_statements
from silversmith.models.factcheck.evidence.source_index import index_passages
from silversmith.models.factcheck.scoring.copy_rates import CopyRates
from silversmith.models.factcheck.scoring.features import compare_words
from silversmith.tasks.common.dataset.holdout import Split
from silversmith.tasks.common.dataset.scan import tally
from silversmith.tasks.factcheck.data.sentences import article_key

MIN_WORDS, MAX_WORDS = 3, 60

# A suspect word is accepted if two responses to the source have it, plus this share of all the responses.
_AGREEMENT = 0.05
_STRINGS = pa.list_(pa.string())
_SOURCE = {"id": pa.string(), "text": pa.string(), "article": pa.string()}
RESPONSES = pa.schema({"id": pa.string(), "text": pa.string(), "claim": pa.string(), "question": pa.string()})
COMPARED = pa.schema(
    _SOURCE
    | {
        "sentences": pa.list_(pa.struct({"claim": pa.string(), "suspect_stems": _STRINGS})),
        "used": _STRINGS,
        "new": _STRINGS,
    }
)
# A source with the sentences that it supports. For each word stem, `stems` counts the responses that use the
# stem (`uses`), and the responses that use it although the source does not (`new`).
SUPPORTED = pa.schema(
    _SOURCE
    | {
        "origin": pa.string(),
        "sentences": _STRINGS,
        "stems": pa.list_(pa.struct({"stem": pa.string(), "uses": pa.int32(), "new": pa.int32()})),
    }
)


def _kind(row: Row) -> str:
    return "response" if row["claim"] else "source"


def has_responses(rows: Shards) -> bool:
    """Return whether any row has a response or highlights beside its source."""
    return "response" in tally.named("find responses")(rows, ["claim"], _kind)


@step.per_shard(RESPONSES, "responses")
def keep_responses(rows: list[Row]) -> list[Row]:
    """Keep the rows that have a response or highlights beside their source."""
    answered = [row for row in rows if row["claim"] and row["text"].strip()]
    drop("no response", len(rows) - len(answered))
    return answered


@step.per_shard(COMPARED, "compare-words")
def compare(responses: list[Row]) -> Iterator[Row]:
    """Split each response into sentences, and compare their words with the source.

    Each output row has the suspect stems of each sentence, all the content stems that the response `used`,
    and the stems that are `new`, meaning absent from the source.
    """
    for row in responses:
        source = index_passages((row["text"],))
        statements = standalone_statements(row["claim"], row["question"] or "", source)
        compared = {
            statement.assertion.text: compare_words(statement.assertion.text, source, ())
            for statement in statements
            if statement.assertion
        }
        words = [word for found in compared.values() for word in found if word.is_content]
        yield row | {
            "article": article_key(row["text"]),
            "sentences": [
                {"claim": claim, "suspect_stems": sorted({word.stem for word in found if word.is_suspect})}
                for claim, found in compared.items()
                if MIN_WORDS <= len(found) <= MAX_WORDS
            ],
            "used": sorted({word.stem for word in words}),
            "new": sorted({word.stem for word in words if word.is_new}),
        }


@step.map_reduce(SUPPORTED, "article", may_be_empty=True)
def agree(article: str, responses: list[Row], most: int, seed: int) -> Iterator[Row]:
    """Sample up to `most` trusted sentences from the responses to one source, and count the words they use.

    A sentence is trusted if each of its suspect words is also suspect in enough other responses. Identical
    responses count once.
    """
    first = min(responses, key=lambda row: (row["text"], row["id"]))
    responses = list({str(row["sentences"]): row for row in responses}.values())
    responses_with = Counter(
        stem
        for row in responses
        for stem in set().union(*(sentence["suspect_stems"] for sentence in row["sentences"]))
    )
    sentences = {
        sentence["claim"]: sentence["suspect_stems"] for row in responses for sentence in row["sentences"]
    }
    needed = 2 + int(_AGREEMENT * len(responses))
    agreed = sorted(
        claim for claim, stems in sentences.items() if all(responses_with[stem] >= needed for stem in stems)
    )
    drop("sentences with a name, number or field that nothing bears out", len(sentences) - len(agreed))
    uses, new = (Counter(stem for row in responses for stem in row[name]) for name in ("used", "new"))
    lines = index_passages((first["text"],)).lines
    yield first | {
        "origin": "record" if any(line.is_field for line in lines) else "response",
        "sentences": seeded_random(seed, article).sample(
            agreed, min(len(agreed) * bool(lines), len(responses) + 1, most)
        ),
        "stems": [{"stem": stem, "uses": uses[stem], "new": new[stem]} for stem in sorted(uses)],
    }


@step()
def count_copying(sources: Shards, split: Split) -> CopyRates:
    """Count how often each word stem in the training responses is absent from the response's source."""
    uses, new, seen_with = defaultdict[str, float](float), defaultdict[str, float](float), Counter[str]()
    for row in sources.rows(["article", "stems"]):
        for counts in [] if split.is_held_out(row["article"]) else row["stems"] or []:
            # Responses to one source repeat each other, so n of them count as much as √n separate sources.
            weight = 1 / math.sqrt(counts["uses"])
            uses[counts["stem"]] += counts["uses"] * weight
            new[counts["stem"]] += counts["new"] * weight
            seen_with[counts["stem"]] += 1
    # A stem seen with only one source says nothing about other sources, and may be private.
    return CopyRates(
        {stem: (round(uses[stem], 2), round(new[stem], 2)) for stem in uses if seen_with[stem] > 1}
    )
