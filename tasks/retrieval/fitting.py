"""The jobs that start a network, pretrain it, train it on triplets, and bundle it for the registry."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from transformers import AutoConfig

from silversmith.errors import SilversmithError
from silversmith.infra import storage
from silversmith.infra.english import english
from silversmith.infra.registry import Serving
from silversmith.models.bundle import amend_card
from silversmith.models.phrases import BEYOND_TAGS
from silversmith.models.retrieval.encoder import Encoder, load_encoder, save_encoder
from silversmith.models.retrieval.losses import Contrastive, LossWeights, MaskedLanguage
from silversmith.models.retrieval.network import Architecture
from silversmith.models.retrieval.reader import Reader
from silversmith.models.retrieval.starting import start_network
from silversmith.models.retrieval.vectors import Scoring
from silversmith.models.runtime import pretrained
from silversmith.tasks.holdout import Split, rows_of, sample
from silversmith.tasks.jobs import Desk, Job
from silversmith.tasks.loading import Pretrained
from silversmith.tasks.retrieval.papers import document
from silversmith.tasks.seeds import fingerprint
from silversmith.tasks.shards import Output, Row, Shard
from silversmith.tasks.stages import RowStage, Runner, Stage
from silversmith.tasks.training import Objective, Schedule, all_cores, fit

SERVING = Serving(
    "retrieval",
    Path(__file__).with_name("served.py"),
    [{"text": "Tidal turbines turn the currents of narrow straits into electric power."}],
    ("torch", "transformers", "tokenizers", "spacy"),
)

_ROLES = ("query", "positive", "negative")
_IDF_DOCUMENTS = 20_000
_VALIDATION_DOCUMENTS = 64
_VALIDATION_BETA = 0.25


@dataclass(frozen=True)
class Design:
    encoder: Pretrained
    concepts: tuple[str, ...]
    architecture: Architecture
    seed: int


@lru_cache(maxsize=1)
def _reader(design: Design) -> Reader:
    tokens = pretrained(AutoConfig, design.encoder.name).vocab_size
    phrases = design.concepts if design.architecture.phrase_inputs else ()
    return Reader(design.encoder.tokenizer(), tokens, phrases, design.architecture.max_length)


def _tokenise_triplets(
    triplets: list[Row], settings: tuple[Design, Split], dropped: Counter[str]
) -> Iterator[Row]:
    design, split = settings
    for triplet in triplets:
        if split.side(triplet["positive_id"]) == "validation":
            dropped["held back"] += 1
            continue
        ids = {role: _reader(design).ids(triplet[role]) for role in _ROLES}
        yield ids | {
            "length": len(ids["positive"]),
            "distinct": int(fingerprint(triplet["positive_id"])[:15], 16),
        }


def _tokenise_papers(papers: list[Row], design: Design, dropped: Counter[str]) -> Iterator[Row]:
    for paper in papers:
        if paper["sampled"] and paper["abstract"]:
            ids = _reader(design).ids(document(paper["title"], paper["abstract"]))
            yield {"ids": ids, "length": len(ids)}


_IDS = pa.list_(pa.int32())
TOKENISE_TRIPLETS = RowStage(
    "tokenise-triplets",
    1,
    _tokenise_triplets,
    pa.schema(dict.fromkeys(_ROLES, _IDS) | {"length": pa.int32(), "distinct": pa.int64()}),
)
TOKENISE_PAPERS = RowStage(
    "tokenise-papers", 1, _tokenise_papers, pa.schema({"ids": _IDS, "length": pa.int32()})
)


def _start(desk: Desk, triplets: list[Shard], design: Design) -> None:
    desk.rows_in = sum(shard.rows for shard in triplets)
    sampled = sample(rows_of(triplets), _IDF_DOCUMENTS, "query")
    pairs = list({row["positive_id"]: (row["query"], row["positive"]) for row in sampled}.values())
    torch.manual_seed(design.seed)
    with all_cores(), desk.scratch() as folder:
        reader = _reader(design)
        network = start_network(design.encoder.name, design.architecture, design.concepts, reader, pairs)
        # `bundle` puts the run's own scoring in, so that changing it retrains nothing.
        save_encoder(Encoder(network, reader, list(design.concepts), Scoring(0, "sum", 0)), folder)
        english(*BEYOND_TAGS).to_disk(folder / "spacy")


def start(runner: Runner, triplets: Output, design: Design) -> Output:
    return runner.run(
        Stage("start-encoder", 1),
        [Job((triplets.shards, design), _start, (triplets.shards, design))],
        name="start",
    )


@contextmanager
def _continued(
    desk: Desk, files: Mapping[str, str], freeze_embeddings: bool, device: str
) -> Iterator[Encoder]:
    """An earlier job's model, which is saved as this job's."""
    with all_cores(), desk.scratch() as folder:
        encoder = load_encoder(storage.download(files, folder), device)
        encoder._network.freeze_embeddings(freeze_embeddings)
        yield encoder
        save_encoder(encoder, folder)


def _pretrain(
    desk: Desk, files: Mapping[str, str], papers: list[Shard], freeze: bool, schedule: Schedule, device: str
) -> dict[str, Any]:
    desk.rows_in = sum(shard.rows for shard in papers)
    with _continued(desk, files, freeze, device) as encoder:
        loss = MaskedLanguage(encoder._network, encoder._reader.tokenizer)
        watched = papers[0].table().slice(0, _VALIDATION_DOCUMENTS).to_pylist()
        objective = Objective(loss, loss.collate, lambda: -loss.measure(watched), [encoder._network.head])
        return fit(objective, papers, schedule, desk.checkpoint, device, desk.progress).summary()


def pretrain(
    runner: Runner, model: Output, papers: Output, freeze: bool, schedule: Schedule, device: str
) -> Output:
    rest = (papers.shards, freeze, schedule)
    return runner.run(
        Stage("pretrain", 1), [Job((model.keys, rest), _pretrain, (model.files, *rest, device))], device
    )


@dataclass(frozen=True)
class HeldBack:
    triplets: list[Shard]
    split: Split
    most: int

    def rows(self) -> list[Row]:
        rows = (row for row in rows_of(self.triplets) if self.split.side(row["positive_id"]) == "validation")
        if not (chosen := sample(rows, self.most, "query")):
            raise SilversmithError(
                "All the triplets have one positive, so none can be held back. Give more papers."
            )
        return chosen


def reciprocal_rank(encoder: Encoder, triplets: list[Row], beta: float) -> float:
    """The mean reciprocal rank of each query's positive among all the triplets' documents."""
    texts = {row[f"{role}_id"]: row[role] for role in ("negative", "positive") for row in triplets}
    scores = encoder._scores([row["query"] for row in triplets], list(texts.values()), beta)
    own = scores[np.arange(len(triplets)), [list(texts).index(row["positive_id"]) for row in triplets]]
    return float(np.mean(1 / (scores >= own[:, None]).sum(1)))


def merit(encoder: Encoder, held_back: HeldBack) -> float:
    return reciprocal_rank(encoder, held_back.rows(), encoder._scoring.beta)


@dataclass(frozen=True)
class Recipe:
    weights: LossWeights
    freeze_embeddings: bool
    held_back: HeldBack
    schedule: Schedule


def _train(
    desk: Desk, files: Mapping[str, str], triplets: list[Shard], recipe: Recipe, device: str
) -> dict[str, Any]:
    desk.rows_in, held_back = sum(shard.rows for shard in triplets), recipe.held_back.rows()
    with _continued(desk, files, recipe.freeze_embeddings, device) as encoder:
        loss = Contrastive(encoder._network, recipe.weights)
        objective = Objective(
            loss,
            loss.collate,
            lambda: reciprocal_rank(encoder, held_back, _VALIDATION_BETA),
            [encoder._network.head],
        )
        return fit(objective, triplets, recipe.schedule, desk.checkpoint, device, desk.progress).summary()


def train_encoder(runner: Runner, model: Output, triplets: Output, recipe: Recipe, device: str) -> Output:
    job = Job(
        (model.keys, model.values, triplets.shards, recipe),
        _train,
        (model.files, triplets.shards, recipe, device),
    )
    return runner.run(Stage("train", 1), [job], device)


def bundle(trained: Output, scoring: Scoring, folder: Path) -> None:
    amend_card(storage.download(trained.files, folder), scoring=asdict(scoring))
