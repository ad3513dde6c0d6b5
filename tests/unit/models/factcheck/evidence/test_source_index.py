"""Retrieving the evidence for a claim. The texts are model-written."""

from silversmith.models.factcheck.evidence.source_index import index_passages


def test_evidence_gathers_support_from_several_sentences_and_stops_when_it_has_all():
    source = index_passages(
        ("Ann joined the club. She rows daily. It rained.", "The club is in Kelby. Rain fell.")
    )
    assert source.select_evidence("Someone rows daily in Kelby.", 4) == [1, 3]
    assert source.select_evidence("The club is in Kelby.", 4) == [3]
