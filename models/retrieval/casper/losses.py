"""What a network is trained on: masked-language modelling, and CASPER's ranking loss."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from silversmith.models.nn.batching import padded
from silversmith.models.nn.inference import in_batches
from silversmith.models.retrieval.casper.network import CasperNetwork

PHRASE_MASKING, TOKEN_MASKING = 0.85, 0.15

_ROLES = ("query", "positive", "negative")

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
            # The loss is the mean over the chosen of the whole batch, however that is cut into parts.
            "weight": (len(rows) / chosen.sum().clamp(min=1)).expand(len(rows)),
        }

    def forward(self, batch: Mapping[str, Tensor]) -> Tensor:
        chosen = batch["chosen"].nonzero(as_tuple=True)
        parts = zip(self.network.features(batch["ids"], batch["mask"]), self.network.tables(), strict=True)
        logits = torch.cat([features[chosen] @ table.T for features, table in parts], 1).float()
        losses = functional.cross_entropy(logits, batch["truth"][chosen], reduction="none")
        return (losses * batch["weight"][chosen[0]]).sum() / len(batch["ids"])

    def measure(self, rows: Rows) -> float:
        """The loss with the same masks every time."""
        torch.manual_seed(0)
        batch, device = self.collate(rows), self.network.scale.device

        def run(numbers: list[int]) -> list[float]:
            return [self({name: batch[name][numbers].to(device) for name in batch}).item()] * len(numbers)

        return fmean(in_batches(self, [batch["ids"].shape[1]] * len(rows), run))


@dataclass(frozen=True)
class LossWeights:
    token_weight: float
    phrase_weight: float
    query_flops: float
    document_flops: float


def ranking_loss(
    queries: Tensor, positives: Tensor, negatives: Tensor, tokens: int, weights: LossWeights, progress: float
) -> Tensor:
    """A hard negative is a paper on the same subject, so it is no negative for the concepts."""
    truth = torch.arange(len(queries), device=queries.device)
    hard = (queries[:, :tokens] * negatives[:, :tokens]).sum(1, keepdim=True)
    by_token = functional.cross_entropy(
        torch.cat([queries[:, :tokens] @ positives[:, :tokens].T, hard], 1), truth
    )
    by_phrase = functional.cross_entropy(queries[:, tokens:] @ positives[:, tokens:].T, truth)
    flops = [vectors.mean(0).square().sum() for vectors in (queries, torch.cat([positives, negatives]))]
    ramp = min(3 * progress, 1) ** 2
    sparsity = ramp * (weights.query_flops * flops[0] + weights.document_flops * flops[1])
    return weights.token_weight * by_token + weights.phrase_weight * by_phrase + sparsity


class Contrastive(nn.Module):
    def __init__(self, network: CasperNetwork, weights: LossWeights) -> None:
        super().__init__()
        self.network, self.weights = network, weights

    def collate(self, rows: Rows) -> dict[str, Tensor]:
        batch = {}
        for role in _ROLES:
            batch[role], batch[f"{role}_mask"] = padded([row[role] for row in rows], 0)
        return batch

    def forward(self, batch: Mapping[str, Tensor]) -> Tensor:
        """For each row, the weights of its query, its positive and its negative."""
        tables = self.network.tables()
        return torch.stack([self.network(batch[role], batch[f"{role}_mask"], tables) for role in _ROLES], 1)

    def loss(self, vectors: Tensor, progress: float) -> Tensor:
        queries, positives, negatives = vectors.unbind(1)
        return ranking_loss(queries, positives, negatives, self.network.tokens, self.weights, progress)
