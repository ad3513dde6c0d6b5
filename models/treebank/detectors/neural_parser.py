"""Train the sentence network on a treebank's words, and ask it about other words."""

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
from silversmith.models.treebank.detectors.bilstm import Annotation, Dimensions, SentenceNetwork, fit_network
from silversmith.models.treebank.features.lexicon import attribute
from silversmith.models.treebank.features.tokens import bucketed, hashed, shape_of

MOST_NETWORKS = 3

_BUCKETS = 4096
_EPOCHS = 10
# The words that a fold's networks train on between them. Networks differ most on entities.
_ENSEMBLE_WORDS, _ENTITY_ENSEMBLE_WORDS = 120_000, 500_000
# Tags are learned sooner than trees: after about this many words.
_TAG_READINGS = 800_000
_TREE_ATTRIBUTES = "upos first_tag last_tag feats suffix ending shape".split()


def _codes(words: pd.DataFrame, column: str) -> np.ndarray:
    """What the network is told of a word, beside its state. A tagger is told nothing of the annotation."""
    if column == TREE:
        told = [hashed(attribute(words, name))[:-1] for name in _TREE_ATTRIBUTES]
    elif column == ROLES:
        distance = (words["token_id"] - words["predicate"]).clip(-3, 3) + 3
        told = [distance.to_numpy(), hashed(words["upos"])[:-1], hashed(words["relation"])[:-1]]
    else:
        told = [hashed(words["form"], shape_of)[:-1], hashed(attribute(words, "suffix"))[:-1]]
    return bucketed(told, _BUCKETS)


def _annotation(words: pd.DataFrame, states: np.ndarray, labels: np.ndarray, column: str) -> Annotation:
    links = words["head" if column == TREE else "predicate"].to_numpy(np.int64)
    return Annotation(np.flatnonzero(words["token_id"] == 1), states, _codes(words, column), links, labels)


@dataclass(frozen=True)
class Parse:
    """The chances of each word's annotated head and of its likeliest other, and of its labels under each."""

    own: np.ndarray
    rival: np.ndarray
    rival_head: np.ndarray
    labels: np.ndarray
    rival_labels: np.ndarray


@dataclass(frozen=True)
class SentenceReader:
    """The mean opinion of some networks."""

    column: str
    networks: Sequence[SentenceNetwork]

    @classmethod
    def fit(
        cls,
        column: str,
        words: pd.DataFrame,
        states: np.ndarray,
        labels: np.ndarray,
        count: int,
        *,
        epochs: int | None,
        seed: int,
        device: str,
        progress: Callable[[float], None],
    ) -> "SentenceReader":
        """`labels` has a code for each word, of `count` possible ones.

        With few words a network is quick and erratic, so several are trained.
        """
        dimensions = Dimensions(states.shape[1], _BUCKETS, count, parses=column == TREE)
        annotation, networks = _annotation(words, states, labels, column), list[SentenceNetwork]()
        budget = _ENTITY_ENSEMBLE_WORDS if column == ENTITIES else _ENSEMBLE_WORDS
        wanted = int(np.clip(budget // len(words), 1, MOST_NETWORKS))
        if not epochs:
            epochs = (
                _EPOCHS if column in (TREE, ROLES) else int(np.clip(_TAG_READINGS // len(words), 4, _EPOCHS))
            )

        def report(share: float) -> None:
            progress((len(networks) + share) / wanted)

        for number in range(wanted):
            own_seed = seed * MOST_NETWORKS + number
            networks.append(
                fit_network(annotation, dimensions, epochs, own_seed, torch.device(device), report)
            )
        return cls(column, networks)

    def _read(
        self, words: pd.DataFrame, states: np.ndarray
    ) -> Iterator[tuple[np.ndarray, Tensor, Tensor, list]]:
        annotation = _annotation(words, states, np.zeros(len(words), int), self.column)
        for rows in annotation.by_length():
            given, codes, links, _, real = annotation.tensors(rows, self.networks[0].centre.device)
            yield (
                rows,
                links,
                real,
                [(network, network.read(given, codes, real)) for network in self.networks],
            )

    @staticmethod
    def _labels(readings: list, links: Tensor) -> np.ndarray:
        chances = [network.label_logits(read, links).softmax(-1) for network, read in readings]
        return torch.stack(chances).mean(0).cpu().numpy()

    @torch.no_grad()
    @on_free_cores()
    def label_chances(self, words: pd.DataFrame, states: np.ndarray) -> np.ndarray:
        chances = np.zeros((len(words), self.networks[0].dimensions.labels), np.float32)
        for rows, links, _, readings in self._read(words, states):
            chances[rows] = self._labels(readings, links)
        return chances

    @torch.no_grad()
    @on_free_cores()
    def parse(self, words: pd.DataFrame, states: np.ndarray) -> Parse:
        count, labels = len(words), self.networks[0].dimensions.labels
        of_heads, of_labels = np.zeros((2, count)), np.zeros((2, count, labels), np.float32)
        found = Parse(of_heads[0], of_heads[1], np.zeros(count, int), of_labels[0], of_labels[1])
        for rows, links, real, readings in self._read(words, states):
            heads = torch.stack(
                [network.head_logits(read, real).softmax(-1) for network, read in readings]
            ).mean(0)
            rival, rival_head = heads.scatter(2, links[..., None], -1).max(-1)
            found.own[rows] = heads.take_along_dim(links[..., None], 2)[..., 0].cpu().numpy()
            found.rival[rows], found.rival_head[rows] = rival.cpu().numpy(), rival_head.cpu().numpy()
            found.labels[rows] = self._labels(readings, links)
            found.rival_labels[rows] = self._labels(readings, rival_head)
        return found

    def save(self, folder: Path) -> dict[str, Any]:
        """Gives what `load` needs from the card."""
        for number, network in enumerate(self.networks):
            save_model(network, str(folder / f"network-{number}.safetensors"))
        return {"count": len(self.networks), "dimensions": asdict(self.networks[0].dimensions)}

    @classmethod
    def load(
        cls, folder: Path, column: str, device: torch.device, count: int, dimensions: dict
    ) -> "SentenceReader":
        networks = [SentenceNetwork(Dimensions(**dimensions)) for _ in range(count)]
        for number, network in enumerate(networks):
            load_weights(network, folder / f"network-{number}.safetensors")
        return cls(column, [network.to(device).eval() for network in networks])
