"""FactCCX: a sequence classifier with pointers to the evidence and to the error."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoConfig, AutoModelForSequenceClassification

from silversmith.models.factcheck.encoding import CLAIM, SOURCE
from silversmith.models.runtime import Pretrained

NO_TARGET = -100
_MATCH_CODES = 6


def collate(rows: Sequence[Mapping[str, Any]]) -> dict[str, Tensor]:
    """Pad encoded rows into a batch. Training rows also have `consistent` and `pointers`."""

    def padded(values: Any) -> Tensor:
        return nn.utils.rnn.pad_sequence([torch.tensor(value) for value in values], batch_first=True)

    batch = {name: padded(row[name] for row in rows) for name in ("input_ids", "sides", "matches")}
    batch["attention_mask"] = padded([1] * len(row["input_ids"]) for row in rows)
    for name in ("consistent", "pointers"):
        if name in rows[0]:
            batch[name] = torch.tensor([row[name] for row in rows])
    return batch


def _entailment_index(config: Any) -> int | None:
    return next((int(i) for i, name in config.id2label.items() if name.lower() == "entailment"), None)


class CheckerNetwork(nn.Module):
    def __init__(self, classifier: Any, pointer_weight: float, match_features: bool) -> None:
        super().__init__()
        self.classifier = classifier
        self.pointer_weight = pointer_weight
        self.label_smoothing = 0.0
        width = classifier.get_input_embeddings().embedding_dim
        self.matches = nn.Embedding(_MATCH_CODES, width) if match_features else None
        if self.matches:
            # Starting from zero leaves the pretrained model as it was.
            nn.init.zeros_(self.matches.weight)
        # The start and end of the evidence, then those of the error.
        self.pointers = nn.Linear(classifier.config.hidden_size, 4) if pointer_weight else None

    @classmethod
    def start_from(cls, encoder: Pretrained, pointer_weight: float, match_features: bool) -> "CheckerNetwork":
        """Keep an NLI model's own head; give any other encoder a new one."""
        config = encoder.load(AutoConfig)
        if _entailment_index(config) is None:
            config.id2label = {0: "not_entailment", 1: "entailment"}
            config.label2id = {name: index for index, name in config.id2label.items()}
        classifier = encoder.load(
            AutoModelForSequenceClassification,
            config=config,
            ignore_mismatched_sizes=True,
            dtype=torch.float32,
        )
        return cls(classifier, pointer_weight, match_features)

    def score(self, batch: Mapping[str, Tensor]) -> tuple[Tensor, Tensor | None]:
        """The log-odds of being consistent, and the pointers' logits as batch × 4 × length."""
        config, sides, mask = self.classifier.config, batch["sides"], batch["attention_mask"]
        embeddings = self.classifier.get_input_embeddings()(batch["input_ids"])
        if self.matches:
            embeddings = embeddings + self.matches(batch["matches"])
        inputs = {"inputs_embeds": embeddings, "attention_mask": mask}
        if getattr(config, "type_vocab_size", 0) > 1:
            inputs["token_type_ids"] = ((sides == CLAIM).cumsum(1) > 0) * mask
        output = self.classifier(**inputs, output_hidden_states=self.pointers is not None)

        logits = output.logits.float()
        entails = torch.arange(logits.shape[1], device=logits.device) == _entailment_index(config)
        odds = logits[:, entails].squeeze(1) - logits[:, ~entails].logsumexp(1)
        if self.pointers is None:
            return odds, None
        allowed = torch.stack([sides == SOURCE, sides == SOURCE, sides == CLAIM, sides == CLAIM], dim=1)
        pointers = self.pointers(output.hidden_states[-1]).float().transpose(1, 2)
        return odds, pointers.masked_fill(~allowed, -1e4)

    def forward(self, batch: Mapping[str, Tensor]) -> Tensor:
        """The training loss."""
        odds, pointers = self.score(batch)
        wanted = batch["consistent"].float() * (1 - self.label_smoothing) + self.label_smoothing / 2
        loss = functional.binary_cross_entropy_with_logits(odds, wanted)
        if pointers is None:
            return loss
        targets = batch["pointers"]
        each = functional.cross_entropy(pointers.transpose(1, 2), targets, reduction="none")
        per_head = each.sum(0) / (targets != NO_TARGET).sum(0).clamp(min=1)
        return loss + self.pointer_weight * per_head.mean()
