"""FactCC's ranking of a source's sentences. The texts are model-written."""

from silversmith.models.factcheck.factcc.evidence import index_source, rank_sentences


def test_evidence_covers_what_the_first_pick_left_and_takes_the_sentence_before_it():
    source = index_source(
        "It was Monday. The red ferry left Oban. The red ferry left late. Nothing happened. Ann waved."
    )
    assert rank_sentences(source, "The red ferry left Oban and Ann waved.", 2) == [1, 4, 0]
