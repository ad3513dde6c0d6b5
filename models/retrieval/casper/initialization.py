"""Initialise a CASPER network from a pretrained transformer."""

import re
from collections.abc import Sequence

import numpy as np
import torch

from silversmith.errors import SilversmithError
from silversmith.models.nn.batching import BATCH_TOKENS, by_length, masked_mean, padded
from silversmith.models.nn.inference import embed
from silversmith.models.nn.pretrained import POOLER, MissingHead, Pretrained
from silversmith.models.retrieval.casper.network import (
    CasperArchitecture,
    CasperNetwork,
    Matcher,
    build_network,
    unit,
)
from silversmith.models.retrieval.casper.tokenizer import PhraseTokenizer
from silversmith.models.retrieval.search import bm25

_RIDGE_TEXTS, _RIDGE = 128, 0.01
_CALIBRATION_PAIRS = 32
# A new `Matcher` network's outputs are rescaled so that training starts from these mean scores for relevant
# (query, document) pairs. The first is the dot product over the token dimensions, and the second over the
# keyphrase dimensions. The ratio suits a search that weights the keyphrase score by beta = 0.25.
_INITIAL_SCORES = (12.0, 26.0)


def _fit_projection(network: Matcher, texts: Sequence[Sequence[int]]) -> None:
    """Fit the linear map from a token's final hidden state back to the token's input embedding.

    The fit is a ridge regression on `texts`. This also sets `network.centre` to the mean text embedding, and
    `network.typical_length` to the mean norm of the hidden states.
    """
    inputs, targets, means = [], [], []
    for numbers in by_length([len(ids) for ids in texts], BATCH_TOKENS["cpu"]):
        ids, mask = padded([texts[number] for number in numbers], 0)
        states = network.states(ids, mask)
        words = mask & (ids < network.tokens) & (network.scale[ids] > 0)
        inputs.append(states[words])
        targets.append(ids[words])
        means.append(unit(masked_mean(states, mask)))
    states, rows = torch.cat(inputs), network.rows()[0][torch.cat(targets)]
    gram = unit(states).T @ unit(states)
    penalty = _RIDGE * gram.diag().mean() * torch.eye(len(gram))
    network.head["projection"].copy_(torch.linalg.solve(gram + penalty, unit(states).T @ rows))
    network.centre.copy_(torch.cat(means).mean(0))
    network.typical_length.copy_(states.norm(dim=-1).mean())


def _calibrate_scales(network: Matcher, pairs: Sequence[Sequence[Sequence[int]]]) -> None:
    """Rescale the network's output vectors, so that training starts from scores of a suitable size.

    `pairs` holds the token ids of (query, relevant document) pairs. Afterwards their mean dot products equal
    `_INITIAL_SCORES`, which has one target for the token dimensions and one for the keyphrase dimensions.
    """
    queries, positives = (network(*padded(side, 0), network.tables()) for side in zip(*pairs, strict=True))
    parts = (queries * positives).mean(0).split([network.tokens, len(network.phrases)])
    gains = [
        wanted / max(float(part.sum()), 1e-3) for wanted, part in zip(_INITIAL_SCORES, parts, strict=True)
    ]
    # `gains` has the factors by which the token score and the concept (keyphrase) score must grow. A score is
    # a dot product of two vectors, so scaling both by s multiplies it by s², and the concept scale needs a
    # square root. The token scale does not, because token weights are later divided by the root of their
    # norm.
    network.scale[: network.tokens] *= gains[0]
    network.scale[network.tokens :] *= gains[1] ** 0.5


@torch.no_grad()
def initial_network(
    start: Pretrained,
    architecture: CasperArchitecture,
    concepts: Sequence[str],
    tokenizer: PhraseTokenizer,
    pairs: Sequence[tuple[str, str]],
) -> CasperNetwork:
    """Build an untrained CASPER network on the pretrained model `start`.

    `pairs` is a sample of (query, relevant document) texts. The tokens' IDFs are counted on those documents.
    For a `Matcher` head, the sample also sets the initial projection and output scales.
    """
    try:
        backbone = start.network(architecture.backbone, unused=POOLER)
    except MissingHead as error:
        raise SilversmithError(
            f"{start.name} has no masked-language head. Choose another --encoder, or --head matcher."
        ) from error
    network, base_tokenizer = build_network(backbone, len(concepts), architecture).eval(), tokenizer.base
    phrases = [f" {concept}" for concept in concepts]
    concept_ids = base_tokenizer(phrases, truncation=True, max_length=16)["input_ids"]
    # Initialise each concept (a vocabulary keyphrase) with the mean embedding of its tokens, leaving out
    # [CLS] and [SEP].
    for number, ids in enumerate(concept_ids):
        network.phrases[number] = backbone.get_input_embeddings().weight[ids[1:-1] or ids].mean(0)
        if architecture.head == "mlm":
            network.head["bias"][network.tokens + number] = network.head["bias"][ids[1:-1] or ids].mean()
    texts = [tokenizer.ids(positive) for _, positive in pairs]
    counts = np.bincount(np.concatenate([np.unique(ids) for ids in texts]), minlength=network.tokens)
    network.idf.copy_(torch.from_numpy(bm25.idf(counts[: network.tokens], len(texts))))
    # Some ids must always have weight 0 in a text's sparse vector: special tokens, BERT's [unused] tokens,
    # and rows of the embedding matrix that have no token.
    unused = [at for token, at in base_tokenizer.get_vocab().items() if re.fullmatch(r"\[unused\d+\]", token)]
    network.scale[[*base_tokenizer.all_special_ids, *unused, *range(len(base_tokenizer), network.tokens)]] = 0
    if isinstance(network, Matcher):
        _fit_projection(network, texts[:_RIDGE_TEXTS])
        meanings = torch.from_numpy(embed(backbone, concept_ids))
        network.head["meanings"].copy_(unit(meanings - meanings.mean(0)))
        network.scale[: network.tokens] *= network.idf**architecture.idf_power
        _calibrate_scales(
            network, [[tokenizer.ids(text) for text in pair] for pair in pairs[:_CALIBRATION_PAIRS]]
        )
    return network
