"""Find freely worded sentences that are very likely true, in unlabelled responses and highlights."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator

import pyarrow as pa

from silversmith.infra.engine import Row, Shards, drop, step
from silversmith.infra.engine.hashing import seeded
from silversmith.models.factcheck.claims.decontextualization import standalone_statements
from silversmith.models.factcheck.evidence.source_index import index_passages
from silversmith.models.factcheck.scoring.copy_rates import CopyRates
from silversmith.models.factcheck.scoring.features import compare_words
from silversmith.tasks.common.dataset.holdout import Split
from silversmith.tasks.common.dataset.scan import tally
from silversmith.tasks.factcheck.data.sentences import article_key

MIN_WORDS, MAX_WORDS = 3, 60

# This share of the other responses to a source must use a word for it to count as agreed.
_AGREEMENT = 0.05
_STRINGS = pa.list_(pa.string())
_SOURCE = {"id": pa.string(), "text": pa.string(), "article": pa.string()}
RESPONSES = pa.schema({"id": pa.string(), "text": pa.string(), "claim": pa.string(), "question": pa.string()})
COMPARED = pa.schema(
    _SOURCE
    | {
        "sentences": pa.list_(pa.struct({"claim": pa.string(), "alarming": _STRINGS})),
        "used": _STRINGS,
        "new": _STRINGS,
    }
)
# A source with sentences that it supports. `stems` says how many responses used each, and as a new word.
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
    return "response" in tally.named("find responses")(rows, ["claim"], _kind)


@step.per_shard(RESPONSES, "responses")
def keep_responses(rows: list[Row]) -> list[Row]:
    """Keep the rows that have a response or highlights beside their source."""
    answered = [row for row in rows if row["claim"] and row["text"].strip()]
    drop("no response", len(rows) - len(answered))
    return answered


@step.per_shard(COMPARED, "compare-words")
def compare(responses: list[Row]) -> Iterator[Row]:
    """Cut each response into sentences, and find the words that its source lacks."""
    for row in responses:
        source = index_passages((row["text"],))
        statements = standalone_statements(row["claim"], row["question"] or "", source)
        compared = {
            one.claimed.text: compare_words(one.claimed.text, source, ()) for one in statements if one.claimed
        }
        words = [word for found in compared.values() for word in found if word.is_content]
        yield row | {
            "article": article_key(row["text"]),
            "sentences": [
                {"claim": claim, "alarming": sorted({word.stem for word in found if word.is_alarming})}
                for claim, found in compared.items()
                if MIN_WORDS <= len(found) <= MAX_WORDS
            ],
            "used": sorted({word.stem for word in words}),
            "new": sorted({word.stem for word in words if word.is_new}),
        }


@step.map_reduce(SUPPORTED, "article", may_be_empty=True)
def agree(article: str, responses: list[Row], most: int, seed: int) -> Iterator[Row]:
    """Sample a source's sentences. An unsupported name, number or field needs other responses to agree."""
    first = min(responses, key=lambda row: (row["text"], row["id"]))
    responses = list({str(row["sentences"]): row for row in responses}.values())
    alarms = Counter(
        stem for row in responses for stem in {s for one in row["sentences"] for s in one["alarming"]}
    )
    sentences = {one["claim"]: one["alarming"] for row in responses for one in row["sentences"]}
    needed = 2 + int(_AGREEMENT * len(responses))
    agreed = sorted(
        claim for claim, stems in sentences.items() if all(alarms[stem] >= needed for stem in stems)
    )
    drop("sentences with a name, number or field that nothing bears out", len(sentences) - len(agreed))
    uses, new = (Counter(stem for row in responses for stem in row[name]) for name in ("used", "new"))
    lines = index_passages((first["text"],)).lines
    yield first | {
        "origin": "record" if any(line.is_field for line in lines) else "response",
        "sentences": seeded(seed, article).sample(
            agreed, min(len(agreed) * bool(lines), len(responses) + 1, most)
        ),
        "stems": [{"stem": stem, "uses": uses[stem], "new": new[stem]} for stem in sorted(uses)],
    }


@step()
def count_copying(sources: Shards, split: Split) -> CopyRates:
    """Learn which words responses copy from their source, and which they bring themselves."""
    counts: dict[str, list[float]] = defaultdict(lambda: [0.0, 0.0, 0])
    for row in sources.rows(["article", "stems"]):
        for one in [] if split.holds_back(row["article"]) else row["stems"] or []:
            # Responses to one source say much the same, so many of them count for less than many sources.
            weight = 1 / math.sqrt(one["uses"])
            added = (one["uses"] * weight, one["new"] * weight, 1)
            counts[one["stem"]] = [
                total + more for total, more in zip(counts[one["stem"]], added, strict=True)
            ]
    # A word of a single source teaches nothing of others, and may be private.
    return CopyRates(
        {stem: (round(uses, 2), round(new, 2)) for stem, (uses, new, seen) in counts.items() if seen > 1}
    )
