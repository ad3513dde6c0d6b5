"""The lexical baselines that a checker must beat. A higher score means that a claim is more consistent."""

from silversmith.models.factcheck.claims.statements import split_statements
from silversmith.models.factcheck.evidence.source_index import index_passages
from silversmith.models.factcheck.evidence.terms import content_stems
from silversmith.models.factcheck.factcc.evidence import bigram_overlap
from silversmith.models.factcheck.inputs import Pair


def bigrams(pair: Pair) -> float:
    """Return the share of the claim's word bigrams that occur in the source."""
    return bigram_overlap(pair.text, pair.claim)


def new_words(pair: Pair) -> float:
    """Score a claim by the number of its content words that the source lacks.

    Only the sentence with the most such words counts. The count is negated, so that higher is better.
    """
    known = index_passages(pair.passages).postings
    statements = split_statements(pair.claim)
    sentences = (
        statement.text.text for statement in statements if statement.text and not statement.is_denied
    )
    return -max((sum(stem not in known for stem in content_stems(text)) for text in sentences), default=0)
