"""FRIEREN's sources of triplets."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from silversmith.infra.engine import Row, drop
from silversmith.infra.engine.hashing import seeded
from silversmith.tasks.retrieval.config import Mining
from silversmith.tasks.retrieval.data.papers import DOCUMENT_WORDS

# A longer title is a parser's mistake: the whole head of the first page.
_TITLE_WORDS = range(2, 36)
_TRIES = 20


def qualities(paper: Row) -> dict[str, bool]:
    """Whether the paper can stand as a `title`, as an `abstract` alone, and as a whole `document`."""
    title, abstract = len(paper["title"].split()), len(paper["abstract"].split())
    return {
        "title": title in _TITLE_WORDS and "@" not in paper["title"],
        "abstract": abstract >= DOCUMENT_WORDS,
        "document": bool(abstract) and title + abstract >= DOCUMENT_WORDS,
    }


@dataclass(frozen=True)
class _Citing:
    """A paper or a search, with the qualities of those of its references that are in the input."""

    paper: Row
    found: dict[str, dict[str, bool]]
    others: Sequence[str]
    rng: random.Random

    def having(self, quality: str, among: Sequence[str], outside: Sequence[str] = ()) -> list[str]:
        return [one for one in among if self.found.get(one, {}).get(quality) and one not in outside]

    def reference(self, quality: str, outside: Sequence[str] = ()) -> str | None:
        choices = self.having(quality, self.paper["references"], outside)
        return self.rng.choice(choices) if choices else None

    def another(self, outside: Sequence[str] = ()) -> str | None:
        picks = (self.rng.choice(self.others) for _ in range(_TRIES if self.others else 0))
        return next((one for one in picks if one != self.paper["id"] and one not in outside), None)


# A miner gives triplets, or the reasons why there are none.
Mined = Iterator[Row | str]


def _triplet(
    query: str | None, positive: str, negative: str | None, query_id: str | None = None
) -> Row | str:
    plan = {"query": query, "query_id": query_id, "positive_id": positive, "negative_id": negative}
    return plan if negative else "no negative"


def _title(citing: _Citing) -> Mined:
    paper = citing.paper
    if paper["title"] and paper["abstract"]:
        negative = citing.reference("abstract") or citing.another()
        usable = paper["qualities"]["title"] and paper["qualities"]["abstract"]
        yield (
            _triplet(paper["title"], paper["id"], negative) if usable else "unusable title, or short abstract"
        )


def _citation_context(citing: _Citing) -> Mined:
    for group in citing.paper["groups"]:
        if not group["context"]:
            yield "sentence is short, broken or has several groups"
        elif positives := citing.having("document", group["cited"]):
            negative = citing.reference("document", group["cited"])
            yield _triplet(group["context"], citing.rng.choice(positives), negative)
        else:
            yield "cited papers have no abstract here"


def _co_citation(citing: _Citing) -> Mined:
    for cited in sorted(
        {tuple(group["cited"]) for group in citing.paper["groups"] if len(group["cited"]) > 1}
    ):
        pairs = [(a, b) for a in citing.having("title", cited) for b in citing.having("document", cited, [a])]
        if pairs:
            query, positive = citing.rng.choice(pairs)
            yield _triplet(None, positive, citing.reference("document", cited), query)
        else:
            yield "cited papers have no abstract here"


def _author_keyphrases(citing: _Citing) -> Mined:
    paper = citing.paper
    if paper["keyphrases"]:
        triplet = _triplet(", ".join(paper["keyphrases"]), paper["id"], citing.another(paper["references"]))
        yield triplet if paper["qualities"]["document"] else "no abstract"


def _user_query(citing: _Citing) -> Mined:
    relevant = citing.paper["relevant"]
    for result in relevant:
        negative = citing.reference("document", relevant) or citing.another(relevant)
        found = citing.having("document", [result])
        yield _triplet(citing.paper["query"], result, negative) if found else "result has no abstract here"


MINERS: dict[str, Callable[[_Citing], Mined]] = {
    "title": _title,
    "citation_context": _citation_context,
    "co_citation": _co_citation,
    "author_keyphrases": _author_keyphrases,
    "user_query": _user_query,
}


def plan_triplets(
    paper: Row, found: dict[str, dict[str, bool]], others: Sequence[str], mining: Mining
) -> Iterator[Row]:
    """The triplets of a paper or a search, by id. `others` stand in where there is no hard negative.

    Each source has its own random numbers, so switching one off changes no other.
    """
    for source in mining.sources:
        if (source == "user_query") != ("query" in paper):
            continue
        rng = seeded(mining.seed, paper["id"], source)
        mined = list(MINERS[source](_Citing(paper, found, others, rng)))
        plans = [one for one in mined if isinstance(one, dict)]
        rng.shuffle(plans)
        for reason in (one for one in mined if isinstance(one, str)):
            drop(f"{source}: {reason}")
        drop(f"{source}: over --per-paper", len(plans) - mining.per_paper)
        for number, plan in enumerate(plans[: mining.per_paper]):
            yield plan | {
                "key": f"{source} {number} {paper['id']}",
                "source": source,
                "citing_id": paper["id"],
                "draw": rng.random(),
            }
