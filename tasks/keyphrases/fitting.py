"""The jobs that fit an extractor, set its selection, and bundle it for the registry."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModel

from silversmith.errors import SilversmithError
from silversmith.infra import storage
from silversmith.infra.english import english
from silversmith.infra.registry import Serving
from silversmith.models.bundle import amend_card
from silversmith.models.idf import Idf
from silversmith.models.keyphrases.candidates import Finder
from silversmith.models.keyphrases.extractor import Extractor, load_extractor, save_extractor
from silversmith.models.keyphrases.network import Architecture, CentroidHead, Network
from silversmith.models.keyphrases.ranking import WEIGHTS, Ranker
from silversmith.models.runtime import pretrained
from silversmith.tasks.holdout import rows_of, sample
from silversmith.tasks.jobs import Desk, Job
from silversmith.tasks.keyphrases import evaluation
from silversmith.tasks.keyphrases.corpus import Encoding
from silversmith.tasks.keyphrases.documents import Gold
from silversmith.tasks.keyphrases.topics import SAMPLE
from silversmith.tasks.shards import Output, Row, Shard
from silversmith.tasks.stages import Runner, Stage
from silversmith.tasks.training import Objective, Schedule, all_cores, fit

SERVING = Serving(
    "keyphrases",
    Path(__file__).with_name("served.py"),
    [{"text": "Tidal turbines turn the currents of narrow straits into electric power."}],
    ("torch", "transformers", "tokenizers", "spacy"),
)

_CALIBRATION_DOCUMENTS = 100
_EXAMPLES = 4


@dataclass(frozen=True)
class Design:
    encoding: Encoding
    finder: Finder
    architecture: Architecture
    topic_names: list[str]
    own_labels: bool
    freeze_embeddings: bool
    validation_documents: int


@dataclass(frozen=True)
class Selecting:
    relevance: str
    signals: tuple[str, ...]
    keep: float | None


def _topic_f1(extractor: Extractor, documents: Sequence[Row]) -> float:
    readings = extractor._read([document["text"] for document in documents], [[]] * len(documents))
    predicted = [extractor._topics_of(reading).tolist() for reading in readings]
    return evaluation.topic_f1([document["topics"] for document in documents], predicted)


def _network(design: Design, documents: Sequence[Shard]) -> Network:
    network = Network(pretrained(AutoModel, design.encoding.encoder.name), design.architecture)
    network.encoder.get_input_embeddings().requires_grad_(not design.freeze_embeddings)
    if isinstance(network.head, CentroidHead):
        known = sample(rows_of(documents, "train"), SAMPLE)
        marks = [[topic in row["topics"] for topic in range(design.architecture.topics)] for row in known]
        vectors = torch.tensor([row["vector"] for row in known])
        network.head.start_from(vectors, torch.tensor(marks).float(), design.architecture.multi_label)
        if design.own_labels:
            network.head.refine(vectors, torch.tensor(marks).float())
    return network


def _train(
    desk: Desk,
    blocks: list[Shard],
    documents: list[Shard],
    idf: Mapping[str, str],
    design: Design,
    schedule: Schedule,
) -> dict[str, Any]:
    desk.rows_in, encoder = sum(shard.rows for shard in blocks), design.encoding.encoder
    if not (held_back := sample(rows_of(documents, "validation"), design.validation_documents)):
        raise SilversmithError("No document is left to validate on. Give more, or raise --validation-share.")
    torch.manual_seed(schedule.seed)
    network = _network(design, documents)
    with all_cores(), desk.scratch() as folder:
        extractor = Extractor(
            design.topic_names,
            network,
            encoder.tokenizer(),
            english(*design.finder.unneeded),
            design.finder,
            design.encoding.cutter,
            Idf.load(storage.download(idf, folder)),
            Ranker("", {}),  # `bundle` puts the run's own in, so that changing it retrains nothing.
        )
        objective = Objective(
            network, network.collate, lambda: _topic_f1(extractor, held_back), [network.head]
        )
        history = fit(objective, blocks, schedule, desk.checkpoint, encoder.device, desk.progress)
        save_extractor(extractor, folder)
    return {"history": history.summary(), "topic_f1": dict(history.validation)[history.best_step]}


def train_extractor(
    runner: Runner, blocks: Output, documents: Output, idf: Output, design: Design, schedule: Schedule
) -> Output:
    inputs = (blocks.digests, documents.digests, idf.keys, design, schedule)
    job = Job(inputs, _train, (blocks.shards, documents.shards, idf.files, design, schedule))
    return runner.run(Stage("train", 1), [job], design.encoding.encoder.device)


def _calibrate(
    desk: Desk,
    files: Mapping[str, str],
    documents: list[Shard],
    selecting: Selecting,
    gold: list[Gold] | None,
    device: str,
) -> dict[str, Any]:
    with all_cores(), tempfile.TemporaryDirectory() as scratch:
        extractor = load_extractor(storage.download(files, Path(scratch)), device)
        extractor._ranker = Ranker(selecting.relevance, {name: WEIGHTS[name] for name in selecting.signals})
        seen = sample(rows_of(documents), _EXAMPLES if selecting.keep is None else _CALIBRATION_DOCUMENTS)
        analyses, measured = list(extractor._analyse(document["text"] for document in seen)), None
        desk.rows_in = len(seen) + len(gold or [])
        extractor._ranker = extractor._ranker.calibrated(analyses, selecting.keep)
        if gold:
            of_gold = evaluation.analyse(extractor, gold, desk.progress)
            if selecting.keep is not None:
                extractor._ranker = evaluation.tuned(extractor._ranker, of_gold, gold)
            measured = evaluation.evaluate(extractor, of_gold, gold)
    examples = [
        {"id": row["id"], "text": row["text"], "keyphrases": list(map(asdict, extractor._ranker.select(one)))}
        for row, one in zip(seen[:_EXAMPLES], analyses, strict=False)
    ]
    return {"ranker": asdict(extractor._ranker), "evaluation": measured, "examples": examples}


def calibrate(
    runner: Runner,
    trained: Output,
    documents: Output,
    selecting: Selecting,
    gold: list[Gold] | None,
    device: str,
) -> dict[str, Any]:
    arguments = (trained.files, documents.shards, selecting, gold, device)
    job = Job((trained.keys, trained.values, selecting, gold), _calibrate, arguments)
    return runner.run(Stage("calibrate", 1), [job], device).values[0]


def bundle(trained: Output, calibrated: Mapping[str, Any], folder: Path) -> None:
    amend_card(storage.download(trained.files, folder), ranker=calibrated["ranker"])


def merit(
    extractor: Extractor, gold: list[Gold] | None, documents: list[Shard], topics: list[str]
) -> float | None:
    """What versions are compared by. Topic F1 cannot compare models that have different topics."""
    if gold:
        if not any(d.phrases or d.topic in extractor.topics for d in gold):
            return None
        result = evaluation.evaluate(extractor, evaluation.analyse(extractor, gold), gold)
        return result["model"]["mean_f1"] if "model" in result else result["topic_f1"]
    return (
        _topic_f1(extractor, sample(rows_of(documents, "validation"), 500))
        if extractor.topics == topics
        else None
    )
