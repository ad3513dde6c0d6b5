"""The registry of claim transformations, which turn a true sentence into a labelled training claim.

To add a transformation, write one function in this file and decorate it with `@transformation`. The decorator
makes it available to `--transformations`, `--corruptions` and the profiles, and supplies its training targets
and its entry in the reports. docs/factcheck-training.md has an example.

Put a new function at the end, because the order of the functions decides which random numbers each one gets.
Import its implementation inside the function: implementations need spaCy, which is slow to load, and even
`--help` imports this module to list the names.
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
    """A registered transformation.

    Attributes:
        apply: The function of a `Context` and a random generator. It returns None if it does not apply.
            Otherwise a CORRECT transformation returns the new claim, and an INCORRECT transformation returns
            the edited text with the span of the error in the claim.
        label: The label of the claims that the transformation makes.
        target: The text that is edited. `sentence` is the original sentence. `claim` is any true claim made
            from that sentence, such as a paraphrase. `source` is the source, and the claim is left unchanged.
        error_type: The training target of the error-type head. `either` leaves that head untrained on the
            claim, and a CORRECT transformation has None.
        in_paper: Whether FactCC (Kryściński et al. 2020) has the transformation. `--profile paper` uses only
            these.
        on_articles: Whether `--transformations` offers it, for sentences sampled from articles.
        response_weight: If positive, `--corruptions` offers it for sentences that paraphrase their source,
            such as those of LLM responses. Each of those gets just one transformation. The chance of being
            tried first is proportional to this weight, so one that seldom applies needs a high weight.
    """

    apply: Callable[[Context, Random], Any]
    label: Literal["CORRECT", "INCORRECT"]
    target: Literal["sentence", "claim", "source"]
    error_type: Literal["contradicted", "unsupported", "either"] | None
    in_paper: bool
    on_articles: bool = False
    response_weight: float = 0

    def __post_init__(self) -> None:
        """Raise if the attributes would leave the transformation unused, or make it mislabel claims."""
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
    """Make the claim unsupported, by deleting every source sentence that has one of its rarer words."""
    from silversmith.tasks.factcheck.transforms import source_edits

    return source_edits.remove_evidence(context.source_text, context.source, context.words, rng)


@transformation(
    label="INCORRECT", target="source", error_type="unsupported", in_paper=False, response_weight=6
)
def field_removal(context: Context, rng: Random) -> Edited | None:
    """Make the claim unsupported, by setting a boolean JSON field that it mentions to null in the source."""
    from silversmith.tasks.factcheck.transforms import source_edits

    return source_edits.change_field(context.source_text, context.source, context.words, rng, flip=False)


@transformation(
    label="INCORRECT", target="source", error_type="contradicted", in_paper=False, response_weight=6
)
def field_flip(context: Context, rng: Random) -> Edited | None:
    """Make the claim false, by inverting a boolean JSON field that it mentions in the source."""
    from silversmith.tasks.factcheck.transforms import source_edits

    return source_edits.change_field(context.source_text, context.source, context.words, rng, flip=True)


@transformation(
    label="INCORRECT", target="sentence", error_type="unsupported", in_paper=False, response_weight=3
)
def added_detail(context: Context, rng: Random) -> Edited | None:
    """Make the claim unsupported, by inserting a clause, a conjunct or an adjective from another response."""
    from silversmith.tasks.factcheck.transforms import insertions

    return insertions.add_detail(context.sentence, context.details, context.source, rng)


@transformation(
    label="INCORRECT", target="sentence", error_type="either", in_paper=False, response_weight=0.7
)
def word_swap(context: Context, rng: Random) -> Edited | None:
    """Replace a noun or a verb with a word that the source lacks."""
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
    """Change the digits, sign, scale or unit of a quantity."""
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
    """Replace a name with another name from the same text."""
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
    """Replace a number with another number from the same text."""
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
    """Replace a date or a time with another from the same text."""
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
    """Replace a pronoun with another of the same grammatical case."""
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
    """Add or remove the negation of an auxiliary verb."""
    from silversmith.tasks.factcheck.transforms.negation import negate

    return negate(context.claim, rng)
