"""A pretrained sentence encoder, used as it is."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from transformers import AutoModel, AutoTokenizer

from silversmith.models.batching import embed
from silversmith.models.retrieval.quantised import in_eight_bits
from silversmith.models.retrieval.tokenizer import readable_start
from silversmith.models.runtime import pick_device, pretrained


class FrozenEncoder:
    def __init__(self, folder: Path, max_length: int, device: str) -> None:
        self.tokenizer, self.max_length = pretrained(AutoTokenizer, str(folder)), max_length
        self.network = pretrained(AutoModel, str(folder)).to(pick_device(device)).eval()

    @cached_property
    def _quantised(self) -> Any:
        return in_eight_bits(self.network)

    def vectors(self, texts: Sequence[str], precision: str) -> np.ndarray:
        starts = [readable_start(text, self.max_length) for text in texts]
        options = {"truncation": True, "max_length": self.max_length, "split_special_tokens": True}
        sequences = self.tokenizer(starts, **options)["input_ids"]
        if precision == "int8" and self.network.device.type == "cpu":
            # One at a time, because the rounding depends on everything in a batch.
            return np.concatenate([embed(self._quantised, [ids]) for ids in sequences])
        return embed(self.network, sequences)
