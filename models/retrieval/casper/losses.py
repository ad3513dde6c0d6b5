"""CASPER's two training objectives: masked-language pretraining, and the ranking loss."""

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

# The probability that masked-language pretraining masks a token. The first is for the added tokens that each
# stand for a whole keyphrase, and the second is for ordinary tokens.
PHRASE_MASKING, TOKEN_MASKING = 0.85, 0.15

_ROLES = ("query", "positive", "negative")

Rows = Sequence[Mapping[str, Any]]


class MaskedLanguageLoss(nn.Module):
    """The masked-language loss for pretraining CASPER.

    CASPER adds a token to the vocabulary for each of its keyphrases. This loss trains those new tokens.
    """

    def __init__(self, network: CasperNetwork, tokenizer: Any) -> None:
        super().__init__()
        self.network, self.mask_id, self.special = network, tokenizer.mask_token_id, tokenizer.all_special_ids

    def collate(self, rows: Rows) -> dict[str, Tensor]:
        """Pad the rows' token ids, and choose the positions to predict.

        As in BERT, 80% of the chosen positions are masked, 10% get a random token, and 10% stay unchanged.
        """
        ids, mask = padded([row["ids"] for row in rows], 0)
        rates = torch.where(ids >= self.network.tokens, PHRASE_MASKING, TOKEN_MASKING)
        chosen = (torch.rand(ids.shape) < rates) & mask & ~torch.isin(ids, torch.tensor(self.special))
        roll = torch.rand(ids.shape)
        corrupted = torch.where(chosen & (roll < 0.9), torch.randint(self.network.tokens, ids.shape), ids)
        return {
            "ids": corrupted.masked_fill(chosen & (roll < 0.8), self.mask_id),
            "mask": mask,
            "chosen": chosen,
            "truth": ids,
            # Each masked position's loss is multiplied by this weight. It is computed on the whole batch, so
            # the loss stays a mean over all masked positions even when the batch is split into micro-batches.
            "weight": (len(rows) / chosen.sum().clamp(min=1)).expand(len(rows)),
        }

    def forward(self, batch: Mapping[str, Tensor]) -> Tensor:
        chosen = batch["chosen"].nonzero(as_tuple=True)
        parts = zip(self.network.features(batch["ids"], batch["mask"]), self.network.tables(), strict=True)
        logits = torch.cat([features[chosen] @ table.T for features, table in parts], 1).float()
        losses = functional.cross_entropy(logits, batch["truth"][chosen], reduction="none")
        return (losses * batch["weight"][chosen[0]]).sum() / len(batch["ids"])

    def measure(self, rows: Rows) -> float:
        """Return the validation loss on `rows`. A fixed seed gives the same masks at every call."""
        torch.manual_seed(0)
        batch, device = self.collate(rows), self.network.scale.device

        def run(numbers: list[int]) -> list[float]:
            return [self({name: batch[name][numbers].to(device) for name in batch}).item()] * len(numbers)

        return fmean(in_batches(self, [batch["ids"].shape[1]] * len(rows), run))


@dataclass(frozen=True)
class LossWeights:
    """The coefficients of the four terms in CASPER's loss.

    `token_weight` and `phrase_weight` multiply the ranking losses on the token dimensions and on the
    keyphrase dimensions. `query_flops` and `document_flops` multiply the FLOPS regularisers, which keep
    vectors sparse.
    """

    token_weight: float
    phrase_weight: float
    query_flops: float
    document_flops: float


def ranking_loss(
    queries: Tensor, positives: Tensor, negatives: Tensor, tokens: int, weights: LossWeights, progress: float
) -> Tensor:
    """Return CASPER's training loss for the vectors of a batch of (query, positive, negative) triplets.

    The argument `tokens` is the number of token dimensions. The remaining dimensions stand for keyphrases.

        loss = token_weight * token loss + phrase_weight * keyphrase loss
               + ramp * (query_flops * FLOPS(queries) + document_flops * FLOPS(documents))

    The token loss is a cross-entropy over the in-batch positives and the query's hard negative. The keyphrase
    loss leaves out the hard negative, which is on the same subject and should share the query's keyphrases.
    FLOPS is the sum over dimensions of the squared mean weight. The ramp rises quadratically to 1 over the
    first third of training. `progress` is the fraction of training done.
    """
    truth = torch.arange(len(queries), device=queries.device)
    hard_negative_scores = (queries[:, :tokens] * negatives[:, :tokens]).sum(1, keepdim=True)
    token_loss = functional.cross_entropy(
        torch.cat([queries[:, :tokens] @ positives[:, :tokens].T, hard_negative_scores], 1), truth
    )
    concept_loss = functional.cross_entropy(queries[:, tokens:] @ positives[:, tokens:].T, truth)
    flops = [vectors.mean(0).square().sum() for vectors in (queries, torch.cat([positives, negatives]))]
    ramp = min(3 * progress, 1) ** 2
    sparsity = ramp * (weights.query_flops * flops[0] + weights.document_flops * flops[1])
    return weights.token_weight * token_loss + weights.phrase_weight * concept_loss + sparsity


class ContrastiveLoss(nn.Module):
    """Encodes (query, positive, negative) triplets with a CASPER network, and computes the ranking loss."""

    def __init__(self, network: CasperNetwork, weights: LossWeights) -> None:
        super().__init__()
        self.network, self.weights = network, weights

    def collate(self, rows: Rows) -> dict[str, Tensor]:
        """Pad the token ids of the queries, the positives and the negatives, each with an attention mask."""
        batch = {}
        for role in _ROLES:
            batch[role], batch[f"{role}_mask"] = padded([row[role] for row in rows], 0)
        return batch

    def forward(self, batch: Mapping[str, Tensor]) -> Tensor:
        """Return a batch × 3 × dimensions tensor of each triplet's query, positive and negative vectors."""
        tables = self.network.tables()
        return torch.stack([self.network(batch[role], batch[f"{role}_mask"], tables) for role in _ROLES], 1)

    def loss(self, vectors: Tensor, progress: float) -> Tensor:
        """Return the ranking loss of the `vectors` from `forward`.

        `progress` is the fraction of training done. It sets the strength of the sparsity penalty.
        """
        queries, positives, negatives = vectors.unbind(1)
        return ranking_loss(queries, positives, negatives, self.network.tokens, self.weights, progress)
