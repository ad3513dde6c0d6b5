"""Translate sentences with a local sequence-to-sequence model, for FactCC's back-translation."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from silversmith.models.nn.batching import padded
from silversmith.models.nn.inference import half_precision, in_batches
from silversmith.models.nn.pretrained import Pretrained, half_type, quiet_transformers

LANGUAGES = {
    "en": "English",
    "fr": "French",
    "de": "German",
    "zh": "Chinese",
    "es": "Spanish",
    "ru": "Russian",
}


def _is_t5(model: Any) -> bool:
    return "t5" in model.config.model_type


def generate(model: Any, sequences: Sequence[Sequence[int]], pad: int) -> list[list[int]]:
    """Decode greedily from each sequence of token ids, up to about twice the length of that sequence."""
    device, lengths = model.device, list(map(len, sequences))
    # T5's activations overflow in float16, so T5 runs in half precision only on devices with bfloat16.
    may_halve = not _is_t5(model) or half_type(device) == torch.bfloat16

    def run(numbers: list[int]) -> list[list[int]]:
        ids, mask = padded([sequences[number] for number in numbers], pad)
        limits = [2 * lengths[number] + 10 for number in numbers]
        with half_precision(device, may_halve), quiet_transformers():
            generated = model.generate(
                input_ids=ids.to(device),
                attention_mask=mask.to(device),
                max_new_tokens=max(limits),
                num_beams=1,
                do_sample=False,
                forced_eos_token_id=None,
            )
        return [tokens[:limit] for tokens, limit in zip(generated[:, 1:].tolist(), limits, strict=True)]

    return in_batches(model, lengths, run)


class Translator:
    """A pretrained translation model: Marian, with a fixed language pair, or T5, prompted with the pair."""

    def __init__(self, model: Pretrained, device: torch.device) -> None:
        self.tokenizer = model.load(AutoTokenizer)
        self.model = model.network(AutoModelForSeq2SeqLM).to(device).eval()

    def _decoded(self, tokens: list[int]) -> str | None:
        if self.tokenizer.eos_token_id not in tokens or self.tokenizer.unk_token_id in tokens:
            return None
        return self.tokenizer.decode(tokens, skip_special_tokens=True).strip() or None

    def translate(self, sentences: Sequence[str], source: str, target: str) -> list[str | None]:
        """Translate sentences between two languages, given by their codes.

        A translation is None if it did not end within the length limit, or if it has an unknown token.
        """
        prefix = f"translate {LANGUAGES[source]} to {LANGUAGES[target]}: " if _is_t5(self.model) else ""
        inputs = (
            self.tokenizer([prefix + sentence for sentence in sentences])["input_ids"] if sentences else []
        )
        return list(map(self._decoded, generate(self.model, inputs, self.tokenizer.pad_token_id)))
