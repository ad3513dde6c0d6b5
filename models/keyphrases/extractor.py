"""The predictor: each document's keyphrases, with their topics and places."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save_model
from transformers import AutoConfig, AutoModel, AutoTokenizer
from transformers.initialization import no_init_weights

from silversmith.models.batching import by_length, embed
from silversmith.models.bundle import load_spacy, read_card, write_card
from silversmith.models.idf import Idf
from silversmith.models.keyphrases.blocks import Cutter
from silversmith.models.keyphrases.candidates import Finder
from silversmith.models.keyphrases.network import InspectArchitecture, InspectNetwork
from silversmith.models.keyphrases.ranking import Analysis, Keyphrase, Ranker
from silversmith.models.phrases import phrase_key
from silversmith.models.requests import check_top_k, in_chunks
from silversmith.models.runtime import load_weights, pick_device, pretrained
from silversmith.models.spans import Span

FORMAT_VERSION = 1

_PHRASE_PIECES = 64


@dataclass(frozen=True)
class TopicScores:
    """A document's vector and topic probabilities, and those of each candidate by its number."""

    vector: np.ndarray
    chances: np.ndarray
    local: dict[int, np.ndarray]


@dataclass(repr=False)
class Extractor:
    topics: list[str]
    network: InspectNetwork
    tokenizer: Any
    nlp: Any
    finder: Finder
    cutter: Cutter
    idf: Idf
    ranker: Ranker

    def extract(self, text: str, top_k: int | None = None) -> list[Keyphrase]:
        """The selected phrases, or else the `top_k` best. The best comes first."""
        return self.extract_many([text], top_k)[0]

    def extract_many(self, texts: Iterable[str], top_k: int | None = None) -> list[list[Keyphrase]]:
        check_top_k(top_k)
        return [self.ranker.select(analysis, top_k) for analysis in self.analyse(texts)]

    def analyse(self, texts: Iterable[str]) -> Iterator[Analysis]:
        for chunk in in_chunks(texts):
            candidates = self.finder.find(self.nlp, chunk)
            names = (
                text[slice(*span)] for text, spans in zip(chunk, candidates, strict=True) for span in spans
            )
            alone = self._vectors(sorted(set(names)) if "similarity" in self.ranker.weights else [])
            for text, spans, scores in zip(
                chunk, candidates, self.topic_scores(chunk, candidates), strict=True
            ):
                yield self._analysis(text, spans, scores, alone)

    def _vectors(self, phrases: list[str]) -> dict[str, np.ndarray]:
        """Out of context, a phrase's likeness to its document says more than it does in place."""
        length = min(_PHRASE_PIECES, self.cutter.max_length)
        pieces = self.tokenizer(phrases, truncation=True, max_length=length)["input_ids"] if phrases else []
        return dict(zip(phrases, embed(self.network.encoder, pieces), strict=True))

    @torch.no_grad()
    def topic_scores(self, texts: Sequence[str], candidates: Sequence[Sequence[Span]]) -> list[TopicScores]:
        """A document's values are the mean of its blocks', weighted by their lengths."""
        network, size = self.network, self.network.encoder.config.hidden_size
        blocks = [
            (number, block)
            for number, text in enumerate(texts)
            for block in self.cutter.blocks(self.tokenizer, text, candidates[number])
        ]
        scored = [TopicScores(np.zeros(size), np.zeros(len(self.topics)), {}) for _ in texts]
        lengths = [len(block["ids"]) for _, block in blocks]
        totals = np.bincount([number for number, _ in blocks], lengths)
        for rows in by_length(lengths, device := network.encoder.device):
            batch = network.collate([blocks[row][1] for row in rows])
            outputs = network.read({name: tensor.to(device) for name, tensor in batch.items()})
            for row, vector, chances, local in zip(
                rows, *(one.cpu().numpy() for one in outputs), strict=True
            ):
                number, block = blocks[row]
                scored[number].vector[:] += vector * lengths[row] / totals[number]
                scored[number].chances[:] += chances * lengths[row] / totals[number]
                scored[number].local.update(zip(block["candidates"], local, strict=False))
        return scored

    def topics_of(self, scores: TopicScores) -> np.ndarray:
        """The likeliest topic, and any other that is more likely than not."""
        return np.union1d(scores.chances.argmax(), np.flatnonzero(scores.chances > 0.5))

    def _analysis(
        self, text: str, spans: list[Span], scores: TopicScores, alone: dict[str, np.ndarray]
    ) -> Analysis:
        mentions, topics = defaultdict(list), self.topics_of(scores)
        for number in sorted(scores.local):
            mentions[phrase_key(text[slice(*spans[number])])].append(number)
        names = [text[slice(*spans[numbers[0]])] for numbers in mentions.values()]
        local = [np.mean([scores.local[n][topics] for n in numbers], axis=0) for numbers in mentions.values()]
        direction = scores.vector / np.linalg.norm(scores.vector)
        return Analysis(
            text,
            [self.topics[topic] for topic in topics],
            [[spans[number] for number in numbers] for numbers in mentions.values()],
            scores.chances[topics] - np.reshape(local, (-1, len(topics))),
            np.array([alone[name] @ direction if alone else np.nan for name in names]),
            np.array([self.idf.of(name) for name in names]),
        )


def save_extractor(extractor: Extractor, folder: Path) -> None:
    extractor.network.encoder.config.save_pretrained(folder)
    extractor.tokenizer.save_pretrained(folder)
    extractor.nlp.to_disk(folder / "spacy")
    extractor.idf.save(folder)
    save_model(extractor.network, str(folder / "network.safetensors"))
    write_card(
        folder,
        "keyphrases",
        FORMAT_VERSION,
        topics=extractor.topics,
        architecture=asdict(extractor.network.architecture),
        finder={"candidates": extractor.finder.candidates, "parser": extractor.finder.parser},
        cutter=asdict(extractor.cutter),
        ranker=asdict(extractor.ranker),
    )


def load_extractor(folder: Path, device: str = "auto") -> Extractor:
    card = read_card(folder, "keyphrases", FORMAT_VERSION)
    with no_init_weights():
        encoder = AutoModel.from_config(pretrained(AutoConfig, str(folder)))
    network = InspectNetwork(encoder, InspectArchitecture(**card["architecture"]))
    load_weights(network, folder / "network.safetensors")
    return Extractor(
        card["topics"],
        network.to(pick_device(device)).eval(),
        pretrained(AutoTokenizer, str(folder)),
        load_spacy(folder),
        Finder(**card["finder"]),
        Cutter(**card["cutter"]),
        Idf.load(folder),
        Ranker(**card["ranker"]),
    )
