"""The predictor: each document's keyphrases, with their topics and places."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save_model
from transformers import AutoTokenizer

from silversmith.errors import LOG
from silversmith.models.bundle import load_spacy, read_card, write_card
from silversmith.models.input_checks import check_top_k, in_chunks
from silversmith.models.keyphrases.candidates.finder import (
    NOT_ENGLISH,
    Candidates,
    Finder,
    Grouped,
    TermCandidates,
)
from silversmith.models.keyphrases.inspect.blocks import Block, Cutter
from silversmith.models.keyphrases.inspect.network import InspectArchitecture, InspectNetwork
from silversmith.models.keyphrases.inspect.static_embeddings import TableEncoder
from silversmith.models.keyphrases.ranking.features import Columns, Describer, matrix
from silversmith.models.keyphrases.ranking.ranker import Analysis, ExtractedPhrases, Keyphrase, Ranker
from silversmith.models.keyphrases.ranking.scorer import Scorer
from silversmith.models.nn.inference import chunk_size, embed, overlapped
from silversmith.models.nn.pretrained import empty_network, load_weights, pick_device, pretrained
from silversmith.models.text.idf import Idf
from silversmith.models.text.spans import Span
from silversmith.spacy_loading import within_memory

FORMAT_VERSION = 2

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
    scorer: Scorer | None = None

    def extract(self, text: str, top_k: int | None = None) -> list[Keyphrase]:
        """The selected phrases, or else the `top_k` best. The best comes first."""
        return self.extract_many([text], top_k)[0]

    def extract_many(self, texts: Iterable[str], top_k: int | None = None) -> list[list[Keyphrase]]:
        """A blank or missing text has no phrases. Nor has one that is not English, which is logged."""
        results = self.results(texts, top_k)
        if foreign := [number for number, result in enumerate(results, 1) if result.not_english]:
            others = f", and nor have {len(foreign) - 1:,} more" if foreign[1:] else ""
            LOG.warning(f"Text {foreign[0]} is not English, so it has no keyphrases{others}.")
        return [result.keyphrases for result in results]

    def results(self, texts: Iterable[str], top_k: int | None = None) -> list[ExtractedPhrases]:
        """Each text's phrases, and whether it has none because it is not English."""
        check_top_k(top_k)
        return [
            ExtractedPhrases(self.ranker.select(analysis, top_k), analysis.not_english)
            for analysis in self.analyse(texts)
        ]

    def analyse(self, texts: Iterable[str]) -> Iterator[Analysis]:
        device = self.network.encoder.device
        chunks = map(self._prepared, in_chunks(texts, chunk_size(device), may_be_missing=True))
        for (found, _), scored in overlapped(chunks, lambda chunk: self._scores(chunk[1]), device):
            analyses = list(map(self._analysis, found, scored))
            if "similarity" in self.ranker.weights:
                alone = self._vectors(sorted({phrase.name for one in analyses for phrase in one.phrases}))
                for one, scores in zip(analyses, scored, strict=True):
                    direction = scores.vector / (np.linalg.norm(scores.vector) or 1)
                    one.signals["similarity"] = np.array(
                        [alone[each.name] @ direction for each in one.phrases]
                    )
            yield from analyses

    def _prepared(self, texts: list[str]) -> tuple[list[Candidates], list[list[Block]]]:
        with_variants, device = bool(self.scorer and self.scorer.marker), self.network.encoder.device.type
        self.nlp = within_memory(self.nlp)
        found = self.finder.find(self.nlp, self.tokenizer, texts, with_variants, device)
        return found, [self.cutter.blocks(self.tokenizer, one.read, one.spans) for one in found]

    def describer(self) -> Describer:
        table = self.network.encoder.get_input_embeddings().weight
        return Describer(self.tokenizer, table.detach().cpu().numpy(), self.idf)

    def _vectors(self, phrases: list[str]) -> dict[str, np.ndarray]:
        """Out of context, a phrase's likeness to its document says more than it does in place."""
        length = min(_PHRASE_PIECES, self.cutter.max_length)
        pieces = self.tokenizer(phrases, truncation=True, max_length=length)["input_ids"] if phrases else []
        return dict(zip(phrases, embed(self.network.encoder, pieces), strict=True))

    def topic_scores(self, texts: Sequence[str], candidates: Sequence[Sequence[Span]]) -> list[TopicScores]:
        pairs = zip(texts, candidates, strict=True)
        return self._scores([self.cutter.blocks(self.tokenizer, text, spans) for text, spans in pairs])

    def _scores(self, documents: list[list[Block]]) -> list[TopicScores]:
        """A document's values are the mean of its blocks', weighted by their lengths."""
        outputs = iter(self.network.read_blocks(list(chain(*documents))))
        size = self.network.encoder.config.hidden_size
        scored = [TopicScores(np.zeros(size), np.zeros(len(self.topics)), {}) for _ in documents]
        for scores, own in zip(scored, documents, strict=True):
            total = np.float64(sum(len(block["ids"]) for block in own))
            for block, (vector, chances, local) in zip(own, outputs, strict=False):
                scores.vector[:] += vector * len(block["ids"]) / total
                scores.chances[:] += chances * len(block["ids"]) / total
                scores.local.update(zip(block["candidates"], local, strict=False))
        return scored

    def topics_of(self, scores: TopicScores) -> np.ndarray:
        """The likeliest topic, and any other that is more likely than not."""
        return np.union1d(scores.chances.argmax(), np.flatnonzero(scores.chances > 0.5))

    def relevance(self, scores: TopicScores, count: int) -> np.ndarray:
        """Each candidate's best l_i - l_CLS. One that has no word piece gets 0."""
        local = np.array([scores.local.get(number, scores.chances) for number in range(count)])
        return (local - scores.chances)[:, self.topics_of(scores)].max(1).astype(np.float32)

    def _analysis(self, found: Candidates, scores: TopicScores) -> Analysis:
        numbers, topics = sorted(scores.local), self.topics_of(scores)
        learned: Columns = {}
        if self.scorer and numbers and isinstance(found, TermCandidates):
            staying, learned = self.scorer.signals(found, self.relevance(scores, len(found.runs)))
            numbers = [number for number in staying if number in scores.local]
        grouped = found.phrases(numbers)
        phrases = [phrase for phrase, _ in grouped]
        local = _mention_means(
            [scores.local[n][topics] for _, own in grouped for n in own], grouped, len(topics)
        )
        signals = {
            "idf": np.log1p([self.idf.of(phrase.name) for phrase in phrases]),
            "frequency": np.log([len(phrase.mentions) for phrase in phrases]),
        }
        if learned:
            rows = matrix(learned)[[number for _, own in grouped for number in own]]
            signals |= dict(zip(learned, _mention_means(rows, grouped, len(learned)).T, strict=True))
        names = [self.topics[topic] for topic in topics]
        return Analysis(
            names, phrases, scores.chances[topics] - local, signals, found.spans_nest, found is NOT_ENGLISH
        )


