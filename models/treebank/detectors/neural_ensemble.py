"""The neural parser or tagger: an ensemble of BiLSTMs, trained on a treebank's words and encoder states."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from safetensors.torch import save_model
from torch import Tensor

from silversmith.models.nn.pretrained import load_weights
from silversmith.models.nn.threads import on_free_cores
from silversmith.models.treebank.columns import ENTITIES, ROLES, TREE
from silversmith.models.treebank.detectors.bilstm import BiLSTM, Dimensions, EncodedSentences, fit_network
from silversmith.models.treebank.features.lexicon import attribute
from silversmith.models.treebank.features.tokens import hashed, shape_of, to_buckets

MAX_NETWORKS = 3

_BUCKETS = 4096
_EPOCHS = 10
# The number of networks in an ensemble is this constant divided by the number of training words, kept between
# 1 and MAX_NETWORKS. Entity taggers get a larger constant, because they vary most from seed to seed.
_ENSEMBLE_WORDS, _ENTITY_ENSEMBLE_WORDS = 120_000, 500_000
# A POS, morphology or entity tagger gets enough epochs to train on about this many words in all. It converges
# sooner than a parser, which gets a fixed number of epochs.
_TAGGER_TRAINING_WORDS = 800_000
_TREE_ATTRIBUTES = "upos first_tag last_tag feats suffix ending shape".split()


def _feature_codes(words: pd.DataFrame, column: str) -> np.ndarray:
    """Return each word's hashed features, which the BiLSTM gets as input along with the encoder's vector.

    The features depend on `column`, the kind of annotation to predict:
    - Dependency trees: the word's tags, morphology and spelling.
    - Semantic roles: the word's POS tag, dependency relation and distance from the predicate.
    - Anything else: only the word's shape and suffix.
    """
    if column == TREE:
        features = [hashed(attribute(words, name))[:-1] for name in _TREE_ATTRIBUTES]
    elif column == ROLES:
        distance = (words["token_id"] - words["predicate"]).clip(-3, 3) + 3
        features = [distance.to_numpy(), hashed(words["upos"])[:-1], hashed(words["relation"])[:-1]]
    else:
        features = [hashed(words["form"], shape_of)[:-1], hashed(attribute(words, "suffix"))[:-1]]
    return to_buckets(features, _BUCKETS)


def _encoded_sentences(
    words: pd.DataFrame, states: np.ndarray, labels: np.ndarray, column: str
) -> EncodedSentences:
    links = words["head" if column == TREE else "predicate"].to_numpy(np.int64)
    return EncodedSentences(
        np.flatnonzero(words["token_id"] == 1), states, _feature_codes(words, column), links, labels
    )


@dataclass(frozen=True)
class Parse:
    """The neural parser's predictions, as arrays with a row for each word.

    `annotated` is the probability of the head that the treebank gives the word. `rival_head` is the id of the
    likeliest other head, and `rival` is that head's probability. `labels` is the distribution over dependency
    labels given the treebank's head, and `rival_labels` is the same given the other head.
    """

    annotated: np.ndarray
    rival: np.ndarray
    rival_head: np.ndarray
    labels: np.ndarray
    rival_labels: np.ndarray


@dataclass(frozen=True)
class NeuralEnsemble:
    """An ensemble of BiLSTMs whose probabilities are averaged.

    It is a dependency parser if `column` is "tree", and otherwise a tagger, as for "upos" or "ner".
    """

    column: str
    networks: Sequence[BiLSTM]

    @classmethod
    def fit(
        cls,
        column: str,
        words: pd.DataFrame,
        states: np.ndarray,
        labels: np.ndarray,
        label_count: int,
        *,
        epochs: int | None,
        seed: int,
        device: str,
        progress: Callable[[float], None],
    ) -> "NeuralEnsemble":
        """Train the ensemble. `labels` has each word's class index, from 0 to `label_count` - 1.

        A large corpus gets one network. A small one gets up to `MAX_NETWORKS`, because there each network
        trains quickly, and its predictions vary much with the seed.
        """
        dimensions = Dimensions(states.shape[1], _BUCKETS, label_count, parses=column == TREE)
        data, networks = _encoded_sentences(words, states, labels, column), list[BiLSTM]()
        budget = _ENTITY_ENSEMBLE_WORDS if column == ENTITIES else _ENSEMBLE_WORDS
        network_count = int(np.clip(budget // len(words), 1, MAX_NETWORKS))
        if not epochs:
            epochs = (
                _EPOCHS
                if column in (TREE, ROLES)
                else int(np.clip(_TAGGER_TRAINING_WORDS // len(words), 4, _EPOCHS))
            )

        def report(share: float) -> None:
            progress((len(networks) + share) / network_count)

        for number in range(network_count):
            network_seed = seed * MAX_NETWORKS + number
            networks.append(fit_network(data, dimensions, epochs, network_seed, torch.device(device), report))
        return cls(column, networks)

    def _encode(
        self, words: pd.DataFrame, states: np.ndarray
    ) -> Iterator[tuple[np.ndarray, Tensor, Tensor, list]]:
        """Run every network's BiLSTM over the sentences, one batch at a time.

        For each batch, yield the words' row indices, the ids of their heads or predicates, the padding mask,
        and a list of (network, BiLSTM output) pairs.
        """
        data = _encoded_sentences(words, states, np.zeros(len(words), int), self.column)
        for rows in data.by_length():
            inputs, codes, links, _, mask = data.tensors(rows, self.networks[0].centre.device)
            encodings = [(network, network.encode(inputs, codes, mask)) for network in self.networks]
            yield rows, links, mask, encodings

    @staticmethod
    def _mean_label_probabilities(encodings: list, links: Tensor) -> np.ndarray:
        probabilities = [network.label_logits(hidden, links).softmax(-1) for network, hidden in encodings]
        return torch.stack(probabilities).mean(0).cpu().numpy()

    @torch.no_grad()
    @on_free_cores()
    def label_probabilities(self, words: pd.DataFrame, states: np.ndarray) -> np.ndarray:
        """Return each word's distribution over labels, averaged over the networks."""
        probabilities = np.zeros((len(words), self.networks[0].dimensions.labels), np.float32)
        for rows, links, _, encodings in self._encode(words, states):
            probabilities[rows] = self._mean_label_probabilities(encodings, links)
        return probabilities

    @torch.no_grad()
    @on_free_cores()
    def parse(self, words: pd.DataFrame, states: np.ndarray) -> Parse:
        """Predict each word's head and label, averaged over the networks."""
        count, labels = len(words), self.networks[0].dimensions.labels
        of_heads, label_features = np.zeros((2, count)), np.zeros((2, count, labels), np.float32)
        parse = Parse(of_heads[0], of_heads[1], np.zeros(count, int), label_features[0], label_features[1])
        for rows, links, mask, encodings in self._encode(words, states):
            heads = torch.stack(
                [network.head_logits(hidden, mask).softmax(-1) for network, hidden in encodings]
            ).mean(0)
            rival, rival_head = heads.scatter(2, links[..., None], -1).max(-1)
            parse.annotated[rows] = heads.take_along_dim(links[..., None], 2)[..., 0].cpu().numpy()
            parse.rival[rows], parse.rival_head[rows] = rival.cpu().numpy(), rival_head.cpu().numpy()
            parse.labels[rows] = self._mean_label_probabilities(encodings, links)
            parse.rival_labels[rows] = self._mean_label_probabilities(encodings, rival_head)
        return parse

    def save(self, folder: Path) -> dict[str, Any]:
        """Write the networks' weights, and return their count and dimensions, which `load` needs again."""
        for number, network in enumerate(self.networks):
            save_model(network, str(folder / f"network-{number}.safetensors"))
        return {"count": len(self.networks), "dimensions": asdict(self.networks[0].dimensions)}

    @classmethod
    def load(
        cls, folder: Path, column: str, device: torch.device, count: int, dimensions: dict
    ) -> "NeuralEnsemble":
        networks = [BiLSTM(Dimensions(**dimensions)) for _ in range(count)]
        for number, network in enumerate(networks):
            load_weights(network, folder / f"network-{number}.safetensors")
        return cls(column, [network.to(device).eval() for network in networks])
