"""Make training claims from true sentences that paraphrase their source, as in LLM responses.

Each true sentence is also edited to make one false claim.
"""

import random
from collections.abc import Iterator, Sequence

from silversmith.infra.engine import Row, Shards, drop, step
from silversmith.infra.engine.hashing import seeded_random
from silversmith.infra.english import english
from silversmith.tasks.common.dataset.holdout import Split, sample
from silversmith.tasks.factcheck.config import ResponseRecipe
from silversmith.tasks.factcheck.data.splits import CLAIMS, assign_split
from silversmith.tasks.factcheck.transforms import insertions
from silversmith.tasks.factcheck.transforms.context import Context
from silversmith.tasks.factcheck.transforms.detokenizer import whole_sentence
from silversmith.tasks.factcheck.transforms.mentions import mentions
from silversmith.tasks.factcheck.transforms.registry import TRANSFORMATIONS

_DONOR_SENTENCES = 3000


@step()
def collect_details(sources: Shards) -> insertions.Details:
    """Collect words and phrases from a sample of the true sentences.

    They are later inserted into other sentences, to make false claims that look like hallucinations.
    """
    rows = ({"key": claim} for row in sources.rows(["sentences"]) for claim in row["sentences"])
    return insertions.collect_details(
        english("lemmatizer").pipe(row["key"] for row in sample(rows, _DONOR_SENTENCES))
    )


def falsify(context: Context, names: Sequence[str], rng: random.Random) -> Row | None:
    """Turn a true sentence into a false training claim, by editing either the sentence or its source.

    The transformations (editing rules) in `names` are tried in a weighted random order, until one applies.
    Return the columns that change: the label, the transformation's name, the edited claim or source, and the
    error span. Return None if no transformation applies.
    """
    for name in sorted(names, key=lambda name: rng.expovariate(TRANSFORMATIONS[name].response_weight)):
        if edited := TRANSFORMATIONS[name].apply(context, rng):
            column = "text" if TRANSFORMATIONS[name].target == "source" else "claim"
            return {"label": "INCORRECT", "transformation": name, column: edited[0], "error_span": edited[1]}
    return None


@step.per_shard(CLAIMS, may_be_empty=True)
def corrupt(
    sources: list[Row], details: insertions.Details, recipe: ResponseRecipe, split: Split
) -> Iterator[Row]:
    """Yield two training claims for each true sentence: the sentence itself, and a false counterpart.

    The counterpart is made by editing either the sentence or its source. If no edit can be applied, the
    sentence is dropped.
    """
    for row in sources:
        docs = list(english("lemmatizer").pipe(row["sentences"]))
        pool = [mention for doc in docs for mention in mentions(doc)]
        for doc in docs:
            rng = seeded_random(recipe.seed, row["article"], doc.text)
            context = Context(doc, whole_sentence(doc), row["text"], pool, details=details)
            if not (changes := falsify(context, recipe.corruptions, rng)):
                drop("no edit applies")
                continue
            true = row | {
                "claim": doc.text,
                "label": "CORRECT",
                "transformation": "none",
                "paraphrased": True,
                "noised": False,
            }
            yield from (assign_split(claim, split, recipe.seed) for claim in (true, true | changes))
