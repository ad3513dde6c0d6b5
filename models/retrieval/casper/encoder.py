"""CASPER's encoder, which turns a text into a sparse vector of weights.

The vector has a dimension for each token, and one for each concept (a keyphrase in the model's vocabulary).
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from difflib import get_close_matches
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save_model
from torch import Tensor
from transformers import AutoTokenizer

from silversmith.errors import SilversmithError
from silversmith.models.bundle import write_card
from silversmith.models.input_checks import in_chunks
from silversmith.models.nn.inference import chunk_size, overlapped
from silversmith.models.nn.pretrained import empty_network, load_weights, pick_device, pretrained
from silversmith.models.nn.quantization import has_int8
from silversmith.models.retrieval.casper.network import CasperArchitecture, CasperNetwork, build_network
from silversmith.models.retrieval.casper.quantization import Quantised
from silversmith.models.retrieval.casper.tokenizer import PhraseTokenizer
from silversmith.models.retrieval.encoders.base import FORMAT_VERSION, Encoder, Weights
from silversmith.models.retrieval.encoders.vectors import Scoring, Vector, as_csr_matrix
from silversmith.models.retrieval.search.query_vectors import QueryVector, SparseQuery
from silversmith.models.retrieval.text.concepts import concept_keys


def _to_sparse(weights: Tensor) -> Vector:
    dense = weights.float().cpu().numpy()
    return Vector(dimensions := np.flatnonzero(dense).astype(np.int32), dense[dimensions])


class CasperEncoder(Encoder):
    """A sparse retrieval model: a CASPER network with its tokenizer and its list of keyphrases (`concepts`).

    A text's vector has a dimension for each token, followed by a dimension for each keyphrase. `tokens` is
    the number of token dimensions, and `names` has the name of every dimension.
    """

    def __init__(
        self,
        network: CasperNetwork,
        tokenizer: PhraseTokenizer,
        concepts: list[str],
        scoring: Scoring,
        folder: Path | None = None,
    ) -> None:
        super().__init__(concepts, scoring, folder)
        self.network, self.tokenizer, self.tokens = network, tokenizer, network.tokens
        names = {number: token for token, number in tokenizer.base.get_vocab().items()}
        self.names = [names.get(number, "") for number in range(self.tokens)] + concepts

    @cached_property
    def _quantised(self) -> Quantised:
        return Quantised(self.network)

    def _with_names(self, vector: Vector) -> Weights:
        """Convert a sparse vector to two dicts, {token: weight} and {keyphrase: weight}, largest first."""
        weights = Weights({}, {})
        for at in np.argsort(-vector.weights, kind="stable"):
            kind = weights.tokens if vector.dimensions[at] < self.tokens else weights.concepts
            kind[self.names[vector.dimensions[at]]] = float(vector.weights[at])
        return weights

    @torch.no_grad()
    def vectors(self, texts: Sequence[str], precision: str = "auto") -> list[Vector]:
        """Return a sparse vector for each text.

        A GPU computes in half precision unless `precision` is `float32`. A CPU computes in 8 bits if
        `precision` is `int8`.
        """
        device = self.network.scale.device
        chunks = map(self.tokenizer.ids_of, in_chunks(texts, chunk_size(device)))
        if precision == "int8" and has_int8(device):
            return [_to_sparse(self._quantised(ids)) for chunk in chunks for ids in chunk]
        run = partial(
            self.network.encode_batches,
            tables=self.network.tables(),
            keep=_to_sparse,
            may_halve=precision != "float32",
        )
        return [vector for _, vectors in overlapped(chunks, run, device) for vector in vectors]

    def weights(self, texts: Sequence[str]) -> list[Weights]:
        return list(map(self._with_names, self.vectors(texts)))

    def terms(self, phrase: str) -> list[tuple[str, float]]:
        token_ids = self.tokenizer.base(f" {phrase}", add_special_tokens=False)["input_ids"]
        return [(self.names[token_id], float(self.network.idf[token_id])) for token_id in token_ids]

    def passage_vectors(self, texts: Sequence[str], precision: str) -> list[bytes]:
        return [vector.packed() for vector in self.vectors(texts, precision)]

    def stored_weights(self, text: str, vectors: Sequence[bytes]) -> Weights:
        highest = torch.zeros(len(self.names))
        for dimensions, weights in map(Vector.unpacked, vectors):
            np.maximum.at(highest.numpy(), dimensions, weights)
        return self._with_names(_to_sparse(highest))

    def _as_query(self, vector: Vector) -> SparseQuery:
        return SparseQuery(vector, self.names, self.tokens)

    def encode_queries(self, queries: Sequence[str]) -> list[QueryVector]:
        return list(map(self._as_query, self.vectors(queries)))

    def concept_query(self, concept: str) -> tuple[QueryVector, float]:
        """Return a query vector and a score threshold that find the passages about the keyphrase `concept`.

        The vector has only that keyphrase's dimension, and the threshold is 0. A passage thus matches if the
        model gave it any weight for the keyphrase. A keyphrase outside the model's vocabulary raises an
        error.
        """
        keys = concept_keys(concept)
        found = [self.tokens + at for at, name in enumerate(self.concepts) if keys & concept_keys(name)]
        if not found:
            nearest = ", ".join(get_close_matches(concept.lower(), self.concepts, cutoff=0))
            raise SilversmithError(f"The model has no concept {concept!r}. The nearest are: {nearest}.")
        return self._as_query(Vector(np.array(found, np.int32), np.ones(len(found), np.float32))), 0.0

    def scores(self, queries: Sequence[str], documents: Sequence[str], beta: float) -> np.ndarray:
        query_matrix = as_csr_matrix(
            [self._as_query(query).weighted(beta) for query in self.vectors(queries)], len(self.names)
        )
        return (query_matrix @ as_csr_matrix(self.vectors(documents), len(self.names)).T).toarray()


def save_casper(encoder: CasperEncoder, folder: Path) -> None:
    """Write the encoder's weights, tokenizer and settings (`silversmith.json`) into `folder`.

    The method `Encoder.keyphrases` also needs a spaCy pipeline, which the caller must save in `folder/spacy`.
    """
    network, weights = encoder.network, folder / "network.safetensors"
    network.backbone.config.save_pretrained(folder)
    encoder.tokenizer.base.save_pretrained(folder)
    # Delete the old weights file first. Overwriting in place could corrupt tensors that still memory-map it.
    weights.unlink(missing_ok=True)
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


def load_casper(folder: Path, card: Mapping[str, Any], device: str) -> CasperEncoder:
    """Load the CASPER encoder that is stored in `folder`. `card` is the content of its `silversmith.json`."""
    architecture, concepts = CasperArchitecture(**card["architecture"]), card["concepts"]
    network = build_network(empty_network(architecture.backbone, folder), len(concepts), architecture)
    load_weights(network, folder / "network.safetensors")
    phrases = concepts if architecture.phrase_inputs else ()
    tokenizer = PhraseTokenizer(
        pretrained(AutoTokenizer, str(folder)), network.tokens, phrases, architecture.max_length
    )
    return CasperEncoder(
        network.to(pick_device(device)).eval(), tokenizer, concepts, Scoring(**card["scoring"]), folder
    )
