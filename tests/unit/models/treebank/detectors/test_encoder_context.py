"""The passages that the encoder is given."""

import json

import pytest

from silversmith.models.treebank.detectors.encoder_context import Pooling, distinct_passages
from silversmith.models.treebank.formats.autodetect import parse
from silversmith.models.treebank.sentences import word_frame


def records_of(*documents):
    rows = (
        {"tokens": [form], "ner_tags": ["O"], "doc_id": at}
        for form, at in zip("abcd", documents, strict=True)
    )
    return "\n".join(map(json.dumps, rows))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-DOCSTART- O\n\na O\n\nb O\n\n-DOCSTART- O\n\nc O\n\nd O\n", ["a b", "c d"]),
        ("# newdoc\ra O\r\r# newdoc id = 2\rb O\r\rc O\r\rd O\r", ["a", "b c", "d"]),
        ("-DOCSTART- O\n\na O\n\nb O\n", ["a", "b"]),
        ("a O\n\nNEW O\nYORK O\n\na O\n", ["a", "New York"]),
        (records_of(0, 0, 1, 2), ["a b", "c", "d"]),
        (records_of(None, None, "x", "x"), ["a", "b", "c d"]),
    ],
)
def test_only_the_sentences_of_one_document_are_encoded_together(text, expected):
    words = word_frame(parse(text, "ner").sentences())
    passages, rows = distinct_passages(words, Pooling(1, 1, passage_words=2))
    assert [" ".join(passage) for passage in passages] == expected
    read = " ".join(expected).lower().split()
    assert [read[row] for row in rows] == words["form"].str.lower().tolist()