def _mention_means(rows: Any, grouped: Grouped, width: int) -> np.ndarray:
    """From a row for each mention, phrase after phrase, to the mean row of each phrase."""
    counts = np.array([len(own) for _, own in grouped], int)
    return np.add.reduceat(np.reshape(rows, (-1, width)), counts.cumsum() - counts) / counts[:, None]


def save_extractor(extractor: Extractor, folder: Path) -> None:
    encoder = extractor.network.encoder
    if not isinstance(encoder, TableEncoder):
        encoder.config.save_pretrained(folder)
    extractor.tokenizer.save_pretrained(folder)
    extractor.nlp.to_disk(folder / "spacy")
    extractor.idf.save(folder)
    save_model(extractor.network, str(folder / "network.safetensors"))
    write_card(
        folder,
        "keyphrases",
        FORMAT_VERSION,
        topics=extractor.topics,
        table=list(encoder.table.weight.shape) if isinstance(encoder, TableEncoder) else None,
        architecture=asdict(extractor.network.architecture),
        finder={"candidates": extractor.finder.candidates, "parser": extractor.finder.parser},
        packages=["benepar"] if extractor.finder.candidates == "benepar" else [],
        cutter=asdict(extractor.cutter),
        ranker=asdict(extractor.ranker),
        scorer=extractor.scorer.save(folder) if extractor.scorer else None,
    )


def _empty_transformer(folder: Path) -> Any:
    from transformers import AutoModel

    return empty_network(AutoModel, folder)


def load_extractor(folder: Path, device: str = "auto") -> Extractor:
    """Format 1 has no table and no scorer."""
    card = read_card(folder, "keyphrases", FORMAT_VERSION)
    encoder = TableEncoder(torch.empty(card["table"])) if card.get("table") else _empty_transformer(folder)
    network = InspectNetwork(encoder, InspectArchitecture(**card["architecture"]))
    load_weights(network, folder / "network.safetensors")
    extractor = Extractor(
        card["topics"],
        network.to(pick_device(device)).eval(),
        pretrained(AutoTokenizer, str(folder)),
        load_spacy(folder),
        Finder(**card["finder"]),
        Cutter(**card["cutter"]),
        Idf.load(folder),
        Ranker(**card["ranker"]),
    )
    if card.get("scorer"):
        extractor.scorer = Scorer.load(folder, extractor.describer(), **card["scorer"])
    return extractor
