"""The predictor: a text's weights for tokens and concepts, and the keyphrases that follow from them."""

import hashlib
import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save_model
from torch import Tensor
from transformers import AutoConfig, AutoTokenizer
from transformers.initialization import no_init_weights

from silversmith.models.batching import by_length, padded
from silversmith.models.bundle import load_spacy, read_card, write_card
from silversmith.models.phrases import PhraseFinder, noun_phrases, phrase_key
from silversmith.models.requests import check_top_k, in_chunks
from silversmith.models.retrieval.network import CasperArchitecture, CasperNetwork, network_for
from silversmith.models.retrieval.quantised import Quantised
from silversmith.models.retrieval.tokenizer import PhraseTokenizer
from silversmith.models.retrieval.vectors import Scoring, Vector, stacked
from silversmith.models.runtime import load_weights, pick_device, pretrained
from silversmith.models.spans import Span

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Weights:
    """Each is largest first."""

    tokens: dict[str, float]
    concepts: dict[str, float]


@dataclass(frozen=True)
class Phrase:
    text: str
    score: float
    spans: list[Span]


@dataclass(frozen=True)
class Phrases:
    keyphrases: list[Phrase]
    absent: list[Phrase]


def _sparse(weights: Tensor) -> Vector:
    dense = weights.float().cpu().numpy()
    return Vector(dimensions := np.flatnonzero(dense).astype(np.int32), dense[dimensions])


class CasperEncoder:
    def __init__(
        self,
        network: CasperNetwork,
        reader: PhraseTokenizer,
        concepts: list[str],
        scoring: Scoring,
        folder: Path | None = None,
    ) -> None:
        self.network, self.reader, self.scoring, self._folder = network, reader, scoring, folder
        self.tokens, self.concepts = network.tokens, concepts
        names = {number: token for token, number in reader.tokenizer.get_vocab().items()}
        self.names = [names.get(number, "") for number in range(self.tokens)] + concepts

    def encode(self, text: str) -> Weights:
        return self.encode_many([text])[0]

    def encode_many(self, texts: Iterable[str]) -> list[Weights]:
        return [self._named(vector) for chunk in in_chunks(texts) for vector in self.vectors(chunk)]

    def keyphrases(self, text: str, top_k: int = 10, gamma: float = 0.75) -> Phrases:
        """The text's best noun phrases, and its strongest concepts that it does not name."""
        check_top_k(top_k)
        (text,) = next(in_chunks([text]))
        (vector,), places = self.vectors([text]), dict[str, list[Span]]()
        for span in noun_phrases(self._nlp, [text])[0]:
            places.setdefault(phrase_key(text[slice(*span)]), []).append(span)
        weights, idf, present = dict(zip(*vector, strict=True)), self.network.idf.cpu().numpy(), []
        for spans in places.values():
            name = " ".join(text[slice(*spans[0])].split())
            terms = self.reader.tokenizer(f" {name}", add_special_tokens=False)["input_ids"]
            early = 1 + 1 / math.log2(2 + text.count(" ", 0, spans[0][0]))
            total = sum(idf[term] * weights.get(term, 0) for term in terms)
            present.append(Phrase(name, float(early * total / max(len(terms), 1) ** gamma), spans))
        concepts = self._named(vector).concepts
        named = {key for key, _ in PhraseFinder(set(map(phrase_key, concepts))).find(text)}
        absent = [
            Phrase(name, weight, []) for name, weight in concepts.items() if phrase_key(name) not in named
        ]
        return Phrases(sorted(present, key=lambda phrase: -phrase.score)[:top_k], absent[:top_k])

    @cached_property
    def _nlp(self) -> Any:
        assert self._folder is not None
        return load_spacy(self._folder)

    @cached_property
    def _quantised(self) -> Quantised:
        return Quantised(self.network)

    def _named(self, vector: Vector) -> Weights:
        weights = Weights({}, {})
        for at in np.argsort(-vector.weights, kind="stable"):
            kind = weights.tokens if vector.dimensions[at] < self.tokens else weights.concepts
            kind[self.names[vector.dimensions[at]]] = float(vector.weights[at])
        return weights

    @torch.no_grad()
    def vectors(self, texts: Sequence[str], precision: str = "float32") -> list[Vector]:
        sequences, device = [self.reader.ids(text) for text in texts], self.network.scale.device
        if precision == "int8" and device.type == "cpu":
            return [_sparse(self._quantised(ids)) for ids in sequences]
        vectors, tables = dict[int, Vector](), self.network.tables()
        for numbers in by_length([len(ids) for ids in sequences], device):
            ids, mask = (tensor.to(device) for tensor in padded([sequences[number] for number in numbers], 0))
            vectors.update(zip(numbers, map(_sparse, self.network(ids, mask, tables).cpu()), strict=True))
        return [vectors[number] for number in range(len(texts))]

    def as_query(self, vector: Vector, beta: float) -> Vector:
        weights = np.where(vector.dimensions < self.tokens, 1, np.float32(beta)) * vector.weights
        return Vector(vector.dimensions[weights > 0], weights[weights > 0].astype(np.float32))

    def scores(self, queries: Sequence[str], documents: Sequence[str], beta: float) -> np.ndarray:
        asked = stacked([self.as_query(vector, beta) for vector in self.vectors(queries)], len(self.names))
        return (asked @ stacked(self.vectors(documents), len(self.names)).T).toarray()


def save_encoder(encoder: CasperEncoder, folder: Path) -> None:
    """spaCy's pipeline, which `keyphrases` needs, is the caller's to put in `folder/spacy`."""
    network, weights = encoder.network, folder / "network.safetensors"
    network.backbone.config.save_pretrained(folder)
    encoder.reader.tokenizer.save_pretrained(folder)
    weights.unlink(missing_ok=True)  # The network may still be mapped from it.
    save_model(network, str(weights))
    write_card(
        folder,
        "retrieval",
        FORMAT_VERSION,
        weights=hashlib.sha256(weights.read_bytes() + repr(network.architecture).encode()).hexdigest()[:24],
        architecture=asdict(network.architecture),
        scoring=asdict(encoder.scoring),
        tokens=network.tokens,
        concepts=encoder.concepts,
    )


def load_encoder(folder: Path, device: str = "auto") -> CasperEncoder:
    card = read_card(folder, "retrieval", FORMAT_VERSION)
    architecture, concepts = CasperArchitecture(**card["architecture"]), card["concepts"]
    with no_init_weights():
        backbone = architecture.backbone.from_config(pretrained(AutoConfig, str(folder)))
    network = network_for(backbone, len(concepts), architecture)
    load_weights(network, folder / "network.safetensors")
    phrases = concepts if architecture.phrase_inputs else ()
    reader = PhraseTokenizer(
        pretrained(AutoTokenizer, str(folder)), network.tokens, phrases, architecture.max_length
    )
    return CasperEncoder(
        network.to(pick_device(device)).eval(), reader, concepts, Scoring(**card["scoring"]), folder
    )
