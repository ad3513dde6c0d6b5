"""The network of FactCC and FactCCX (Kryściński et al. 2020).

FactCC is a transformer that classifies a source and a claim as consistent or not. FactCCX adds span heads,
called pointers here, that locate the evidence in the source and the error in the claim.

Outside the paper's method, a tagger (`tagger.py`) takes the place of the span heads. It also gives its own
verdict, and predicts whether a false claim is contradicted by the source or merely unsupported.
"""

from collections.abc import Mapping, Sequence
from contextvars import ContextVar, copy_context
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from silversmith.models.factcheck.network.attention import ShortAttention, packed, shorten_attention, unpacked
from silversmith.models.factcheck.network.classifier import entailment_index
from silversmith.models.factcheck.network.segments import CLAIM, SOURCE
from silversmith.models.factcheck.network.tagger import FLAG_BITS, Tagger, flag_vectors


class Scores(NamedTuple):
    """The network's outputs for a batch. One is None if the network lacks its head.

    Attributes:
        odds: The log-odds that each claim is consistent: the tagger's, or else the classifier's.
        entailment: The classifier's log-odds that each claim is consistent.
        pointers: The start and end logits of the evidence span and of the error span, as batch × 4 × length.
        contradiction: The log-odds that a false claim is contradicted by the source, and not just
            unsupported.
        blame: Each token's log-odds of being wrong, as batch × length.
    """

    odds: Tensor
    entailment: Tensor
    pointers: Tensor | None = None
    contradiction: Tensor | None = None
    blame: Tensor | None = None


NO_TARGET = -100
_MATCH_CODES = 6
# The tagger reads the last hidden states, and those at this share of the depth, which say more about each
# word.
_INNER_DEPTH = 0.75
_TARGETS = ("consistent", "pointers", "contradicted", "gain", "offset")
# Passes word-overlap embeddings to a forward hook, which adds them to one transformer layer's input. The
# embeddings mark the words that occur in both the claim and the source. This is a context variable and not an
# attribute, because two threads may share one network.
_ADDED: ContextVar[Tensor | None] = ContextVar("added", default=None)
# Forward hooks put the encoder's hidden states here. The usual `output_hidden_states=True` returns
# nothing after a model has been unpickled, and the GPU training processes get their model that way.
_STATES: ContextVar[list[Tensor] | None] = ContextVar("states", default=None)


@dataclass(frozen=True)
class Additions:
    """The parts that are added to the pretrained classifier. With the defaults, the network is plain FactCC.

    Attributes:
        pointer_weight: The weight of the span loss. With 0, the network does not locate errors.
        match_features: Whether each token is told how its word occurs in the other text of the pair.
        flag_layer: The transformer layer at whose input the match features are added. The layers below it
            then need no gradient. With None, the features are added to the token embeddings.
        error_types: Whether the network has a head that tells contradicted from unsupported.
        tagger: Whether a tagger reads the hidden states and the match features, in place of all those heads.
            Training with `--reader responses` adds a tagger. `flag_layer` and `error_types` describe the
            networks that release 0.2.0 stored.
    """

    pointer_weight: float = 0.0
    match_features: bool = False
    flag_layer: int | None = None
    error_types: bool = False
    tagger: bool = False


def collate(rows: Sequence[Mapping[str, Any]], width: int | None = None) -> dict[str, Tensor]:
    """Pad tokenized examples to the same length, and stack them into a batch of tensors.

    The length is `width` if given, and otherwise that of the longest example. Training targets are included
    if the `rows` have them.
    """
    width = width or max(len(row["input_ids"]) for row in rows)

    def padded(values: Any) -> Tensor:
        return torch.tensor([[*value, *[0] * (width - len(value))] for value in values])

    batch = {name: padded(row[name] for row in rows) for name in ("input_ids", "sides", "matches")}
    batch["attention_mask"] = padded([1] * len(row["input_ids"]) for row in rows)
    batch |= {name: torch.tensor([row[name] for row in rows]) for name in _TARGETS if name in rows[0]}
    if "pointers" in batch:
        # Only some rows have a gold evidence span or error span. These weights make the span loss an average
        # over just those rows. Unlike a masked mean, this stays right if the batch is later split among
        # processes.
        is_known = batch["pointers"] != NO_TARGET
        batch["pointer_weights"] = is_known * len(rows) / is_known.sum(0).clamp(min=1)
    return batch


def layers_of(classifier: Any) -> nn.ModuleList:
    """Return the list of a classifier's transformer layers."""
    return next(module for module in classifier.base_model.modules() if isinstance(module, nn.ModuleList))


