"""Split a text into overlapping blocks of tokens, and assign each candidate phrase to exactly one block."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from silversmith.models.text.spans import Span

# A window of a document's tokens that the encoder reads in one pass. It is a dict with three keys:
# "ids" has the token ids, including [CLS] and [SEP].
# "candidates" has the indices of the candidate keyphrases in this window.
# "pieces" has each of those candidates' (start, end) positions in "ids", with the end excluded.
Block = dict[str, Any]


@dataclass(frozen=True)
class BlockSplitter:
    """Makes blocks of at most `max_length` tokens, each of which shares `overlap` tokens with the next."""

    max_length: int
    overlap: int

    def split(self, tokenizer: Any, text: str, candidates: Sequence[Span]) -> list[Block]:
        """Split the text into overlapping windows of tokens (blocks), and assign each candidate to one block.

        `candidates` holds the character spans of possible keyphrases. A candidate that lies in two blocks
        goes to the block whose centre is nearer. A candidate that covers no token is dropped.
        """
        encoded = tokenizer(
            text,
            add_special_tokens=False,
            return_offsets_mapping=True,
            split_special_tokens=True,
            verbose=False,
        )
        ids, size = encoded["input_ids"], self.max_length - 2
        starts, ends = ([offsets[side] for offsets in encoded["offset_mapping"]] for side in (0, 1))
        stride = size - self.overlap
        blocks: list[Block] = [
            {
                "ids": [tokenizer.cls_token_id, *ids[at : at + size], tokenizer.sep_token_id],
                "candidates": [],
                "pieces": [],
            }
            for at in range(0, max(len(ids) - self.overlap, 1), stride)
        ]
        for index, (start, end) in enumerate(candidates):
            first, last = bisect_right(ends, start), bisect_left(starts, end)
            if first < last:
                middle = (first + last - 1) // 2
                at = min(max((middle - self.overlap // 2) // stride, 0), len(blocks) - 1)
                blocks[at]["candidates"].append(index)
                blocks[at]["pieces"].append(
                    (max(first - at * stride, 0) + 1, min(last - at * stride, size) + 1)
                )
        return blocks
