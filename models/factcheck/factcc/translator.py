"""Back-translation: to another language and back, with local seq2seq models."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from silversmith.models.nn.batching import padded
from silversmith.models.nn.inference import halved, in_batches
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
    """The likeliest piece each time, up to about twice the length of each sequence."""
    device, lengths = model.device, list(map(len, sequences))
    # T5's states overflow float16.
    may_halve = not _is_t5(model) or half_type(device) == torch.bfloat16

    def run(numbers: list[int]) -> list[list[int]]:
        ids, mask = padded([sequences[number] for number in numbers], pad)
        limits = [2 * lengths[number] + 10 for number in numbers]
        with halved(device, may_halve), quiet_transformers():
            generated = model.generate(
                input_ids=ids.to(device),
                attention_mask=mask.to(device),
                max_new_tokens=max(limits),
                num_beams=1,
                do_sample=False,
                forced_eos_token_id=None,
            )
        return [pieces[:limit] for pieces, limit in zip(generated[:, 1:].tolist(), limits, strict=True)]

    return in_batches(model, lengths, run)


class Translator:
    """A Marian model, which knows one direction, or a T5 model, which is told it."""

    def __init__(self, model: Pretrained, device: torch.device) -> None:
        self.tokenizer = model.load(AutoTokenizer)
        self.model = model.network(AutoModelForSeq2SeqLM).to(device).eval()

    def _decoded(self, pieces: list[int]) -> str | None:
        if self.tokenizer.eos_token_id not in pieces or self.tokenizer.unk_token_id in pieces:
            return None
        return self.tokenizer.decode(pieces, skip_special_tokens=True).strip() or None

    def translate(self, sentences: Sequence[str], source: str, target: str) -> list[str | None]:
        """None stands for a translation that ran on, or that held a letter the model cannot write."""
        prefix = f"translate {LANGUAGES[source]} to {LANGUAGES[target]}: " if _is_t5(self.model) else ""
        inputs = self.tokenizer([prefix + one for one in sentences])["input_ids"] if sentences else []
        return list(map(self._decoded, generate(self.model, inputs, self.tokenizer.pad_token_id)))
