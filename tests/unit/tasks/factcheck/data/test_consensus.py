"""Which sentences of unlabelled responses are trusted. The texts are model-written."""

from silversmith.tasks.factcheck.data import consensus

SOURCE = "The mill reopened on Monday. It employs 46 people from Kelby. A storm had wrecked the wheel."


def supported(*claims):
    rows = [{"id": "a", "text": SOURCE, "claim": claim, "question": None} for claim in claims]
    (row,) = consensus.agree.function("a", list(consensus.compare.function(rows)), 60, 0)
    return set(row["sentences"])


def test_a_new_name_or_number_is_trusted_only_if_other_responses_have_it():
    plain, invented = "The mill is working again.", "The mill employs 90 people."
    assert supported(f"Here is a summary:\n{plain} {invented}") == {plain}
    assert supported(invented, invented) == set()
    assert invented in supported(invented, "In all, 90 people work there.")
