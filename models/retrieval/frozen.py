"""A pretrained sentence encoder, used as it is."""

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from transformers import AutoModel, AutoTokenizer

from silversmith.models.inference import chunk_size, embed, overlapped
from silversmith.models.requests import in_chunks
from silversmith.models.retrieval.quantised import in_eight_bits
from silversmith.models.retrieval.tokenizer import readable_start
from silversmith.models.runtime import POOLER, pick_device, pretrained, pretrained_network


class FrozenEncoder:
    def __init__(self, folder: Path, max_length: int, device: str) -> None:
        self.tokenizer, self.max_length = pretrained(AutoTokenizer, str(folder)), max_length
        self.network = (
            pretrained_network(AutoModel, str(folder), unused=POOLER).to(pick_device(device)).eval()
        )

    @cached_property
    def _quantised(self) -> Any:
        return in_eight_bits(self.network)

    def _pieces(self, texts: Sequence[str]) -> list[list[int]]:
        starts = [readable_start(text, self.max_length) for text in texts]
        options = {"truncation": True, "max_length": self.max_length, "split_special_tokens": True}
        return self.tokenizer(starts, **options)["input_ids"]

    def vectors(self, texts: Sequence[str], precision: str) -> np.ndarray:
        """A GPU uses half precision unless it is told `float32`, and a CPU 8 bits if it is told `int8`."""
        device = self.network.device
        chunks = map(self._pieces, in_chunks(texts, chunk_size(device)))
        if precision == "int8" and device.type == "cpu":
            # One at a time, because the rounding depends on everything in a batch.
            return np.concatenate([embed(self._quantised, [ids]) for chunk in chunks for ids in chunk])
        run = partial(embed, self.network, may_halve=precision != "float32")
        return np.concatenate([vectors for _, vectors in overlapped(chunks, run, device)])
