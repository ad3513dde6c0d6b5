"""Make labelled claims from the sampled sentences of articles, as FactCC does."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import pyarrow as pa
from spacy.language import Language
from spacy.tokens import Doc

from silversmith.infra.engine import SPAN, Row, drop, step
from silversmith.infra.engine.hashing import seeded_random
from silversmith.infra.english import english
from silversmith.models.factcheck.factcc.evidence import words
from silversmith.models.text.spans import Span
from silversmith.tasks.factcheck.config import ArticleRecipe
from silversmith.tasks.factcheck.data.sentences import usable_sentences
from silversmith.tasks.factcheck.transforms.context import Context
from silversmith.tasks.factcheck.transforms.detokenizer import whole_sentence
from silversmith.tasks.factcheck.transforms.mentions import keeps_facts, mentions
from silversmith.tasks.factcheck.transforms.noise import add_noise
from silversmith.tasks.factcheck.transforms.registry import TRANSFORMATIONS

CLAIM = pa.schema(
    {
        "claim": pa.string(),
        "label": pa.string(),
        "transformation": pa.string(),
        "paraphrased": pa.bool_(),
        "noised": pa.bool_(),
        "evidence_span": SPAN,
        "error_span": SPAN,
    }
)
TRANSFORMED = pa.schema(
    {"id": pa.string(), "text": pa.string(), "article": pa.string(), "claims": pa.list_(pa.struct(CLAIM))}
)


def make_claims(
    context: Context, paraphrase: Doc | None, names: Sequence[str], rng: random.Random
) -> Iterator[Row]:
    """Yield true and false training claims made from one sentence of an article.

    `names` lists the transformations (editing rules) to apply. The true claims come first: the original
    sentence, its `paraphrase`, and any meaning-preserving rewrites. Then each transformation that makes a
    claim false is tried once, on a randomly chosen true claim.
    """
    true_claims = {"none": context.claim}
    if paraphrase is not None:
        true_claims["backtranslation"] = whole_sentence(paraphrase)
    for name, edit in TRANSFORMATIONS.items():
        if name in names and edit.label == "CORRECT" and (rewritten := edit.apply(context, rng)):
            true_claims[name] = rewritten
    for name, claim in true_claims.items():
        yield {
            "claim": claim.text,
            "label": "CORRECT",
            "transformation": name,
            "error_span": None,
            "paraphrased": name == "backtranslation",
        }
    for name in names:
        edit, base = TRANSFORMATIONS[name], rng.choice(list(true_claims))
        if edit.label == "INCORRECT" and (
            edited := edit.apply(replace(context, claim=true_claims[base]), rng)
        ):
            yield {
                "claim": edited[0],
                "label": "INCORRECT",
                "transformation": name,
                "error_span": edited[1],
                "paraphrased": base == "backtranslation" and edit.target == "claim",
            }


def _spans_to_parse(article: Row, recipe: ArticleRecipe) -> tuple[list[Span], dict[Span, Span]]:
    """Choose which sentences of an article spaCy should parse.

    An earlier step has sampled the sentences that will become training claims. Parsing is slow, so only these
    sentences, their preceding sentences and the article's first full sentence are chosen. With
    `recipe.whole_article`, all usable sentences are chosen.

    Return the chosen spans, and a dict that maps each sampled span to the preceding sentence's span.
    """
    text, usable = article["text"], usable_sentences(article["text"])
    sampled = [(start, end) for start, end in article["sentences"]]
    before = {
        second: first
        for first, second in pairwise(usable)
        if second in sampled and not text[first[1] : second[0]].strip()
    }
    return (usable if recipe.whole_article else sorted({usable[0], *sampled, *before.values()})), before


def _article_claims(article: Row, nlp: Language, recipe: ArticleRecipe) -> list[Row]:
    """Make the true and false training claims of one article, without duplicates.

    An edit that should make a claim false sometimes gives text that is in the article word for word. Such a
    claim is discarded. Finally, a few words of each claim are dropped or repeated, as noise.
    """
    text = article["text"]
    spans, before = _spans_to_parse(article, recipe)
    docs = dict(zip(spans, nlp.pipe(" ".join(text[start:end].split()) for start, end in spans), strict=True))
    pool = [mention for doc in docs.values() for mention in mentions(doc)]
    rng = seeded_random(recipe.seed, article["article"], "claims")
    source = f" {' '.join(words(text))} "
    claims: dict[str, Row] = {}
    for (start, end), translated in zip(article["sentences"], article["paraphrases"], strict=True):
        doc = docs[start, end]
        paraphrase = nlp(translated) if translated else None
        if paraphrase is not None and not keeps_facts(doc, paraphrase):
            drop("paraphrase changed a number, name or negation")
            paraphrase = None
        previous = docs[before[start, end]] if (start, end) in before else None
        others = [other for other in docs.values() if other is not doc]
        context = Context(doc, whole_sentence(doc), text, pool, recipe.same_type_swaps, previous, others)
        for claim in make_claims(context, paraphrase, recipe.transformations, rng):
            if claim["error_span"] and f" {' '.join(words(claim['claim']))} " in source:
                drop("edited claim is in the article")
                continue
            noisy, error = add_noise(claim["claim"], claim["error_span"], recipe.noise, rng)
            changes = {"claim": noisy, "noised": noisy != claim["claim"], "error_span": error}
            claims.setdefault(noisy, claim | changes | {"evidence_span": (start, end)})
    return list(claims.values())


@step.per_shard(TRANSFORMED)
def transform(articles: list[Row], recipe: ArticleRecipe) -> Iterator[Row]:
    """Transform each article's sampled sentences into true and false claims."""
    nlp = english("lemmatizer")
    for article in articles:
        yield {**article, "claims": _article_claims(article, nlp, recipe)}
