"""FRIEREN's five sources of triplets, and the choice of each triplet's positive and negative.

A triplet is planned here with the ids of its papers. `joins.py` then fills in their texts.
"""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from silversmith.infra.engine import Row, drop
from silversmith.infra.engine.hashing import seeded_random
from silversmith.tasks.retrieval.config import Mining
from silversmith.tasks.retrieval.data.papers import DOCUMENT_WORDS

ROLES = ("query", "positive", "negative")

# A title of more words is a parser's mistake, which took the whole top of the first page.
_TITLE_WORDS = range(2, 36)
_TRIES = 20


def usable_as(paper: Row) -> dict[str, bool]:
    """Return whether the paper can serve as a `title` query, as an `abstract`, and as a whole `document`."""
    title, abstract = len(paper["title"].split()), len(paper["abstract"].split())
    return {
        "title": title in _TITLE_WORDS and "@" not in paper["title"],
        "abstract": abstract >= DOCUMENT_WORDS,
        "document": bool(abstract) and title + abstract >= DOCUMENT_WORDS,
    }


@dataclass(frozen=True)
class _CitingPaper:
    """A paper, or a logged search, from which triplets are mined.

    `uses_of` has the result of `usable_as` for each of its references that is in the input. `negative_pool`
    has the ids from which random negatives are drawn.
    """

    paper: Row
    uses_of: dict[str, dict[str, bool]]
    negative_pool: Sequence[str]
    rng: random.Random

    def usable(self, use: str, among: Sequence[str], excluding: Sequence[str] = ()) -> list[str]:
        """Return the ids in `among` of the papers that suit this `use`, except the ids in `excluding`."""
        return [
            paper_id
            for paper_id in among
            if self.uses_of.get(paper_id, {}).get(use) and paper_id not in excluding
        ]

    def random_reference(self, use: str, excluding: Sequence[str] = ()) -> str | None:
        """Draw a hard negative from the paper's references. Return None if no reference suits this `use`."""
        choices = self.usable(use, self.paper["references"], excluding)
        return self.rng.choice(choices) if choices else None

    def random_paper(self, excluding: Sequence[str] = ()) -> str | None:
        """Draw a random negative from the pool. Return None if repeated draws find no allowed paper."""
        picks = (self.rng.choice(self.negative_pool) for _ in range(_TRIES if self.negative_pool else 0))
        return next(
            (paper_id for paper_id in picks if paper_id != self.paper["id"] and paper_id not in excluding),
            None,
        )


# A miner yields a row for each triplet that it plans, and a string with the reason for each that it skips.
Mined = Iterator[Row | str]


def _plan(query: str | None, positive: str, negative: str | None, query_id: str | None = None) -> Row | str:
    """Plan a triplet, unless it has no negative. With `query_id`, the query will be that paper's title."""
    plan = {"query": query, "query_id": query_id, "positive_id": positive, "negative_id": negative}
    return plan if negative else "no negative"


def _title(citing: _CitingPaper) -> Mined:
    """Pair the paper's title with its own abstract. The negative is preferably a reference's abstract."""
    paper = citing.paper
    if paper["title"] and paper["abstract"]:
        negative = citing.random_reference("abstract") or citing.random_paper()
        is_usable = paper["usable_as"]["title"] and paper["usable_as"]["abstract"]
        yield (
            _plan(paper["title"], paper["id"], negative) if is_usable else "unusable title, or short abstract"
        )


def _citation_context(citing: _CitingPaper) -> Mined:
    """Pair each citing sentence with a paper that it cites. The negative is cited only elsewhere."""
    for group in citing.paper["groups"]:
        if not group["context"]:
            yield "sentence is short, broken or has several groups"
        elif positives := citing.usable("document", group["cited"]):
            negative = citing.random_reference("document", group["cited"])
            yield _plan(group["context"], citing.rng.choice(positives), negative)
        else:
            yield "cited papers have no abstract here"


def _co_citation(citing: _CitingPaper) -> Mined:
    """Pair one cited paper's title with a paper cited beside it. The negative is cited only elsewhere."""
    for cited in sorted(
        {tuple(group["cited"]) for group in citing.paper["groups"] if len(group["cited"]) > 1}
    ):
        pairs = [
            (query, positive)
            for query in citing.usable("title", cited)
            for positive in citing.usable("document", cited, [query])
        ]
        if pairs:
            query, positive = citing.rng.choice(pairs)
            yield _plan(None, positive, citing.random_reference("document", cited), query)
        else:
            yield "cited papers have no abstract here"


def _author_keyphrases(citing: _CitingPaper) -> Mined:
    """Pair the authors' keyphrases with their paper. The negative is a random paper that is not cited."""
    paper = citing.paper
    if paper["keyphrases"]:
        triplet = _plan(", ".join(paper["keyphrases"]), paper["id"], citing.random_paper(paper["references"]))
        yield triplet if paper["usable_as"]["document"] else "no abstract"


def _user_query(citing: _CitingPaper) -> Mined:
    """Pair a logged query with each relevant result. The negative is preferably an irrelevant result."""
    relevant = citing.paper["relevant"]
    for result in relevant:
        negative = citing.random_reference("document", relevant) or citing.random_paper(relevant)
        is_usable = citing.usable("document", [result])
        yield _plan(citing.paper["query"], result, negative) if is_usable else "result has no abstract here"


MINERS: dict[str, Callable[[_CitingPaper], Mined]] = {
    "title": _title,
    "citation_context": _citation_context,
    "co_citation": _co_citation,
    "author_keyphrases": _author_keyphrases,
    "user_query": _user_query,
}


def plan_triplets(
    paper: Row, uses_of: dict[str, dict[str, bool]], negative_pool: Sequence[str], mining: Mining
) -> Iterator[Row]:
    """Yield the planned triplets of one paper or one search, at most `mining.per_paper` from each source.

    Each source has its own random generator, so leaving out one source does not change the others' triplets.
    """
    for source in mining.sources:
        # A search has only user queries, and a paper has every other source.
        if (source == "user_query") != ("query" in paper):
            continue
        rng = seeded_random(mining.seed, paper["id"], source)
        mined = list(MINERS[source](_CitingPaper(paper, uses_of, negative_pool, rng)))
        plans = [result for result in mined if isinstance(result, dict)]
        rng.shuffle(plans)
        for reason in (result for result in mined if isinstance(result, str)):
            drop(f"{source}: {reason}")
        drop(f"{source}: over --per-paper", len(plans) - mining.per_paper)
        for number, plan in enumerate(plans[: mining.per_paper]):
            yield plan | {
                "key": f"{source} {number} {paper['id']}",
                "source": source,
                "citing_id": paper["id"],
                "draw": rng.random(),
            }
