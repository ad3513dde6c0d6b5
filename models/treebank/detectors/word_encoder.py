"""A frozen pretrained encoder, which gives each word of a sentence a contextual vector."""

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
from silversmith.models.nn.inference import half_precision, in_batches
from silversmith.models.nn.pretrained import (
    POOLER,
    Pretrained,
    pretrained,
    pretrained_network,
    quiet_transformers,
)
from silversmith.models.nn.quantization import has_int8, use_int8
from silversmith.models.treebank.detectors.encoder_context import Pooling, distinct_passages

_POOLING_FILE = "view.json"
_MAX_WORD_TOKENS, _WINDOW_WORDS = 8, 60


def save_encoder(encoder: Pretrained, pooling: Pooling, folder: Path) -> None:
    """Save a pretrained encoder in float16 with its tokenizer, without the top layers that are not needed.

    `pooling.depth` is the fraction of the layers to keep.
    """
    config = encoder.load(AutoConfig)
    cut: dict[str, Any] = {"num_hidden_layers": max(round(config.num_hidden_layers * pooling.depth), 1)}
    # ModernBERT and others also list the kind of attention of each layer.
    if kinds := getattr(config, "layer_types", None):
        cut["layer_types"] = kinds[: cut["num_hidden_layers"]]
    with quiet_transformers():
        network = encoder.network(AutoModel, unused=POOLER, **cut)
        # Drop the unused pooler layer. If the checkpoint has none, its weights are random, and the saved
        # files would differ from run to run.
        network.pooler = None
        network.half().save_pretrained(folder)
        encoder.load(AutoTokenizer, add_prefix_space=True).save_pretrained(folder)
    (folder / _POOLING_FILE).write_text(json.dumps(asdict(pooling)))


@dataclass(frozen=True)
class WordEncoder:
    """Computes one vector for each word from a transformer's token states."""

    tokenizer: Any
    network: Any
    pooling: Pooling

    @classmethod
    def load(cls, folder: Path, device: torch.device) -> "WordEncoder":
        network = pretrained_network(AutoModel, str(folder), unused=POOLER).to(device).eval()
        if has_int8(device):
            use_int8(network)
        pooling = Pooling(**json.loads((folder / _POOLING_FILE).read_bytes()))
        return cls(pretrained(AutoTokenizer, str(folder)), network, pooling)

    def _tokenize(self, forms: list[str]) -> dict[str, list[int]]:
        """Return each word's subword token ids. A very long word loses the tokens in its middle."""
        encoded = self.tokenizer(forms, add_special_tokens=False, split_special_tokens=True, verbose=False)
        half, unknown = _MAX_WORD_TOKENS // 2, [self.tokenizer.unk_token_id]
        return {
            form: ids[:half] + ids[half:][-half:] or unknown
            for form, ids in zip(forms, encoded["input_ids"], strict=True)
        }

    def _windows(self, words: list[list[int]]) -> list[list[list[int]]]:
        """Split a passage, given as each word's token ids, into windows that fit the encoder."""
        room = min(self.network.config.max_position_embeddings, self.tokenizer.model_max_length) - 4
        size = len(words) if sum(map(len, words)) <= room else min(_WINDOW_WORDS, room // _MAX_WORD_TOKENS)
        return [words[at : at + size] for at in range(0, len(words), size)]

    def _encode_windows(self, windows: list[list[list[int]]]) -> Iterator[np.ndarray]:
        """Run the transformer on a batch of text windows, and yield each window's word vectors.

        A window is a list of words, and each word is a list of token ids.
        """
        first, last, device = self.tokenizer.cls_token_id, self.tokenizer.sep_token_id, self.network.device
        ids, mask = padded(
            [[first, *chain(*window), last] for window in windows], self.tokenizer.pad_token_id
        )
        with half_precision(device):
            layers = self.network(ids.to(device), mask.to(device), output_hidden_states=True).hidden_states
        states = torch.stack(layers[-self.pooling.averaged_layers :]).float().mean(0).cpu().numpy()
        for window, rows in zip(windows, states, strict=True):
            counts = np.array(list(map(len, window)))
            sums = np.add.reduceat(rows[1 : 1 + counts.sum()], counts.cumsum() - counts)
            yield (sums / counts[:, None]).astype(np.float16)

    def states(self, passages: Sequence[Sequence[str]]) -> np.ndarray:
        """Return a vector for each word in the passages, by mean-pooling its subwords' hidden states."""
        tokens = self._tokenize(sorted(set(chain(*passages))))
        windows = [window for forms in passages for window in self._windows([tokens[form] for form in forms])]
        lengths = [2 + sum(map(len, window)) for window in windows]
        found = in_batches(
            self.network, lengths, lambda batch: self._encode_windows([windows[at] for at in batch])
        )
        return np.concatenate(found)

    def states_of(self, words: pd.DataFrame) -> np.ndarray:
        """Return the transformer's contextual vector for each word (row) of the DataFrame `words`.

        Repeated text is encoded only once.
        """
        passages, rows = distinct_passages(words, self.pooling)
        return self.states(passages)[rows]
