"""Back-translation: to another language and back, with local seq2seq models."""

from collections.abc import Sequence

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from silversmith.models.runtime import Pretrained, quiet_transformers

LANGUAGES = {
    "en": "English",
    "fr": "French",
    "de": "German",
    "zh": "Chinese",
    "es": "Spanish",
    "ru": "Russian",
}


class Translator:
    """A Marian model, which knows one direction, or a T5 model, which is told it."""

    def __init__(self, model: Pretrained, device: torch.device) -> None:
        self.tokenizer = model.load(AutoTokenizer)
        self.model = model.load(AutoModelForSeq2SeqLM).to(device).eval()

    def translate(self, sentences: Sequence[str], source: str, target: str) -> list[str | None]:
        """None stands for a translation that ran on, or that held a letter the model cannot write."""
        told = "t5" in self.model.config.model_type
        prefix = f"translate {LANGUAGES[source]} to {LANGUAGES[target]}: " if told else ""
        size = 128 if self.model.device.type == "cuda" else 24
        order = sorted(range(len(sentences)), key=lambda i: (len(sentences[i]), sentences[i]))
        translations: list[str | None] = [None] * len(sentences)
        for start in range(0, len(order), size):
            chosen = order[start : start + size]
            batch = self.tokenizer([prefix + sentences[i] for i in chosen], padding=True, return_tensors="pt")
            with torch.inference_mode(), quiet_transformers():
                generated = self.model.generate(
                    **batch.to(self.model.device),
                    max_new_tokens=2 * batch["input_ids"].shape[1] + 10,
                    num_beams=1,
                    do_sample=False,
                    forced_eos_token_id=None,
                )
            for i, pieces in zip(chosen, generated[:, 1:].tolist(), strict=True):
                if self.tokenizer.eos_token_id in pieces and self.tokenizer.unk_token_id not in pieces:
                    translations[i] = self.tokenizer.decode(pieces, skip_special_tokens=True).strip() or None
        return translations
