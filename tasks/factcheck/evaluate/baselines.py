"""What a checker must beat. For each, a higher score means consistent."""

from silversmith.models.factcheck.claims.statements import split_statements
from silversmith.models.factcheck.evidence.source_index import index_passages
from silversmith.models.factcheck.evidence.terms import content_stems
from silversmith.models.factcheck.factcc.evidence import bigram_overlap
from silversmith.models.factcheck.inputs import Pair


def bigrams(pair: Pair) -> float:
    return bigram_overlap(pair.text, pair.claim)


def new_words(pair: Pair) -> float:
    """Minus the most content words that any one sentence has and the source lacks."""
    known = index_passages(pair.passages).postings
    sentences = (one.claimed.text for one in split_statements(pair.claim) if one.claimed)
    return -max((sum(stem not in known for stem in content_stems(text)) for text in sentences), default=0)
