"""Make labelled claims from an article's sampled sentences."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import pyarrow as pa
from spacy.language import Language
from spacy.tokens import Doc
from spacy.tokens import Span as Mention

from silversmith.infra.engine import SPAN, Row, drop, step
from silversmith.infra.engine.hashing import seeded
from silversmith.infra.english import english
from silversmith.models.factcheck.evidence.source_index import index_passages
from silversmith.models.factcheck.factcc.evidence import words
from silversmith.models.text.spans import Span
from silversmith.tasks.factcheck.config import Recipe
from silversmith.tasks.factcheck.data.sentences import usable_sentences
from silversmith.tasks.factcheck.transforms import insertions, swaps, syntax
from silversmith.tasks.factcheck.transforms.detokenizer import Wording, verbatim
from silversmith.tasks.factcheck.transforms.mentions import GROUPS, keeps_facts, mentions
from silversmith.tasks.factcheck.transforms.noise import add_noise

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


@dataclass(frozen=True)
class SampledSentence:
    """A sampled sentence, with the parts of its article that edits draw on."""

    doc: Doc
    before: Doc | None
    paraphrase: Doc | None
    others: list[Doc]
    pool: list[Mention]
    article: str


def _true_claims(sentence: SampledSentence, recipe: Recipe, rng: random.Random) -> dict[str, Wording]:
    doc = sentence.doc
    makers: dict[str, Callable[[], Wording | None]] = {
        "clause_deletion": partial(syntax.delete_clauses, doc, rng),
        "attribution_move": partial(syntax.move_attribution, doc, rng),
        "subject_naming": partial(syntax.name_subject, doc, sentence.before, sentence.pool, rng),
    }
    claims = {"none": verbatim(list(doc))}
    if sentence.paraphrase is not None:
        claims["backtranslation"] = verbatim(list(sentence.paraphrase))
    for name, make in makers.items():
        if name in recipe.transformations and (claim := make()):
            claims[name] = claim
    return claims


def _false_claim(
    name: str, claim: Wording, sentence: SampledSentence, recipe: Recipe, rng: random.Random
) -> swaps.Edited | None:
    if name in GROUPS:
        return swaps.swap_mention(claim, sentence.pool, GROUPS[name], recipe.same_type_swaps, rng)
    if name == "pronoun_swap":
        return swaps.swap_pronoun(claim, rng)
    if name == "negation":
        return swaps.negate(claim, rng)
    if name == "fusion":
        return syntax.fuse(sentence.doc, sentence.others, rng)
    if name == "splice":
        return syntax.splice(sentence.doc, rng)
    if name == "quantity_error":
        return insertions.misquote(claim.text, index_passages((sentence.article,)), rng)
    return None


def make_claims(sentence: SampledSentence, recipe: Recipe, rng: random.Random) -> Iterator[Row]:
    """Each transformation that applies, once. A swap starts from any of the true claims."""
    true = _true_claims(sentence, recipe, rng)
    for name, claim in true.items():
        yield {
            "claim": claim.text,
            "label": "CORRECT",
            "transformation": name,
            "error_span": None,
            "paraphrased": name == "backtranslation",
        }
    for name in recipe.transformations:
        base = rng.choice(list(true))
        if edited := _false_claim(name, true[base], sentence, recipe, rng):
            paraphrased = base == "backtranslation" and name not in ("fusion", "splice")
            yield {
                "claim": edited[0],
                "label": "INCORRECT",
                "transformation": name,
                "error_span": edited[1],
                "paraphrased": paraphrased,
            }


def _spans_to_parse(article: Row, recipe: Recipe) -> tuple[list[Span], dict[Span, Span]]:
    """The sentences worth parsing, and for each sampled one the usable sentence just before it."""
    text, usable = article["text"], usable_sentences(article["text"])
    sampled = [(start, end) for start, end in article["sentences"]]
    before = {b: a for a, b in pairwise(usable) if b in sampled and not text[a[1] : b[0]].strip()}
    return (usable if recipe.whole_article else sorted({usable[0], *sampled, *before.values()})), before


def _article_claims(article: Row, nlp: Language, recipe: Recipe) -> list[Row]:
    text = article["text"]
    spans, before = _spans_to_parse(article, recipe)
    docs = dict(zip(spans, nlp.pipe(" ".join(text[start:end].split()) for start, end in spans), strict=True))
    pool = [mention for doc in docs.values() for mention in mentions(doc)]
    rng = seeded(recipe.seed, article["article"], "claims")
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
        for claim in make_claims(SampledSentence(doc, previous, paraphrase, others, pool, text), recipe, rng):
            if claim["error_span"] and f" {' '.join(words(claim['claim']))} " in source:
                drop("edited claim is in the article")
                continue
            noisy, error = add_noise(claim["claim"], claim["error_span"], recipe.noise, rng)
            changes = {"claim": noisy, "noised": noisy != claim["claim"], "error_span": error}
            claims.setdefault(noisy, claim | changes | {"evidence_span": (start, end)})
    return list(claims.values())


@step.per_shard(TRANSFORMED)
def transform(articles: list[Row], recipe: Recipe) -> Iterator[Row]:
    """Edit each sampled sentence into true and false claims."""
    nlp = english("lemmatizer")
    for article in articles:
        yield {**article, "claims": _article_claims(article, nlp, recipe)}
