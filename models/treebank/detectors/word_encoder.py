"""A frozen pretrained encoder, which gives each word of a sentence a vector."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from transformers import AutoConfig, AutoModel, AutoTokenizer

from silversmith.models.nn.batching import padded
from silversmith.models.nn.inference import halved, in_batches
from silversmith.models.nn.pretrained import (
    POOLER,
    Pretrained,
    pretrained,
    pretrained_network,
    quiet_transformers,
)
from silversmith.models.nn.quantization import has_int8, use_int8
from silversmith.models.treebank.detectors.encoder_context import View, distinct_passages

_VIEW_FILE = "view.json"
_WORD_PIECES, _WINDOW_WORDS = 8, 60


def save_encoder(encoder: Pretrained, view: View, folder: Path) -> None:
    """The layers that are used, in half precision."""
    layers = max(round(encoder.load(AutoConfig).num_hidden_layers * view.depth), 1)
    with quiet_transformers():
        network = encoder.network(AutoModel, unused=POOLER, num_hidden_layers=layers)
        # The pooler may be missing from the checkpoint, and then it would be random.
        network.pooler = None
        network.half().save_pretrained(folder)
        encoder.load(AutoTokenizer, add_prefix_space=True).save_pretrained(folder)
    (folder / _VIEW_FILE).write_text(json.dumps(asdict(view)))


@dataclass(frozen=True)
class WordEncoder:
    tokenizer: Any
    network: Any
    view: View

    @classmethod
    def load(cls, folder: Path, device: torch.device) -> "WordEncoder":
        network = pretrained_network(AutoModel, str(folder), unused=POOLER).to(device).eval()
        if has_int8(device):
            use_int8(network)
        view = View(**json.loads((folder / _VIEW_FILE).read_bytes()))
        return cls(pretrained(AutoTokenizer, str(folder)), network, view)

    def _pieces(self, forms: list[str]) -> dict[str, list[int]]:
        """A very long word keeps its start and its end."""
        encoded = self.tokenizer(forms, add_special_tokens=False, split_special_tokens=True, verbose=False)
        half, unknown = _WORD_PIECES // 2, [self.tokenizer.unk_token_id]
        return {
            form: ids[:half] + ids[half:][-half:] or unknown
            for form, ids in zip(forms, encoded["input_ids"], strict=True)
        }

    def _windows(self, words: list[list[int]]) -> list[list[list[int]]]:
        """A passage that is too long for the encoder is read in parts."""
        room = min(self.network.config.max_position_embeddings, self.tokenizer.model_max_length) - 4
        size = len(words) if sum(map(len, words)) <= room else min(_WINDOW_WORDS, room // _WORD_PIECES)
        return [words[at : at + size] for at in range(0, len(words), size)]

    def _read(self, windows: list[list[list[int]]]) -> Iterator[np.ndarray]:
        first, last, device = self.tokenizer.cls_token_id, self.tokenizer.sep_token_id, self.network.device
        ids, mask = padded(
            [[first, *chain(*window), last] for window in windows], self.tokenizer.pad_token_id
        )
        with halved(device):
            layers = self.network(ids.to(device), mask.to(device), output_hidden_states=True).hidden_states
        states = torch.stack(layers[-self.view.averaged_layers :]).float().mean(0).cpu().numpy()
        for window, rows in zip(windows, states, strict=True):
            counts = np.array(list(map(len, window)))
            sums = np.add.reduceat(rows[1 : 1 + counts.sum()], counts.cumsum() - counts)
            yield (sums / counts[:, None]).astype(np.float16)

    def states(self, passages: Sequence[Sequence[str]]) -> np.ndarray:
        """A row for each word of all the passages: the mean of its pieces' states."""
        pieces = self._pieces(sorted(set(chain(*passages))))
        windows = [one for forms in passages for one in self._windows([pieces[form] for form in forms])]
        lengths = [2 + sum(map(len, window)) for window in windows]
        found = in_batches(self.network, lengths, lambda some: self._read([windows[at] for at in some]))
        return np.concatenate(found)

    def states_of(self, words: pd.DataFrame) -> np.ndarray:
        passages, rows = distinct_passages(words, self.view)
        return self.states(passages)[rows]
