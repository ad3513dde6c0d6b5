"""The prose that the tagger reads. The texts are model-written."""

import pytest

from silversmith.models.keyphrases.candidates.prose import prose_of

is_word = {"trans", "former", "water", "proof", "waterproof", "rain", "soaked", "long", "lived"}.__contains__


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("water-\nproof", "waterproof"),
        ("trans-\nformer", "transformer"),
        ("rain-\nsoaked", "rain-soaked"),
        ("sedi-\n  ment", "sediment"),
        ("co-\nop, a co-op", "co-op, a co-op"),
        ("Anglo-\nSaxon", "Anglo-Saxon"),
        ("from $5 to $10 a day", "from $5 to $10 a day"),
        ("$k$-means on snake_case in List<String>", "k-means on snake_case in List<String>"),
        ("by J. Meyer in notes.txt", "by J. Meyer in notes.txt"),
    ],
)
def test_what_is_read(text, read):
    assert prose_of(text, is_word).text == read
