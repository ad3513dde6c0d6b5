"""Train the topic classifier of the INSPECT keyphrase method (Joshi et al. 2023)."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from statistics import mode
from typing import Any

import torch

from silversmith.errors import SilversmithError
from silversmith.infra.engine import Device, Folder, Row, Shards, keep_folder, new_folder, step
from silversmith.infra.english import english
from silversmith.models.keyphrases.candidates.finder import CandidateFinder
from silversmith.models.keyphrases.extractor import Extractor, save_extractor
from silversmith.models.keyphrases.inspect.network import CentroidHead, InspectArchitecture, InspectNetwork
from silversmith.models.keyphrases.inspect.static_embeddings import StaticEncoder
from silversmith.models.keyphrases.ranking.ranker import Ranker
from silversmith.models.text.idf import Idf
from silversmith.models.training.objective import Objective
from silversmith.tasks.common.dataset.holdout import rows_of_split, sample
from silversmith.tasks.common.training.trainer import Trained, all_cores, train_network
from silversmith.tasks.keyphrases.config import InspectTraining
from silversmith.tasks.keyphrases.data.corpus import BlockEncoder
from silversmith.tasks.keyphrases.evaluate import evaluation
from silversmith.tasks.keyphrases.train.topics import SAMPLE_SIZE, Topics


@dataclass(frozen=True)
class TrainedNetwork(Trained):
    """A trained topic classifier, and a baseline score for comparison.

    `trivial_f1` is the validation F1 of a baseline that predicts the same topics for every document.
    `held_out` is the number of validation documents.
    """

    trivial_f1: float
    held_out: int


def store_extractor(extractor: Extractor) -> Folder:
    """Save the extractor into a new output folder of the current pipeline step, and return that folder."""
    save_extractor(extractor, folder := new_folder())
    return keep_folder(folder)


def _trivial_f1(documents: Sequence[Row], architecture: InspectArchitecture) -> float:
    """Return the F1 of a baseline that predicts the commonest topic for every document.

    If a document may have several topics, the baseline predicts all the topics.
    """
    truth = [document["topics"] for document in documents]
    answer = range(architecture.topics) if architecture.multi_label else [mode(topics[0] for topics in truth)]
    return evaluation.topic_f1(truth, [answer] * len(truth))


def _initialise_centroids(
    head: CentroidHead, loaded_encoder: Any, encoder: BlockEncoder, documents: Shards, method: str
) -> None:
    """Initialise the classifier's topic centroids from the embeddings of the training documents.

    The `method` "labels" means that the topics came with the documents, and not from a topic model. The
    centroids are then also tuned by gradient descent. Before that, a static encoder's token vectors are moved
    towards the topics that the tokens occur in.
    """
    rows = sample(rows_of_split(documents, "train"), SAMPLE_SIZE)
    vectors = torch.tensor([row["vector"] for row in rows])
    members = torch.tensor(
        [[topic in row["topics"] for topic in range(len(head.bias))] for row in rows]
    ).float()
    head.initialise(vectors, members, multi_label=method == "corex")
    if method == "labels" and isinstance(loaded_encoder, StaticEncoder):
        token_ids = [encoder.token_ids(row["prose"]) for row in rows]
        loaded_encoder.shift_towards_topics(head.centroids, token_ids, members)
        head.initialise(
            vectors := torch.from_numpy(loaded_encoder.embed(token_ids)), members, multi_label=False
        )
    if method == "labels":
        head.refine(vectors, members)


@step("train")
def train_inspect(
    blocks: Shards,
    documents: Shards,
    topics: Topics,
    kept: list[int],
    idf: Folder,
    encoder: BlockEncoder,
    finder: CandidateFinder,
    settings: InspectTraining,
    device: Device,
) -> TrainedNetwork:
    """Train the topic classifier whose predictions are later used to rank keyphrases (the INSPECT method).

    Each training example in `blocks` is a window of tokens from a document. The classifier learns to predict
    the document's topics in two ways: from the whole window, and from the window's candidate keyphrases.
    `kept` has the indices of the topics that remain after --drop-topics.
    """
    if not (held_out := sample(rows_of_split(documents, "validation"), settings.validation_documents)):
        raise SilversmithError("No document is left to validate on. Give more, or raise --validation-share.")
    torch.manual_seed(settings.seed)
    architecture = InspectArchitecture(
        len(kept), topics.method == "corex", settings.head, settings.pooling, settings.alpha
    )
    network = InspectNetwork(encoder.load(), architecture)
    embeddings = network.encoder.get_input_embeddings()
    is_frozen = settings.freeze_embeddings or encoder.static is not None
    embeddings.requires_grad_(settings.fast_embeddings or not is_frozen)
    if settings.balance_topics:
        network.balance(torch.tensor(topics.shares)[kept])
    if isinstance(network.head, CentroidHead):
        _initialise_centroids(network.head, network.encoder, encoder, documents, topics.method)
    extractor = Extractor(
        topics.names_of(kept),
        network,
        encoder.model.tokenizer(),
        english(*finder.unused_components),
        finder,
        encoder.splitter,
        Idf.load(idf.local()),
        # An empty placeholder. The real ranker is added when the model is registered, so that changing the
        # ranker's settings does not retrain this network.
        Ranker("", {}),
    )
    at_head_rate = [network.head, embeddings] if settings.fast_embeddings else [network.head]
    objective = Objective(
        network, network.collate, partial(evaluation.measure_topics, extractor, held_out), at_head_rate
    )
    with all_cores():
        history = train_network(objective, blocks, settings, device)
    return TrainedNetwork(
        store_extractor(extractor), history, _trivial_f1(held_out, architecture), len(held_out)
    )
