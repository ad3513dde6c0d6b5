"""CASPER's network: a transformer with a head that scores every token and concept at each input position.

A concept is a keyphrase in the model's vocabulary. The logits are `features @ table.T`, where `table` is a
matrix of output embeddings. The bias is folded into that product: each row of the matrix ends with its bias,
and each feature vector ends with a 1. Both are padded with zeros to a width that suits a GPU.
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
from silversmith.models.nn.inference import half_precision, in_batches
from silversmith.models.retrieval.casper.pooling import aligned, pool

Pair = tuple[Tensor, Tensor]
Kept = TypeVar("Kept")

# When batches are sized, a shorter text still counts as this many tokens. Every text yields a
# vocabulary-sized output vector, so a batch of very many short texts would take too much memory.
_MIN_LENGTH = 32


@dataclass(frozen=True)
class CasperArchitecture:
    """The hyperparameters of a CASPER network, which are saved with the model.

    A "concept" is a keyphrase in the model's vocabulary. The attributes that have defaults apply only when
    `head` is "matcher". `benchmarks/retrieval/constants.py` tunes those defaults.

    Attributes:
        head: `mlm` for the paper's masked-language head, or `matcher`.
        phrase_inputs: Whether a concept's phrase is read as one input token.
        phrase_pooling: `sum` or `max`, the pooling of a concept's weights over the positions.
        max_length: The most tokens of a text that are read.
        token_floor: The initial threshold on the cosine similarity between an input position and a
            vocabulary token. The token gets a positive weight only above this threshold.
        concept_floor: The same threshold, for a concept.
        slope: The scale of the logits: logit = slope * (cosine similarity - threshold).
        context: How much of the whole text's embedding is added to a position's hidden state, before that
            is compared with the concepts.
        idf_power: A token's weight is multiplied by its IDF to this power.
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
        """The transformers class that loads the pretrained model, with or without its MLM head."""
        return AutoModel if self.head == "matcher" else AutoModelForMaskedLM


def unit(vectors: Tensor) -> Tensor:
    """Scale each vector along the last dimension to length 1."""
    return functional.normalize(vectors, dim=-1)


def _with_bias_column(features: Tensor) -> Tensor:
    """Append a 1 to each feature vector, so that a matrix product also adds the output layer's bias.

    The vectors are then padded with zeros to a multiple of 8, which is faster on a GPU.
    """
    return aligned(functional.pad(features, (0, 1), value=1.0))


class CasperNetwork(nn.Module):
    """The base class of CASPER's two networks, `MaskedLanguageNetwork` and `Matcher`.

    Both give a text a weight for every token, and for every concept (a keyphrase in the model's vocabulary).

    Attributes:
        tokens: The size of the transformer's vocabulary. The concepts' dimensions follow the tokens'.
        phrases: An input embedding for each concept.
        idf: Each token's IDF in the training corpus.
        scale: A multiplier for each dimension's weight, which is 0 for the special tokens.
    """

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
        """Stop or allow the training of the transformer's token embeddings."""
        self.backbone.get_input_embeddings().requires_grad_(not frozen)

    def _input_embeddings(self, ids: Tensor) -> Tensor:
        """Look up each id's input embedding.

        An id beyond the transformer's vocabulary stands for a whole keyphrase, embedded in `self.phrases`.
        """
        embeddings = self.backbone.get_input_embeddings()(ids.clamp(max=self.tokens - 1))
        if not self.architecture.phrase_inputs:
            return embeddings
        is_phrase = ids >= self.tokens
        return torch.where(is_phrase[..., None], self.phrases[(ids - self.tokens).clamp(min=0)], embeddings)

    def features(self, ids: Tensor, mask: Tensor) -> Pair:
        """Return the inputs of the output layer, which are two tensors with a vector for each position.

        The first is for scoring the vocabulary's tokens, and the second for its keyphrases. Multiplying them
        by the output embeddings from `tables()` gives the logits. Padding positions get zeros.
        """
        raise NotImplementedError

    def rows(self) -> Pair:
        """Return the output embedding matrices of the vocabulary's tokens and keyphrases, without biases."""
        raise NotImplementedError

    def tables(self) -> Pair:
        """Return the output layer as two matrices: one for the vocabulary's tokens, one for its keyphrases.

        Each row is an output embedding followed by its bias.
        """
        biases = self.head["bias"][:, None].split([self.tokens, len(self.phrases)])
        tokens, concepts = (aligned(torch.cat(pair, 1)) for pair in zip(self.rows(), biases, strict=True))
        return tokens, concepts

    def join_weights(self, tokens: Tensor, concepts: Tensor) -> Tensor:
        """Concatenate each text's weights for `tokens` and for `concepts` (keyphrases) into one vector.

        Each dimension is then multiplied by its factor in `self.scale`.
        """
        return torch.cat([tokens, concepts], -1) * self.scale

    def forward(self, ids: Tensor, mask: Tensor, tables: Sequence[Tensor]) -> Tensor:
        """Return each text's vector, which has a weight for every token and keyphrase in the vocabulary.

        `tables` are the output embedding matrices from `self.tables()`. The caller passes them in, so that
        they can be built once for many batches.
        """
        parts = zip(self.features(ids, mask), tables, ("max", self.architecture.phrase_pooling), strict=True)
        return self.join_weights(*starmap(pool, parts))

    def encode_batches(
        self,
        sequences: Sequence[Sequence[int]],
        tables: Pair,
        keep: Callable[[Tensor], Kept],
        may_halve: bool = True,
    ) -> list[Kept]:
        """Encode any number of token sequences in batches, and return one result for each sequence.

        The callback `keep` turns a sequence's full vector of weights into its result, such as a sparse
        vector. `may_halve` allows half precision on a GPU.
        """

        def run(numbers: list[int]) -> Iterator[Kept]:
            ids, mask = (
                tensor.to(self.scale.device) for tensor in padded([sequences[at] for at in numbers], 0)
            )
            with half_precision(ids.device, may_halve):
                return map(keep, self(ids, mask, tables).cpu())

        return in_batches(self, [max(len(ids), _MIN_LENGTH) for ids in sequences], run)


