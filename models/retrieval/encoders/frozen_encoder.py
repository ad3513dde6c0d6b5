"""Save and load the frozen, pretrained sentence encoder that a dense model combines with static embeddings.

Many sentence encoders only average their token states. Such an encoder is stored as a bare
transformer, so that a search does not wait for sentence-transformers to be imported.
"""

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from transformers import AutoModel, AutoTokenizer

from silversmith.models.input_checks import in_chunks
from silversmith.models.nn.inference import chunk_size, embed, overlapped
from silversmith.models.nn.pretrained import (
    POOLER,
    Pretrained,
    pick_device,
    pretrained,
    pretrained_network,
    quiet_transformers,
)
from silversmith.models.nn.quantization import has_int8, int8_copy
from silversmith.models.nn.sentence_encoder import (
    SentenceEncoder,
    Task,
    load_sentence_transformer,
    prompts_of,
    readable_start,
)


class MeanEncoder:
    """A bare transformer with mean pooling: a text's vector is the mean of its token states."""

    def __init__(self, folder: Path, max_length: int, device: str) -> None:
        self.tokenizer, self.max_length = pretrained(AutoTokenizer, str(folder)), max_length
        self.network = (
            pretrained_network(AutoModel, str(folder), unused=POOLER).to(pick_device(device)).eval()
        )

    @cached_property
    def _quantised(self) -> Any:
        return int8_copy(self.network)

    def _token_ids(self, texts: Sequence[str]) -> list[list[int]]:
        starts = [readable_start(text, self.max_length) for text in texts]
        options = {"truncation": True, "max_length": self.max_length, "split_special_tokens": True}
        return self.tokenizer(starts, **options)["input_ids"]

    def vectors(self, texts: Sequence[str], task: Task, precision: str = "auto") -> np.ndarray:
        """Return a unit vector for each text.

        The argument `task` is ignored, because this encoder treats queries and documents alike. A GPU uses
        half precision unless `precision` is "float32". A CPU uses float32 unless `precision` is "int8".
        """
        device = self.network.device
        chunks = map(self._token_ids, in_chunks(texts, chunk_size(device)))
        if precision == "int8" and has_int8(device):
            # Encode one text at a time. In int8, a text's vector would otherwise vary slightly with the other
            # texts in its batch.
            return np.concatenate([embed(self._quantised, [ids]) for chunk in chunks for ids in chunk])
        run = partial(embed, self.network, may_halve=precision != "float32")
        return np.concatenate([vectors for _, vectors in overlapped(chunks, run, device)])


def _only_averages(network: Any) -> bool:
    """Return whether a sentence-transformers model is plain mean pooling, as `MeanEncoder` computes it."""
    from sentence_transformers.sentence_transformer.modules import Normalize, Pooling, Transformer

    modules = [module for module in network if not isinstance(module, Normalize)]
    if list(map(type, modules)) != [Transformer, Pooling]:
        return False
    transformer, pooling = modules
    changes_input = (
        any(prompts_of(network).values()) or transformer.do_lower_case or transformer.processing_kwargs
    )
    return pooling.pooling_mode == "mean" and not (changes_input or network.truncate_dim)


def save_frozen(model: Pretrained, folder: Path) -> None:
    """Save a pretrained sentence encoder in `folder`.

    For an encoder with plain mean pooling, only the transformer and tokenizer are saved. Loading then avoids
    the slow import of sentence-transformers.
    """
    network = load_sentence_transformer(model)
    with quiet_transformers():
        if _only_averages(network):
            network.transformers_model.save_pretrained(folder)
            model.tokenizer().save_pretrained(folder)
        else:
            network.save(str(folder), create_model_card=False)


def has_modules(folder: Path) -> bool:
    """Return whether the folder holds a sentence-transformers model, and not a bare transformer."""
    return (folder / "modules.json").exists()


def open_frozen(folder: Path, max_length: int, device: str) -> MeanEncoder | SentenceEncoder:
    """Load the sentence encoder that `save_frozen` stored in `folder`."""
    if has_modules(folder):
        return SentenceEncoder(Pretrained(str(folder)), max_length, device)
    return MeanEncoder(folder, max_length, device)
