"""A replacement for the step `agree`, for ablations.py. It has its own module for workers to import."""

from silversmith.infra.engine import step
from silversmith.tasks.factcheck.data.consensus import SUPPORTED, agree


@step.map_reduce(SUPPORTED, "article", may_be_empty=True)
def never_agree(article, responses, most, seed):
    """Drop every sentence with an unsupported name, number or field, whatever other responses say."""
    without_suspects = [
        row | {"sentences": [sentence for sentence in row["sentences"] if not sentence["suspect_stems"]]}
        for row in responses
    ]
    return agree.function(article, without_suspects, most, seed)
