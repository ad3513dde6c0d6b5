"""A stand-in for the step `agree`, for factcheck/ablations.py. It lies here so that workers can import it."""

from silversmith.infra.engine import step
from silversmith.tasks.factcheck.data.consensus import SUPPORTED, agree


@step.map_reduce(SUPPORTED, "article", may_be_empty=True)
def never_agree(article, responses, most, seed):
    """A sentence with an unsupported name, number or field is dropped, whatever other responses say."""
    calm = [
        row | {"sentences": [one for one in row["sentences"] if not one["alarming"]]} for row in responses
    ]
    return agree.function(article, calm, most, seed)
