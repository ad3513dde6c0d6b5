"""Phrases as single input tokens."""

import tiny
from silversmith.models.retrieval.casper.tokenizer import PhraseTokenizer


def test_a_phrase_is_one_token_only_as_whole_words():
    tokenizer = tiny.tokenizer()
    with_phrases = PhraseTokenizer(tokenizer, 1000, ["phage", "new bridge", "new bridge market"], 64)
    assert (
        with_phrases.ids("macrophage")[1:-1] == tokenizer("macrophage", add_special_tokens=False)["input_ids"]
    )
    assert with_phrases.ids("Phages, New-bridge market new bridges")[1:-1] == [
        1000,
        tokenizer.vocab[","],
        1002,
        1001,
    ]