class MaskedLanguageNetwork(CasperNetwork):
    """The CASPER paper's network: a masked-language head whose output is tied to the input embeddings."""

    def __init__(self, backbone: Any, concepts: int, architecture: CasperArchitecture) -> None:
        super().__init__(backbone, concepts, architecture)
        decoder = backbone.get_output_embeddings()
        if decoder.bias is not None:
            self.head["bias"].data[: self.tokens] = decoder.bias.data
        # Replace the final projection onto the vocabulary with an identity. The model's `.logits` are then
        # the hidden features that would have gone into that projection.
        backbone.set_submodule(
            next(name for name, part in backbone.named_modules() if part is decoder), nn.Identity()
        )

    def features(self, ids: Tensor, mask: Tensor) -> Pair:
        features = self.backbone(inputs_embeds=self._input_embeddings(ids), attention_mask=mask).logits
        features = _with_bias_column(features) * mask[..., None]
        return features, features

    def rows(self) -> Pair:
        return self.backbone.get_input_embeddings().weight, self.phrases


class Matcher(CasperNetwork):
    """A CASPER sparse retriever built on a sentence encoder, so that it works well even before training.

    This variant is not in the CASPER paper. At each input position, the network scores every token and
    keyphrase in the vocabulary by cosine similarity:

    - A token's embedding is compared with a linear projection of the position's hidden state.
    - A keyphrase's sentence embedding is compared with that hidden state plus the text's mean hidden state.
    """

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
        """Return the transformer's last hidden state at each position."""
        return self.backbone(inputs_embeds=self._input_embeddings(ids), attention_mask=mask).last_hidden_state

    def features(self, ids: Tensor, mask: Tensor) -> Pair:
        states, positions = self.states(ids, mask), torch.arange(ids.shape[1], device=ids.device)
        shape = self.architecture
        # `slope` multiplies each position's logits. It is zeroed at [CLS], [SEP] and the padding, so that
        # these positions add nothing to the text's vector.
        slope = shape.slope * ((positions > 0) & (positions < mask.sum(1, keepdim=True) - 1))[..., None]
        # Weight each position by the norm of its hidden state, relative to the average norm. In a sentence
        # encoder, informative words have larger norms than words such as "the".
        salience = states.norm(dim=-1, keepdim=True) / self.typical_length
        tokens = slope * salience * _with_bias_column(unit(states @ self.head["projection"]))
        context = shape.context * unit(masked_mean(states, mask))[:, None]
        concepts = slope * _with_bias_column(
            unit(unit(states) + context - (shape.context + 0.5) / 2 * self.centre)
        )
        return tokens, concepts

    def rows(self) -> Pair:
        words = self.backbone.get_input_embeddings().weight
        return unit(words - words.mean(0)), self.head["meanings"]

    def join_weights(self, tokens: Tensor, concepts: Tensor) -> Tensor:
        """Normalise each text's weights for `tokens` and for `concepts` (keyphrases), and concatenate them.

        Normalising keeps long texts from being favoured. The token vector is divided by the square root of
        its L2 norm, and the keyphrase vector by its L2 norm.
        """
        tokens = tokens * self.scale[: self.tokens]
        tokens = tokens / tokens.norm(dim=-1, keepdim=True).clamp(min=1e-6).sqrt()
        return torch.cat([tokens, unit(concepts) * self.scale[self.tokens :]], -1)


def build_network(backbone: Any, concepts: int, architecture: CasperArchitecture) -> CasperNetwork:
    """Wrap a loaded transformer in a `Matcher` or a `MaskedLanguageNetwork`, as `architecture.head` says."""
    return (Matcher if architecture.head == "matcher" else MaskedLanguageNetwork)(
        backbone, concepts, architecture
    )
