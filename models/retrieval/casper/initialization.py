"""Make a pretrained encoder into a network that is ready to train."""

import re
from collections.abc import Sequence

import numpy as np
import torch

from silversmith.errors import SilversmithError
from silversmith.models.nn.batching import BATCH_PIECES, by_length, masked_mean, padded
from silversmith.models.nn.inference import embed
from silversmith.models.nn.pretrained import POOLER, MissingHead, Pretrained
from silversmith.models.retrieval.casper.network import (
    CasperArchitecture,
    CasperNetwork,
    Matcher,
    network_for,
    unit,
)
from silversmith.models.retrieval.casper.tokenizer import PhraseTokenizer
from silversmith.models.retrieval.search import bm25

_RIDGE_TEXTS, _RIDGE = 128, 0.01
_CALIBRATION_PAIRS = 32
# What a query and its positive score at the start, by tokens and by concepts. Their ratio suits a beta of
# 0.25.
_START_SCORES = (12.0, 26.0)


def _regress(network: Matcher, texts: Sequence[Sequence[int]]) -> None:
    """Fit the projection by ridge regression from each hidden state to its own token's row."""
    inputs, targets, means = [], [], []
    for numbers in by_length([len(ids) for ids in texts], BATCH_PIECES["cpu"]):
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


def _calibrate(network: Matcher, pairs: Sequence[Sequence[Sequence[int]]]) -> None:
    queries, positives = (network(*padded(side, 0), network.tables()) for side in zip(*pairs, strict=True))
    parts = (queries * positives).mean(0).split([network.tokens, len(network.phrases)])
    gains = [wanted / max(float(part.sum()), 1e-3) for wanted, part in zip(_START_SCORES, parts, strict=True)]
    # The tokens' scale passes through a square root, and then meets itself in a score.
    network.scale[: network.tokens] *= gains[0]
    network.scale[network.tokens :] *= gains[1] ** 0.5


@torch.no_grad()
def start_network(
    start: Pretrained,
    architecture: CasperArchitecture,
    concepts: Sequence[str],
    reader: PhraseTokenizer,
    pairs: Sequence[tuple[str, str]],
) -> CasperNetwork:
    """`pairs` are queries with their positives, which stand for the corpus."""
    try:
        backbone = start.network(architecture.backbone, unused=POOLER)
    except MissingHead as error:
        raise SilversmithError(
            f"{start.name} has no masked-language head. Choose another --encoder, or --head matcher."
        ) from error
    network, tokenizer = network_for(backbone, len(concepts), architecture).eval(), reader.tokenizer
    pieces = tokenizer([f" {concept}" for concept in concepts], truncation=True, max_length=16)["input_ids"]
    for number, ids in enumerate(pieces):
        network.phrases[number] = backbone.get_input_embeddings().weight[ids[1:-1] or ids].mean(0)
        if architecture.head == "mlm":
            network.head["bias"][network.tokens + number] = network.head["bias"][ids[1:-1] or ids].mean()
    texts = [reader.ids(positive) for _, positive in pairs]
    counts = np.bincount(np.concatenate([np.unique(ids) for ids in texts]), minlength=network.tokens)
    network.idf.copy_(torch.from_numpy(bm25.idf(counts[: network.tokens], len(texts))))
    network.scale[len(tokenizer) : network.tokens] = 0
    network.scale[
        [at for token, at in tokenizer.get_vocab().items() if re.fullmatch(r"\[unused\d+\]", token)]
    ] = 0
    network.scale[tokenizer.all_special_ids] = 0
    if isinstance(network, Matcher):
        _regress(network, texts[:_RIDGE_TEXTS])
        meanings = torch.from_numpy(embed(backbone, pieces))
        network.head["meanings"].copy_(unit(meanings - meanings.mean(0)))
        network.scale[: network.tokens] *= network.idf**architecture.idf_power
        _calibrate(network, [[reader.ids(text) for text in pair] for pair in pairs[:_CALIBRATION_PAIRS]])
    return network
