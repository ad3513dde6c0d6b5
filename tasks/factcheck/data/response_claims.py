"""Give each supported sentence a false twin in the same style."""

import random
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from spacy.tokens import Doc
from spacy.tokens import Span as Mention

from silversmith.infra.engine import Row, Shards, drop, step
from silversmith.infra.engine.hashing import seeded
from silversmith.infra.english import english
from silversmith.models.factcheck.evidence.source_index import index_passages
from silversmith.models.factcheck.scoring.features import compare_words
from silversmith.models.text.spans import Span
from silversmith.tasks.common.dataset.holdout import Split, sample
from silversmith.tasks.factcheck.config import Corruptions
from silversmith.tasks.factcheck.data.splits import CLAIMS, placed
from silversmith.tasks.factcheck.transforms import insertions, source_edits, swaps
from silversmith.tasks.factcheck.transforms.detokenizer import verbatim
from silversmith.tasks.factcheck.transforms.mentions import GROUPS, mentions

# How often each edit is tried first. Those that seldom apply come early, or they would hardly occur.
_WEIGHTS = {
    "field_flip": 6,
    "field_removal": 6,
    "evidence_removal": 3,
    "added_detail": 3,
    "quantity_error": 1.5,
}
_WEIGHTS |= {"entity_swap": 1.5, "number_swap": 0.5, "date_swap": 0.5, "word_swap": 0.7, "negation": 0.7}
_WEIGHTS |= {"pronoun_swap": 0.3}
_DONOR_SENTENCES = 3000


@step()
def collect_details(sources: Shards) -> insertions.Details:
    """Gather phrases from a sample of the sentences, to be lent to sentences about other sources."""
    rows = ({"key": claim} for row in sources.rows(["sentences"]) for claim in row["sentences"])
    return insertions.collect_details(
        english("lemmatizer").pipe(row["key"] for row in sample(rows, _DONOR_SENTENCES))
    )


def falsify(
    doc: Doc,
    text: str,
    pool: Sequence[Mention],
    details: insertions.Details,
    names: Sequence[str],
    rng: random.Random,
) -> tuple[str, str, str, Span] | None:
    """The first of the edits that applies: its name, the source and the sentence after it, and the error."""
    source, claim = index_passages((text,)), verbatim(list(doc))
    words = compare_words(doc.text, source, ())
    edits: dict[str, Callable[[], tuple[str, Span] | None]] = {
        "field_flip": partial(source_edits.change_field, text, source, words, rng, flip=True),
        "field_removal": partial(source_edits.change_field, text, source, words, rng, flip=False),
        "evidence_removal": partial(source_edits.remove_evidence, text, source, words, rng),
        "added_detail": partial(insertions.add_detail, doc, details, source, rng),
        "word_swap": partial(insertions.swap_word, doc, details, source, rng),
        "quantity_error": partial(insertions.misquote, doc.text, source, rng),
        "negation": partial(swaps.negate, claim, rng),
        "pronoun_swap": partial(swaps.swap_pronoun, claim, rng),
        **{
            name: partial(swaps.swap_mention, claim, pool, types, True, rng) for name, types in GROUPS.items()
        },
    }
    for name in sorted(names, key=lambda name: rng.expovariate(_WEIGHTS[name])):
        if edited := edits[name]():
            edits_source = name in ("field_flip", "field_removal", "evidence_removal")
            return (name, edited[0], doc.text, edited[1]) if edits_source else (name, text, *edited)
    return None


@step.per_shard(CLAIMS, may_be_empty=True)
def corrupt(
    sources: list[Row], details: insertions.Details, recipe: Corruptions, split: Split
) -> Iterator[Row]:
    """Give each supported sentence as a true claim, and with an edit to it or its source as a false one."""
    for row in sources:
        docs = list(english("lemmatizer").pipe(row["sentences"]))
        pool = [mention for doc in docs for mention in mentions(doc)]
        for doc in docs:
            rng = seeded(recipe.seed, row["article"], doc.text)
            if not (false := falsify(doc, row["text"], pool, details, recipe.corruptions, rng)):
                drop("no edit applies")
                continue
            true = row | {"claim": doc.text, "label": "CORRECT", "transformation": "none"}
            true |= {"paraphrased": True, "noised": False}
            changes = dict(zip(("transformation", "text", "claim", "error_span"), false, strict=True))
            yield from (
                placed(claim, split, recipe.seed) for claim in (true, true | changes | {"label": "INCORRECT"})
            )
