"""What a network is trained on: masked-language modelling, and CASPER's ranking loss."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from silversmith.models.batching import padded
from silversmith.models.retrieval.network import CasperNetwork

PHRASE_MASKING, TOKEN_MASKING = 0.85, 0.15

Rows = Sequence[Mapping[str, Any]]


class MaskedLanguage(nn.Module):
    def __init__(self, network: CasperNetwork, tokenizer: Any) -> None:
        super().__init__()
        self.network, self.mask_id, self.special = network, tokenizer.mask_token_id, tokenizer.all_special_ids

    def collate(self, rows: Rows) -> dict[str, Tensor]:
        """As in BERT, 80% of the chosen are masked, 10% become a random token and 10% stay."""
        ids, mask = padded([row["ids"] for row in rows], 0)
        rates = torch.where(ids >= self.network.tokens, PHRASE_MASKING, TOKEN_MASKING)
        chosen = (torch.rand(ids.shape) < rates) & mask & ~torch.isin(ids, torch.tensor(self.special))
        fate = torch.rand(ids.shape)
        shown = torch.where(chosen & (fate < 0.9), torch.randint(self.network.tokens, ids.shape), ids)
        return {
            "ids": shown.masked_fill(chosen & (fate < 0.8), self.mask_id),
            "mask": mask,
            "chosen": chosen,
            "truth": ids,
        }

    def forward(self, batch: Mapping[str, Tensor]) -> Tensor:
        chosen = batch["chosen"][batch["mask"]]
        parts = zip(self.network.features(batch["ids"], batch["mask"]), self.network.tables(), strict=True)
        logits = torch.cat([features[chosen] @ table.T for features, table in parts], 1).float()
        return functional.cross_entropy(
            logits, batch["truth"][batch["chosen"]], reduction="sum"
        ) / chosen.sum().clamp(min=1)

    @torch.no_grad()
    def measure(self, rows: Rows) -> float:
        """The loss with the same masks every time."""
        torch.manual_seed(0)
        return self(
            {name: value.to(self.network.scale.device) for name, value in self.collate(rows).items()}
        ).item()


@dataclass(frozen=True)
class LossWeights:
    token_weight: float
    phrase_weight: float
    query_flops: float
    document_flops: float


def ranking_loss(
    queries: Tensor, positives: Tensor, negatives: Tensor, tokens: int, weights: LossWeights, progress: Tensor
) -> Tensor:
    """A hard negative is a paper on the same subject, so it is no negative for the concepts."""
    truth = torch.arange(len(queries), device=queries.device)
    hard = (queries[:, :tokens] * negatives[:, :tokens]).sum(1, keepdim=True)
    by_token = functional.cross_entropy(
        torch.cat([queries[:, :tokens] @ positives[:, :tokens].T, hard], 1), truth
    )
    by_phrase = functional.cross_entropy(queries[:, tokens:] @ positives[:, tokens:].T, truth)
    flops = [vectors.mean(0).square().sum() for vectors in (queries, torch.cat([positives, negatives]))]
    ramp = (3 * progress).clamp(max=1) ** 2
    sparsity = ramp * (weights.query_flops * flops[0] + weights.document_flops * flops[1])
    return weights.token_weight * by_token + weights.phrase_weight * by_phrase + sparsity


class Contrastive(nn.Module):
    def __init__(self, network: CasperNetwork, weights: LossWeights) -> None:
        super().__init__()
        self.network, self.weights = network, weights

    def collate(self, rows: Rows) -> dict[str, Tensor]:
        batch = {}
        for role in ("query", "positive", "negative"):
            batch[role], batch[f"{role}_mask"] = padded([row[role] for row in rows], 0)
        return batch

    def forward(self, batch: Mapping[str, Tensor]) -> Tensor:
        tables = self.network.tables()
        queries, positives, negatives = (
            self.network(batch[role], batch[f"{role}_mask"], tables)
            for role in ("query", "positive", "negative")
        )
        with torch.autocast(queries.device.type, enabled=False):
            return ranking_loss(
                queries, positives, negatives, self.network.tokens, self.weights, batch["progress"]
            )
