"""The five ways in which the FRIEREN method mines (query, positive, negative) training triplets.

The query is a title, a citing sentence, a co-cited paper's title, the authors' keyphrases or a logged search.
This module chooses each triplet's papers by id, and `joins.py` then fills in their texts.
"""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from silversmith.infra.engine import Row, drop
from silversmith.infra.engine.hashing import seeded_random
from silversmith.tasks.retrieval.config import Mining
from silversmith.tasks.retrieval.data.papers import DOCUMENT_WORDS

ROLES = ("query", "positive", "negative")

# The allowed number of words in a title. A longer title usually means that the PDF parser took the whole top
# of the first page for the title.
_TITLE_WORDS = range(2, 36)
_TRIES = 20


def usable_as(paper: Row) -> dict[str, bool]:
    """Return which of the paper's texts are fit for a training triplet, judged mainly by their length.

    The keys are `title` (as a query), `abstract`, and `document` (the title and abstract together).
    """
    title, abstract = len(paper["title"].split()), len(paper["abstract"].split())
    return {
        "title": title in _TITLE_WORDS and "@" not in paper["title"],
        "abstract": abstract >= DOCUMENT_WORDS,
        "document": bool(abstract) and title + abstract >= DOCUMENT_WORDS,
    }


@dataclass(frozen=True)
class _CitingPaper:
    """A paper, or a logged search, from which training triplets are mined.

    `uses_of` says, for each cited paper that is in the input, which of its texts are fit for a triplet.
    `negative_pool` has the ids from which random negatives are drawn.
    """

    paper: Row
    uses_of: dict[str, dict[str, bool]]
    negative_pool: Sequence[str]
    rng: random.Random

    def usable(self, use: str, among: Sequence[str], excluding: Sequence[str] = ()) -> list[str]:
        """Return the paper ids in `among` whose text is fit to train on, leaving out the ids in `excluding`.

        `use` names the text that is needed: "title", "abstract" or "document" (both together).
        """
        return [
            paper_id
            for paper_id in among
            if self.uses_of.get(paper_id, {}).get(use) and paper_id not in excluding
        ]

    def random_reference(self, use: str, excluding: Sequence[str] = ()) -> str | None:
        """Pick one of the paper's references at random as a hard negative, or return None if none is usable.

        `use` names the text that the negative must have: "abstract", or "document" (title and abstract).
        """
        choices = self.usable(use, self.paper["references"], excluding)
        return self.rng.choice(choices) if choices else None

    def random_paper(self, excluding: Sequence[str] = ()) -> str | None:
        """Pick a random other paper as a negative, or return None if 20 tries find only excluded papers."""
        picks = (self.rng.choice(self.negative_pool) for _ in range(_TRIES if self.negative_pool else 0))
        return next(
            (paper_id for paper_id in picks if paper_id != self.paper["id"] and paper_id not in excluding),
            None,
        )


# What a function that mines training triplets yields. Each item is a triplet, as a row of paper ids, or a
# string that says why a triplet was skipped.
Mined = Iterator[Row | str]


def _plan(query: str | None, positive: str, negative: str | None, query_id: str | None = None) -> Row | str:
    """Return a training triplet as a row, with its positive and its negative given as paper ids.

    If `negative` is None, return the string "no negative", as the reason for skipping the triplet. If
    `query_id` is given, the title of that paper is filled in later as the query.
    """
    plan = {"query": query, "query_id": query_id, "positive_id": positive, "negative_id": negative}
    return plan if negative else "no negative"


def _title(citing: _CitingPaper) -> Mined:
    """Yield a triplet with the paper's title as the query and its abstract as the positive.

    The negative is the abstract of a paper that it cites, or failing that of a random paper.
    """
    paper = citing.paper
    if paper["title"] and paper["abstract"]:
        negative = citing.random_reference("abstract") or citing.random_paper()
        is_usable = paper["usable_as"]["title"] and paper["usable_as"]["abstract"]
        yield (
            _plan(paper["title"], paper["id"], negative) if is_usable else "unusable title, or short abstract"
        )


def _citation_context(citing: _CitingPaper) -> Mined:
    """Yield triplets with a citing sentence as the query and a paper that it cites as the positive.

    The negative is another paper from the same bibliography, which this sentence does not cite.
    """
    for group in citing.paper["groups"]:
        if not group["context"]:
            yield "sentence is short, broken or has several groups"
        elif positives := citing.usable("document", group["cited"]):
            negative = citing.random_reference("document", group["cited"])
            yield _plan(group["context"], citing.rng.choice(positives), negative)
        else:
            yield "cited papers have no abstract here"


def _co_citation(citing: _CitingPaper) -> Mined:
    """Yield triplets from papers that are cited together, as in "[3, 7]".

    One paper's title is the query, and another of the papers is the positive. The negative is a paper from
    the same bibliography that is not in this group of citations.
    """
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
    """Yield a triplet with the authors' keyphrases as the query and their paper as the positive.

    The negative is a random paper that this paper does not cite.
    """
    paper = citing.paper
    if paper["keyphrases"]:
        triplet = _plan(", ".join(paper["keyphrases"]), paper["id"], citing.random_paper(paper["references"]))
        yield triplet if paper["usable_as"]["document"] else "no abstract"


def _user_query(citing: _CitingPaper) -> Mined:
    """Yield a triplet for each relevant result of a logged query, with that result as the positive.

    The negative is an irrelevant result of the same query, or failing that a random paper.
    """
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
    """Yield the (query, positive, negative) training triplets from one paper or one logged search.

    The positive and negative are paper ids, whose texts are looked up later. `mining.sources` lists the
    triplet types, such as "title" or "co_citation", and `mining.per_paper` caps the triplets per type. Each
    type has its own random generator, so disabling one type does not change the others.
    """
    for source in mining.sources:
        # The row `paper` may really be a logged search, and then it has a "query". A search gives only
        # "user_query" triplets, and a real paper gives all the other kinds.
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
