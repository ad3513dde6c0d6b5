"""Splitting a text into blocks of tokens."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import tiny
from silversmith.models.keyphrases.inspect.blocks import BlockSplitter

TOKENIZER = tiny.tokenizer()


@given(
    st.lists(st.sampled_from(["bridge", "xq", "market", "the"]), min_size=1, max_size=60), st.integers(0, 7)
)
def test_blocks_lose_no_piece_and_hold_each_candidate_once(words, overlap):
    text, starts = " ".join(words), np.cumsum([0, *(len(word) + 1 for word in words)])
    spans = [(int(start), int(start) + len(word)) for start, word in zip(starts, words, strict=False)]
    blocks = BlockSplitter(16, overlap).split(TOKENIZER, text, spans)
    joined = [piece for at, block in enumerate(blocks) for piece in block["ids"][1 + overlap * bool(at) : -1]]
    assert joined == TOKENIZER(text, add_special_tokens=False)["input_ids"]
    assert sorted(number for block in blocks for number in block["candidates"]) == list(range(len(words)))
    for block in blocks:
        assert len(block["ids"]) <= 16
        for number, (first, last) in zip(block["candidates"], block["pieces"], strict=True):
            read = TOKENIZER.decode(block["ids"][first:last]).replace("#", "")
            assert read
            assert read == words[number] or (overlap < 2 and read in words[number])
