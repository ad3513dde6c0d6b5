"""Which sentences of an article may become claims. The texts are model-written."""

from silversmith.tasks.factcheck.data.sentences import usable_sentences


def test_bylines_boilerplate_and_short_sentences_are_not_claims():
    text = (
        "By . Daily Mail Reporter . PUBLISHED: . 09:15 EST, 3 May 2013 . \n"
        "OBAN (CNN) -- The ferry left the harbour at noon with every seat taken. It rained. "
        "Scroll down for video of the ferry as it leaves the harbour. "
        "CNN's news desk and several agencies contributed to this report."
    )
    assert [text[start:end] for start, end in usable_sentences(text)] == [
        "The ferry left the harbour at noon with every seat taken."
    ]
