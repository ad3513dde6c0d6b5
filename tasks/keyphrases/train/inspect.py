"""Fit an extractor, set its selection of phrases, and compare it with another."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from statistics import mode
from typing import Any

import torch

from silversmith.errors import SilversmithError
from silversmith.infra.engine import Device, Folder, Row, Shards, count_input, keep_folder, new_folder, step
from silversmith.infra.english import english
from silversmith.models.keyphrases.candidates.finder import Finder
from silversmith.models.keyphrases.extractor import Extractor, load_extractor, save_extractor
from silversmith.models.keyphrases.inspect.network import CentroidHead, InspectArchitecture, InspectNetwork
from silversmith.models.keyphrases.inspect.static_embeddings import TableEncoder
from silversmith.models.keyphrases.ranking import weights
from silversmith.models.keyphrases.ranking.ranker import Ranker
from silversmith.models.text.idf import Idf
from silversmith.models.training.objective import Objective
from silversmith.tasks.common.dataset.holdout import on_side, sample
from silversmith.tasks.common.training.trainer import Trained, all_cores, train_network
from silversmith.tasks.keyphrases.config import InspectTraining, PhraseSelection
from silversmith.tasks.keyphrases.data.corpus import BlockEncoder
from silversmith.tasks.keyphrases.data.documents import Gold
from silversmith.tasks.keyphrases.evaluate import evaluation
from silversmith.tasks.keyphrases.train.topics import SAMPLE, Topics

_CALIBRATION_DOCUMENTS = {"weights": 100, "silver": 500}
_EXAMPLES = 4


@dataclass(frozen=True)
class TrainedTopics(Trained):
    """`trivial_f1` is the topic F1 of giving each of the `held_back` documents the same answer."""

    trivial_f1: float
    held_back: int


@dataclass(frozen=True)
class Calibrated:
    """`evaluation` has the figures on the gold documents, as `keyphrases evaluate --json` prints them."""

    ranker: Ranker
    evaluation: dict[str, Any] | None
    examples: list[Row]

    def card_fields(self) -> dict[str, Any]:
        return {"ranker": asdict(self.ranker)}


def measure_topics(extractor: Extractor, documents: Sequence[Row]) -> float:
    scored = extractor.topic_scores([document["prose"] for document in documents], [[]] * len(documents))
    predicted = [extractor.topics_of(scores).tolist() for scores in scored]
    return evaluation.topic_f1([document["topics"] for document in documents], predicted)


def _trivial_f1(documents: Sequence[Row], shape: InspectArchitecture) -> float:
    """The answer is every topic where a document may have several, and else the commonest."""
    truth = [document["topics"] for document in documents]
    answer = range(shape.topics) if shape.multi_label else [mode(topics[0] for topics in truth)]
    return evaluation.topic_f1(truth, [answer] * len(truth))


def _start_head(
    head: CentroidHead, layers: Any, encoder: BlockEncoder, documents: Shards, method: str
) -> None:
    known = sample(on_side(documents, "train"), SAMPLE)
    vectors = torch.tensor([row["vector"] for row in known])
    marks = torch.tensor(
        [[topic in row["topics"] for topic in range(len(head.bias))] for row in known]
    ).float()
    head.start_from(vectors, marks, multi_label=method == "corex")
    if method == "labels" and isinstance(layers, TableEncoder):
        pieces = [encoder.pieces(row["prose"]) for row in known]
        layers.lean_towards(head.centroids, pieces, marks)
        head.start_from(vectors := torch.from_numpy(layers.summed(pieces)), marks, multi_label=False)
    if method == "labels":
        head.refine(vectors, marks)


@step()
def train(
    blocks: Shards,
    documents: Shards,
    topics: Topics,
    kept: list[int],
    idf: Folder,
    encoder: BlockEncoder,
    finder: Finder,
    settings: InspectTraining,
    device: Device,
) -> TrainedTopics:
    """Train the network to tell each block's topics, from the whole and from each of its candidates."""
    if not (held_back := sample(on_side(documents, "validation"), settings.validation_documents)):
        raise SilversmithError("No document is left to validate on. Give more, or raise --validation-share.")
    torch.manual_seed(settings.seed)
    shape = InspectArchitecture(
        len(kept), topics.method == "corex", settings.head, settings.pooling, settings.alpha
    )
    network = InspectNetwork(encoder.load(), shape)
    embeddings = network.encoder.get_input_embeddings()
    embeddings.requires_grad_(settings.fast_embeddings or not settings.freeze_embeddings)
    if settings.balance_topics:
        network.balance(torch.tensor(topics.shares)[kept])
    if isinstance(network.head, CentroidHead):
        _start_head(network.head, network.encoder, encoder, documents, topics.method)
    extractor = Extractor(
        topics.names_of(kept),
        network,
        encoder.model.tokenizer(),
        english(*finder.unneeded),
        finder,
        encoder.cutter,
        Idf.load(idf.local()),
        Ranker("", {}),  # The run's own goes in at registration, so that changing it retrains nothing.
    )
    fast = [network.head, *[embeddings] * settings.fast_embeddings]
    objective = Objective(network, network.collate, partial(measure_topics, extractor, held_back), fast)
    with all_cores():
        history = train_network(objective, blocks, settings, device)
    save_extractor(extractor, folder := new_folder())
    return TrainedTopics(keep_folder(folder), history, _trivial_f1(held_back, shape), len(held_back))


def _uncalibrated(extractor: Extractor, selection: PhraseSelection) -> Ranker:
    if extractor.scorer is None:
        return Ranker(
            selection.relevance,
            {name: weights.UNTRAINED[selection.network][name] for name in selection.signals},
        )
    if extractor.scorer.marker:
        return replace(extractor.ranker, relevance=selection.relevance)
    return Ranker(
        selection.relevance,
        weights.TERMHOOD,
        at_least=weights.ALWAYS_SELECTED,
        order=weights.IMPORTANCE,
    )


@step()
def calibrate(
    model: Folder, documents: Shards, gold: list[Gold] | None, selection: PhraseSelection, device: Device
) -> Calibrated:
    """Scale the signals and set the threshold on the corpus, and then on the gold documents if any."""
    extractor, measured = load_extractor(model.local(), device.type), None
    extractor.ranker = _uncalibrated(extractor, selection)
    is_by_sign = selection.keep is None and extractor.scorer is None
    seen = sample(documents.rows(), _EXAMPLES if is_by_sign else _CALIBRATION_DOCUMENTS[selection.ranker])
    count_input(len(seen) + len(gold or []))
    with all_cores():
        analyses = list(extractor.analyse(document["text"] for document in seen))
        extractor.ranker = extractor.ranker.calibrated(analyses, selection.keep)
        if gold:
            of_gold = evaluation.analyse(extractor, gold)
            if not is_by_sign:
                extractor.ranker = evaluation.tuned(extractor.ranker, of_gold, gold)
            measured = evaluation.evaluate(extractor, of_gold, gold)
    examples = [
        {"id": row["id"], "text": row["text"], "keyphrases": list(map(asdict, extractor.ranker.select(one)))}
        for row, one in zip(seen[:_EXAMPLES], analyses, strict=False)
    ]
    return Calibrated(extractor.ranker, measured, examples)
