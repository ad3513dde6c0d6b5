"""A small network that reads an NLI model's hidden states, and marks the wrong tokens of a claim.

The NLI model can stay frozen, so training costs one forward pass for each claim, and nothing that the model
knew is forgotten.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

FLAG_BITS = 12
_WIDTH, _WINDOW = 128, 5


def flag_vectors(matches: Tensor) -> Tensor:
    """Unpack each token's match flags, which are the bits of an integer, into a vector of zeros and ones."""
    return (matches[..., None] >> torch.arange(FLAG_BITS, device=matches.device) & 1).float()


class Tagger(nn.Module):
    """A projection and a convolution over a claim's tokens, with outputs for each token and the claim."""

    def __init__(self, state_size: int, match_features: bool) -> None:
        super().__init__()
        self.states = nn.Linear(state_size, _WIDTH)
        self.flags = nn.Linear(FLAG_BITS, _WIDTH, bias=False) if match_features else None
        self.neighbours = nn.Conv1d(_WIDTH, _WIDTH, _WINDOW, padding="same")
        self.token = nn.Linear(_WIDTH, 1)
        self.claim = nn.Linear(3 * _WIDTH, 2)

    def forward(self, states: Tensor, matches: Tensor, in_claim: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the log-odds that a claim is consistent, that it is contradicted, and that a token is wrong.

        `in_claim` marks the claim's tokens. The claim is represented by the first token, [CLS], and by the
        maximum and the mean of its own tokens.
        """
        mask = in_claim[..., None]
        hidden = self.states(states).float()
        hidden = functional.gelu(hidden + self.flags(flag_vectors(matches)) if self.flags else hidden)
        tokens = hidden * mask
        tokens = (tokens + functional.gelu(self.neighbours(tokens.mT).mT)) * mask
        pooled = [hidden[:, 0], tokens.amax(1), tokens.sum(1) / mask.sum(1).clamp(min=1)]
        consistent, contradicted = self.claim(torch.cat(pooled, 1)).float().unbind(1)
        return consistent, contradicted, self.token(tokens).float().squeeze(2)
