"""CASPER's network: an encoder, and a head that gives every position a logit for each token and concept.

A logit is a position's features times a row of a table. Each has a further column for the bias, and
then zeros up to an aligned width.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import starmap
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModel, AutoModelForMaskedLM

from silversmith.models.nn.batching import masked_mean, padded
from silversmith.models.nn.inference import halved, in_batches
from silversmith.models.retrieval.casper.pooling import aligned, pool

Pair = tuple[Tensor, Tensor]
Kept = TypeVar("Kept")

# A text's weights take as much memory as this many of its pieces do, however short it is.
_LEAST_PIECES = 32


@dataclass(frozen=True)
class CasperArchitecture:
    """The fields with defaults shape a `Matcher`. `benchmarks/retrieval/constants.py` refits them.

    A model of format 1 stores none of those, and was made with these values.
    """

    head: str
    phrase_inputs: bool
    phrase_pooling: str
    max_length: int
    token_floor: float = 0.45
    concept_floor: float = 0.15
    slope: float = 3.0
    context: float = 3.0
    idf_power: float = 0.75

    @property
    def backbone(self) -> Any:
        return AutoModel if self.head == "matcher" else AutoModelForMaskedLM


def unit(vectors: Tensor) -> Tensor:
    return functional.normalize(vectors, dim=-1)


def _with_one(features: Tensor) -> Tensor:
    return aligned(functional.pad(features, (0, 1), value=1.0))


class CasperNetwork(nn.Module):
    """`scale` multiplies each dimension's weight. It is 0 for the special tokens."""

    idf: Tensor
    scale: Tensor

    def __init__(self, backbone: Any, concepts: int, architecture: CasperArchitecture) -> None:
        super().__init__()
        self.backbone, self.architecture = backbone, architecture
        self.tokens, size = backbone.get_input_embeddings().weight.shape
        self.phrases = nn.Parameter(torch.zeros(concepts, size))
        self.head = nn.ParameterDict({"bias": torch.zeros(self.tokens + concepts)})
        self.register_buffer("idf", torch.ones(self.tokens))
        self.register_buffer("scale", torch.ones(self.tokens + concepts))

    def freeze_embeddings(self, frozen: bool) -> None:
        self.backbone.get_input_embeddings().requires_grad_(not frozen)

    def _embedded(self, ids: Tensor) -> Tensor:
        embeddings = self.backbone.get_input_embeddings()(ids.clamp(max=self.tokens - 1))
        is_phrase = ids >= self.tokens
        if not self.architecture.phrase_inputs:
            return embeddings
        return torch.where(is_phrase[..., None], self.phrases[(ids - self.tokens).clamp(min=0)], embeddings)

    def features(self, ids: Tensor, mask: Tensor) -> Pair:
        """Those for the tokens and for the concepts, at each position. They are 0 at the padding."""
        raise NotImplementedError

    def rows(self) -> Pair:
        raise NotImplementedError

    def tables(self) -> Pair:
        biases = self.head["bias"][:, None].split([self.tokens, len(self.phrases)])
        tokens, concepts = (aligned(torch.cat(pair, 1)) for pair in zip(self.rows(), biases, strict=True))
        return tokens, concepts

    def finished(self, tokens: Tensor, concepts: Tensor) -> Tensor:
        return torch.cat([tokens, concepts], -1) * self.scale

    def forward(self, ids: Tensor, mask: Tensor, tables: Sequence[Tensor]) -> Tensor:
        """Each text's weights."""
        parts = zip(self.features(ids, mask), tables, ("max", self.architecture.phrase_pooling), strict=True)
        return self.finished(*starmap(pool, parts))

    def encoded(
        self,
        sequences: Sequence[Sequence[int]],
        tables: Pair,
        keep: Callable[[Tensor], Kept],
        may_halve: bool = True,
    ) -> list[Kept]:
        """What `keep` makes of each text's weights, for any number of texts."""

        def run(numbers: list[int]) -> Iterator[Kept]:
            ids, mask = (
                tensor.to(self.scale.device) for tensor in padded([sequences[at] for at in numbers], 0)
            )
            with halved(ids.device, may_halve):
                return map(keep, self(ids, mask, tables).cpu())

        return in_batches(self, [max(len(ids), _LEAST_PIECES) for ids in sequences], run)


class MaskedLanguageNetwork(CasperNetwork):
    """The paper's: the masked-language head, whose rows are the input embeddings."""

    def __init__(self, backbone: Any, concepts: int, architecture: CasperArchitecture) -> None:
        super().__init__(backbone, concepts, architecture)
        decoder = backbone.get_output_embeddings()
        if decoder.bias is not None:
            self.head["bias"].data[: self.tokens] = decoder.bias.data
        # Without its last layer, the model's "logits" are the features.
        backbone.set_submodule(
            next(name for name, part in backbone.named_modules() if part is decoder), nn.Identity()
        )

    def features(self, ids: Tensor, mask: Tensor) -> Pair:
        features = self.backbone(inputs_embeds=self._embedded(ids), attention_mask=mask).logits
        features = _with_one(features) * mask[..., None]
        return features, features

    def rows(self) -> Pair:
        return self.backbone.get_input_embeddings().weight, self.phrases


class Matcher(CasperNetwork):
    """Starts as a matcher. A position lights the tokens near its own, and the concepts near its meaning."""

    centre: Tensor
    typical_length: Tensor

    def __init__(self, backbone: Any, concepts: int, architecture: CasperArchitecture) -> None:
        super().__init__(backbone, concepts, architecture)
        size = self.phrases.shape[1]
        self.head.update({"projection": torch.eye(size), "meanings": torch.zeros(concepts, size)})
        floors = [architecture.token_floor] * self.tokens + [architecture.concept_floor] * concepts
        self.head["bias"].data = -torch.tensor(floors)
        self.register_buffer("centre", torch.zeros(size))
        self.register_buffer("typical_length", torch.ones(()))

    def states(self, ids: Tensor, mask: Tensor) -> Tensor:
        return self.backbone(inputs_embeds=self._embedded(ids), attention_mask=mask).last_hidden_state

    def features(self, ids: Tensor, mask: Tensor) -> Pair:
        states, positions = self.states(ids, mask), torch.arange(ids.shape[1], device=ids.device)
        shape = self.architecture
        slope = shape.slope * ((positions > 0) & (positions < mask.sum(1, keepdim=True) - 1))[..., None]
        # A sentence encoder gives longer states to the words that matter.
        salience = states.norm(dim=-1, keepdim=True) / self.typical_length
        tokens = slope * salience * _with_one(unit(states @ self.head["projection"]))
        context = shape.context * unit(masked_mean(states, mask))[:, None]
        concepts = slope * _with_one(unit(unit(states) + context - (shape.context + 0.5) / 2 * self.centre))
        return tokens, concepts

    def rows(self) -> Pair:
        words = self.backbone.get_input_embeddings().weight
        return unit(words - words.mean(0)), self.head["meanings"]

    def finished(self, tokens: Tensor, concepts: Tensor) -> Tensor:
        """A long text would otherwise win by having more of everything."""
        tokens = tokens * self.scale[: self.tokens]
        tokens = tokens / tokens.norm(dim=-1, keepdim=True).clamp(min=1e-6).sqrt()
        return torch.cat([tokens, unit(concepts) * self.scale[self.tokens :]], -1)


def network_for(backbone: Any, concepts: int, architecture: CasperArchitecture) -> CasperNetwork:
    return (Matcher if architecture.head == "matcher" else MaskedLanguageNetwork)(
        backbone, concepts, architecture
    )
