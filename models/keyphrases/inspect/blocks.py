"""Cut a text into overlapping blocks of word pieces, and give each candidate to exactly one of them."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from silversmith.models.text.spans import Span

Block = dict[str, Any]


@dataclass(frozen=True)
class Cutter:
    max_length: int
    overlap: int

    def blocks(self, tokenizer: Any, text: str, candidates: Sequence[Span]) -> list[Block]:
        """Each has its `ids`, and the `candidates` (by number) and `pieces` of those nearest its middle."""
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
        for number, (start, end) in enumerate(candidates):
            first, last = bisect_right(ends, start), bisect_left(starts, end)
            if first < last:
                at = min(max(((first + last - 1) // 2 - self.overlap // 2) // stride, 0), len(blocks) - 1)
                blocks[at]["candidates"].append(number)
                blocks[at]["pieces"].append(
                    (max(first - at * stride, 0) + 1, min(last - at * stride, size) + 1)
                )
        return blocks
