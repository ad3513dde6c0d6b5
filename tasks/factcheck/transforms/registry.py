"""The registry of claim transformations, which turn a true sentence into a labelled training claim.

To add a transformation, write one function in this file and decorate it with `@transformation`. The decorator
makes the transformation available to `--transformations`, `--corruptions` and the profiles. The decorator
also supplies the training targets and the entry in the reports. docs/factcheck-training.md has an example.

Put a new function at the end, because the functions' order decides which random numbers each one gets. Import
the implementation inside the function. Implementations need spaCy, which is slow to load, and even `--help`
imports this module to list the names.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from silversmith.tasks.factcheck.transforms.context import Context
    from silversmith.tasks.factcheck.transforms.detokenizer import Edited, TokenizedClaim

TRANSFORMATIONS: dict[str, Transformation] = {}


@dataclass(frozen=True, kw_only=True)
class Transformation:
    """A rule that turns a true sentence into a true or a false training claim.

    Attributes:
        apply: The function that makes the edit, or returns None if it cannot. For the label "CORRECT", it
            returns the new claim. For "INCORRECT", it returns the edited text and the span of the error in
            the claim.
        label: The label of the claims that the rule makes.
        target: The text that is edited. The value "sentence" means the original sentence. "claim" means any
            true claim made from it, such as a paraphrase. "source" means the source, and the claim is left
            unchanged.
        error_type: The target of the network's error-type head: "contradicted" or "unsupported". "either"
            means that both fit, so that head is not trained on the claim. True claims have None.
        in_paper: Whether FactCC (Kryściński et al. 2020) has this rule. `--profile paper` uses only these.
        on_articles: Whether the rule can be applied to sentences sampled from articles, through
            `--transformations`.
        response_weight: If positive, the rule also applies to the sentences of LLM responses, through
            `--corruptions`. For each such sentence, the rules are tried in a weighted random order until one
            applies. A rule that seldom applies therefore needs a high weight.
    """

    apply: Callable[[Context, Random], Any]
    label: Literal["CORRECT", "INCORRECT"]
    target: Literal["sentence", "claim", "source"]
    error_type: Literal["contradicted", "unsupported", "either"] | None
    in_paper: bool
    on_articles: bool = False
    response_weight: float = 0

    def __post_init__(self) -> None:
        """Raise a ValueError if a transformation with these attributes would never run, or would mislabel."""
        allowed = [
            ("CORRECT", None),
            *(("INCORRECT", kind) for kind in ("contradicted", "unsupported", "either")),
        ]
        problems = {
            "has the name of another transformation": self.apply.__name__ in TRANSFORMATIONS,
            "has an unknown target": self.target not in ("sentence", "claim", "source"),
            "has a label and an error type that do not go together": (self.label, self.error_type)
            not in allowed,
            "needs on_articles or a response_weight": not (self.on_articles or self.response_weight > 0),
            "is in the paper, so it needs on_articles": self.in_paper and not self.on_articles,
            "cannot edit an article, which all its claims share": self.on_articles
            and self.target == "source",
            "cannot corrupt a response, being CORRECT": self.response_weight and self.label == "CORRECT",
        }
        if found := [problem for problem, applies in problems.items() if applies]:
            raise ValueError(f"The transformation {self.apply.__name__} {' and '.join(found)}.")


def transformation(**declared: Any) -> Callable[[Callable[[Context, Random], Any]], Transformation]:
    """Return a decorator that registers a function as a claim transformation, under the function's name.

    The keyword arguments are the attributes of `Transformation`.
    """
    return lambda function: TRANSFORMATIONS.setdefault(
        function.__name__, Transformation(apply=function, **declared)
    )


@transformation(
    label="INCORRECT", target="source", error_type="unsupported", in_paper=False, response_weight=3
)
def evidence_removal(context: Context, rng: Random) -> Edited | None:
    """Make the claim unsupported: pick one of its words, and delete the source sentences that contain it.

    Only a word that is rare in the source is picked.
    """
    from silversmith.tasks.factcheck.transforms import source_edits

    return source_edits.remove_evidence(context.source_text, context.source, context.words, rng)


@transformation(
    label="INCORRECT", target="source", error_type="unsupported", in_paper=False, response_weight=6
)
def field_removal(context: Context, rng: Random) -> Edited | None:
    """Make the claim unsupported, by setting a boolean field in its JSON source to null.

    For the claim "It has a gym", `"gym": true` becomes `"gym": null`.
    """
    from silversmith.tasks.factcheck.transforms import source_edits

    return source_edits.change_field(context.source_text, context.source, context.words, rng, flip=False)


@transformation(
    label="INCORRECT", target="source", error_type="contradicted", in_paper=False, response_weight=6
)
def field_flip(context: Context, rng: Random) -> Edited | None:
    """Make the claim false, by inverting a boolean field in its JSON source.

    For the claim "It has a gym", `"gym": true` becomes `"gym": false`.
    """
    from silversmith.tasks.factcheck.transforms import source_edits

    return source_edits.change_field(context.source_text, context.source, context.words, rng, flip=True)


@transformation(
    label="INCORRECT", target="sentence", error_type="unsupported", in_paper=False, response_weight=3
)
def added_detail(context: Context, rng: Random) -> Edited | None:
    """Make the claim unsupported, by inserting a clause, a conjunct or an adjective from another sentence."""
    from silversmith.tasks.factcheck.transforms import insertions

    return insertions.add_detail(context.sentence, context.details, context.source, rng)


@transformation(
    label="INCORRECT", target="sentence", error_type="either", in_paper=False, response_weight=0.7
)
def word_swap(context: Context, rng: Random) -> Edited | None:
    """Make the claim false, by replacing a noun or a verb with a word that the source lacks."""
    from silversmith.tasks.factcheck.transforms import insertions

    return insertions.swap_word(context.sentence, context.details, context.source, rng)


@transformation(label="CORRECT", target="sentence", error_type=None, in_paper=False, on_articles=True)
def clause_deletion(context: Context, rng: Random) -> TokenizedClaim | None:
    """Shorten the sentence by deleting clauses that its truth does not depend on."""
    from silversmith.tasks.factcheck.transforms import syntax

    return syntax.delete_clauses(context.sentence, rng)


@transformation(label="CORRECT", target="sentence", error_type=None, in_paper=False, on_articles=True)
def attribution_move(context: Context, rng: Random) -> TokenizedClaim | None:
    """Turn "It rained, Ann said" into "Ann said it rained", or the reverse."""
    from silversmith.tasks.factcheck.transforms import syntax

    return syntax.move_attribution(context.sentence, rng)


@transformation(label="CORRECT", target="sentence", error_type=None, in_paper=False, on_articles=True)
def subject_naming(context: Context, rng: Random) -> TokenizedClaim | None:
    """Replace a surname or a pronoun in subject position with the full name."""
    from silversmith.tasks.factcheck.transforms import syntax

    return syntax.name_subject(context.sentence, context.previous, context.mentions, rng)


@transformation(
    label="INCORRECT", target="sentence", error_type="contradicted", in_paper=False, on_articles=True
)
def fusion(context: Context, rng: Random) -> Edited | None:
    """Make a false claim by giving the sentence a subject or an object from elsewhere in its article."""
    from silversmith.tasks.factcheck.transforms import syntax

    return syntax.fuse(context.sentence, context.others, rng)


@transformation(
    label="INCORRECT", target="sentence", error_type="contradicted", in_paper=False, on_articles=True
)
def splice(context: Context, rng: Random) -> Edited | None:
    """Make a false claim by cutting words out, so that a verb gets the wrong subject or object."""
    from silversmith.tasks.factcheck.transforms import syntax

    return syntax.splice(context.sentence, rng)


@transformation(
    label="INCORRECT",
    target="claim",
    error_type="contradicted",
    in_paper=False,
    on_articles=True,
    response_weight=1.5,
)
def quantity_error(context: Context, rng: Random) -> Edited | None:
    """Make the claim false, by changing the digits, sign, scale or unit of a quantity."""
    from silversmith.tasks.factcheck.transforms import insertions

    return insertions.misquote(context.claim.text, context.source, rng)


@transformation(
    label="INCORRECT",
    target="claim",
    error_type="contradicted",
    in_paper=True,
    on_articles=True,
    response_weight=1.5,
)
def entity_swap(context: Context, rng: Random) -> Edited | None:
    """Make the claim false, by replacing a name with another name from the same text."""
    from silversmith.tasks.factcheck.transforms import mentions, swaps

    return swaps.swap_mention(
        context.claim, context.mentions, mentions.NAME_TYPES, context.same_type_swaps, rng
    )


@transformation(
    label="INCORRECT",
    target="claim",
    error_type="contradicted",
    in_paper=True,
    on_articles=True,
    response_weight=0.5,
)
def number_swap(context: Context, rng: Random) -> Edited | None:
    """Make the claim false, by replacing a number with another number from the same text."""
    from silversmith.tasks.factcheck.transforms import mentions, swaps

    return swaps.swap_mention(
        context.claim, context.mentions, mentions.NUMBER_TYPES, context.same_type_swaps, rng
    )


@transformation(
    label="INCORRECT",
    target="claim",
    error_type="contradicted",
    in_paper=True,
    on_articles=True,
    response_weight=0.5,
)
def date_swap(context: Context, rng: Random) -> Edited | None:
    """Make the claim false, by replacing a date or a time with another from the same text."""
    from silversmith.tasks.factcheck.transforms import mentions, swaps

    return swaps.swap_mention(
        context.claim, context.mentions, mentions.DATE_TYPES, context.same_type_swaps, rng
    )


@transformation(
    label="INCORRECT",
    target="claim",
    error_type="contradicted",
    in_paper=True,
    on_articles=True,
    response_weight=0.3,
)
def pronoun_swap(context: Context, rng: Random) -> Edited | None:
    """Make the claim false, by replacing a pronoun with another of the same grammatical case."""
    from silversmith.tasks.factcheck.transforms import swaps

    return swaps.swap_pronoun(context.claim, rng)


@transformation(
    label="INCORRECT",
    target="claim",
    error_type="contradicted",
    in_paper=True,
    on_articles=True,
    response_weight=0.7,
)
def negation(context: Context, rng: Random) -> Edited | None:
    """Make the claim false, by adding or removing the "not" after an auxiliary verb."""
    from silversmith.tasks.factcheck.transforms.negation import negate

    return negate(context.claim, rng)