def _add_flags(layer: nn.Module, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    return arguments if (added := _ADDED.get()) is None else (arguments[0] + added, *arguments[1:])


def _keep_inner_states(layer: nn.Module, arguments: tuple[Any, ...]) -> None:
    if (kept := _STATES.get()) is not None:
        kept.append(arguments[0])


def _keep_states(encoder: nn.Module, arguments: Any, output: Any) -> None:
    if (kept := _STATES.get()) is not None:
        kept.append(output[0])


def _token_loss(blame: Tensor, batch: Mapping[str, Tensor]) -> Tensor:
    """Return the cross-entropy of which tokens are wrong, summed over a claim and averaged over the batch.

    A false claim with no known error span is left out.
    """
    first, last = batch["pointers"][:, 2:3], batch["pointers"][:, 3:]
    places = torch.arange(blame.shape[1], device=blame.device)
    is_wrong = (first <= places) & (places <= last)
    is_known = (batch["sides"] == CLAIM) & (batch["consistent"][:, None] | (first != NO_TARGET))
    total = functional.binary_cross_entropy_with_logits(
        blame, is_wrong.float(), is_known.float(), reduction="sum"
    )
    return total / len(blame)


class FactCCX(nn.Module):
    """A pretrained sequence classifier, with optional heads that locate the evidence and the error."""

    def __init__(self, classifier: Any, additions: Additions) -> None:
        super().__init__()
        shorten_attention(classifier)
        classifier.base_model.register_forward_hook(_keep_states)
        self.classifier, self.additions, self.label_smoothing = classifier, additions, 0.0
        hidden = classifier.config.hidden_size
        self.matches: nn.Embedding | nn.Linear | None = None
        self.tagger = Tagger(2 * hidden, additions.match_features) if additions.tagger else None
        if self.tagger:
            layers = layers_of(classifier)
            layers[int(_INNER_DEPTH * len(layers))].register_forward_pre_hook(_keep_inner_states)
        elif additions.match_features:
            if additions.flag_layer is None:
                self.matches = nn.Embedding(_MATCH_CODES, classifier.get_input_embeddings().embedding_dim)
            else:
                self.matches = nn.Linear(FLAG_BITS, hidden, bias=False)
                layers_of(classifier)[additions.flag_layer].register_forward_pre_hook(_add_flags)
            # The word-overlap embeddings are initialised to zero, so that training begins from exactly
            # the pretrained model's output.
            nn.init.zeros_(self.matches.weight)
        # The four outputs are the start and end of the evidence, and the start and end of the error.
        self.pointers = nn.Linear(hidden, 4) if additions.pointer_weight and not self.tagger else None
        self.contradiction = nn.Linear(2 * hidden, 1) if additions.error_types else None

    @property
    def device(self) -> torch.device:
        return self.classifier.device

    @property
    def is_frozen(self) -> bool:
        """Return whether training leaves the whole pretrained classifier as it is."""
        return not any(weight.requires_grad for weight in self.classifier.parameters())

    def heads(self) -> list[nn.Module]:
        """Return the new modules that were added to the pretrained classifier.

        Training gives them their own learning rate.
        """
        return [head for head in (self.matches, self.pointers, self.contradiction, self.tagger) if head]

    def _inputs(self, batch: Mapping[str, Tensor]) -> tuple[dict[str, Tensor], Tensor | None]:
        """Return the classifier's keyword arguments for a batch, and the word-overlap embeddings or None.

        Word-overlap embeddings mark the words that occur in both the claim and the source. If
        `additions.flag_layer` is set, the embeddings are returned separately, to be added at that transformer
        layer. Otherwise they are summed with the token embeddings here, and the second result is None.
        """
        mask, codes, flags = batch["attention_mask"], batch["matches"], None
        embeddings = self.classifier.get_input_embeddings()(batch["input_ids"])
        if isinstance(self.matches, nn.Embedding):
            embeddings = embeddings + self.matches(codes)
        elif self.matches:
            flags = self.matches(flag_vectors(codes))
        inputs = {"inputs_embeds": embeddings, "attention_mask": mask}
        if getattr(self.classifier.config, "type_vocab_size", 0) > 1:
            inputs["token_type_ids"] = ((batch["sides"] == CLAIM).cumsum(1) > 0) * mask
        return inputs, flags

    def _encode(self, batch: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
        """Run the classifier on a batch, and return its logits and the hidden states that the heads read."""
        inputs, flags = self._inputs(batch)
        # The forward hooks read the context variables `_ADDED` and `_STATES`. Setting those in a copy of the
        # context means that they need no resetting afterwards.
        context, states = copy_context(), list[Tensor]()
        context.run(_ADDED.set, flags)
        context.run(_STATES.set, states)
        return context.run(self.classifier, **inputs).logits.float(), torch.cat(states, 2)

    def _encode_packed(self, batches: Sequence[Mapping[str, Tensor]]) -> list[tuple[Tensor, Tensor]]:
        """Run DeBERTa once on several batches, and return each batch's logits and hidden states.

        The batches are concatenated into one long sequence, so they may be padded to different lengths.
        """
        model, (inputs, flags) = self.classifier.base_model, zip(*map(self._inputs, batches), strict=True)
        masks = [arguments.pop("attention_mask") for arguments in inputs]
        embedded = [
            model.embeddings(**arguments, mask=mask) for arguments, mask in zip(inputs, masks, strict=True)
        ]
        positions = {
            "relative_pos": list(map(model.encoder.get_rel_pos, embedded)),
            "rel_embeddings": model.encoder.get_rel_embedding(),
        }
        context, states, inner = copy_context(), packed(embedded), list[Tensor]()
        context.run(_ADDED.set, None if flags[0] is None else packed(flags))
        context.run(_STATES.set, inner)
        for layer in model.encoder.layer:
            states, _ = context.run(layer, states, masks, **positions)
        logits = (
            self.classifier.classifier(self.classifier.pooler(last)) for last in unpacked(states, masks)
        )
        return list(zip(logits, unpacked(torch.cat([*inner, states], 2), masks), strict=True))

    def score_each(self, batches: Sequence[Mapping[str, Tensor]]) -> list[Scores]:
        """Return the network's outputs for each of several batches.

        With DeBERTa, the batches go through the encoder together, which is faster and gives the same results.
        """
        model = self.classifier.base_model
        is_short = any(isinstance(module, ShortAttention) for module in model.modules())
        can_pack = len(batches) > 1 and is_short and model.encoder.conv is None
        encoded = self._encode_packed(batches) if can_pack else map(self._encode, batches)
        return [self._scores(batch, *output) for batch, output in zip(batches, encoded, strict=True)]

    def score(self, batch: Mapping[str, Tensor]) -> Scores:
        """Run the network on a batch, and return its outputs."""
        return self._scores(batch, *self._encode(batch))

    def _scores(self, batch: Mapping[str, Tensor], logits: Tensor, states: Tensor) -> Scores:
        sides, pointers, contradiction = batch["sides"], None, None
        entails = torch.arange(logits.shape[1], device=logits.device) == entailment_index(
            self.classifier.config
        )
        odds = logits[:, entails].squeeze(1) - logits[:, ~entails].logsumexp(1)
        if self.tagger:
            own, contradiction, blame = self.tagger(states, batch["matches"], sides == CLAIM)
            return Scores(own, odds, None, contradiction, blame if self.additions.pointer_weight else None)
        if self.pointers:
            allowed = torch.stack([sides == SOURCE, sides == SOURCE, sides == CLAIM, sides == CLAIM], dim=1)
            pointers = self.pointers(states).float().transpose(1, 2).masked_fill(~allowed, -1e4)
        if self.contradiction:
            peaks = states.masked_fill((sides != CLAIM)[..., None], -10).amax(1)
            contradiction = self.contradiction(torch.cat([states[:, 0], peaks], 1)).float().squeeze(1)
        return Scores(odds, odds, pointers, contradiction)

    def forward(self, batch: Mapping[str, Tensor]) -> Tensor:
        """Return the training loss: the sum of the losses for the label, the spans and the error type.

        The label's logit is `gain * log_odds + offset`, where `gain` and `offset` come with the batch. For
        synthetic claims, gain is 1 and offset is 0. In fine-tuning, the logit reproduces the checker's final
        score, and `offset` is the contribution of lexical features, such as the count of names missing from
        the source. The network thus learns only what the lexical features miss.
        """
        odds, entailment, pointers, contradiction, blame = self.score(batch)
        wanted = batch["consistent"].float() * (1 - self.label_smoothing) + self.label_smoothing / 2
        loss = functional.binary_cross_entropy_with_logits(batch["gain"] * odds + batch["offset"], wanted)
        if self.tagger and not self.is_frozen:
            loss = loss + functional.binary_cross_entropy_with_logits(entailment, wanted)
        if blame is not None:
            loss = loss + self.additions.pointer_weight * _token_loss(blame, batch)
        if pointers is not None:
            each = functional.cross_entropy(pointers.transpose(1, 2), batch["pointers"], reduction="none")
            loss = loss + self.additions.pointer_weight * (each * batch["pointer_weights"]).mean()
        if contradiction is not None:
            known = batch["contradicted"] != NO_TARGET
            each = functional.binary_cross_entropy_with_logits(
                contradiction, (batch["contradicted"] == 1).float(), known.float(), reduction="sum"
            )
            loss = loss + each / len(known) / 2
        return loss
