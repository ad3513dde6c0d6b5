"""The jobs that fit a checker, tune it on labelled claims, and bundle it for the registry."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from silversmith.errors import SilversmithError
from silversmith.infra import storage
from silversmith.infra.registry import Serving
from silversmith.models.bundle import amend_card
from silversmith.models.factcheck.checker import Checker, load_checker, save_checker
from silversmith.models.factcheck.network import Network, collate
from silversmith.tasks.factcheck.evaluation import check_rows, evaluate
from silversmith.tasks.factcheck.examples import Encoding, load_encoder
from silversmith.tasks.factcheck.metrics import roc_auc
from silversmith.tasks.factcheck.pairs import Labelled
from silversmith.tasks.holdout import rows_of, sample
from silversmith.tasks.jobs import Desk, Job
from silversmith.tasks.shards import Output, Shard
from silversmith.tasks.stages import Runner, Stage
from silversmith.tasks.training import Objective, Schedule, all_cores, fit

# At this rate, validation takes about a fifth of --max-minutes on two cores.
_VALIDATION_CLAIMS_A_MINUTE = 30

SERVING = Serving(
    "factcheck",
    Path(__file__).with_name("served.py"),
    [
        {
            "text": "The ferry left Oban at noon. It reached Mull an hour later.",
            "claim": "The ferry left Mull at noon.",
        }
    ],
)


@dataclass(frozen=True)
class Design:
    encoding: Encoding
    pointer_weight: float
    match_features: bool
    freeze_embeddings: bool
    label_smoothing: float
    novelty_penalty: float
    validation_claims: int


def _held_back(claims: Sequence[Shard], most: int) -> Labelled:
    rows = sample(rows_of(claims, "validation"), most, "claim")
    if len({row["label"] for row in rows}) < 2:
        raise SilversmithError(
            "Too few claims are left to validate on. Training takes at least two articles of several "
            "sentences, and hundreds to be of use. Give more, or raise --validation-share."
        )
    by_article = sorted(rows, key=lambda row: row["id"])
    return Labelled([row | {"label": row["label"] == "CORRECT"} for row in by_article])


def _auc(checker: Checker, labelled: Labelled) -> float:
    scores = [verdict.score for verdict in check_rows(checker, labelled.rows)]
    return roc_auc([row["label"] for row in labelled.rows], scores)


def merit(checker: Checker, labelled: Labelled | None, claims: list[Shard], most: int) -> float:
    return _auc(checker, labelled or _held_back(claims, most))


def _train(
    desk: Desk, examples: list[Shard], claims: list[Shard], design: Design, schedule: Schedule, device: str
) -> dict[str, Any]:
    desk.rows_in = sum(shard.rows for shard in examples)
    affordable = max(int(_VALIDATION_CLAIMS_A_MINUTE * (schedule.max_minutes or 1e6)), 40)
    held_back = _held_back(claims, min(design.validation_claims, affordable))
    torch.manual_seed(schedule.seed)
    network = Network.start_from(design.encoding.encoder.name, design.pointer_weight, design.match_features)
    network.classifier.get_input_embeddings().requires_grad_(not design.freeze_embeddings)
    network.label_smoothing = design.label_smoothing
    checker = Checker(network, load_encoder(design.encoding), design.novelty_penalty)

    def validate() -> float:
        return _auc(checker, held_back)

    objective = Objective(
        network, collate, validate, heads=[head for head in (network.matches, network.pointers) if head]
    )
    with all_cores(), desk.scratch() as folder:
        history = fit(objective, examples, schedule, desk.checkpoint, device, desk.progress)
        synthetic = evaluate(checker, held_back, tune=True)
        save_checker(checker, folder)
    return {"history": history.summary(), "synthetic": synthetic}


def train_checker(
    runner: Runner, examples: Output, claims: Output, design: Design, schedule: Schedule, device: str
) -> Output:
    inputs = (examples.digests, claims.digests, design, schedule)
    job = Job(inputs, _train, (examples.shards, claims.shards, design, schedule, device))
    return runner.run(Stage("train", 1), [job], device)


def _tune(desk: Desk, files: Mapping[str, str], labelled: Labelled, device: str) -> dict[str, Any]:
    desk.rows_in = len(labelled.rows)
    with all_cores(), tempfile.TemporaryDirectory() as scratch:
        checker = load_checker(storage.download(files, Path(scratch)), device)
        return evaluate(checker, labelled, tune=True, progress=desk.progress)


def tune_checker(runner: Runner, trained: Output, labelled: Labelled, device: str) -> Output:
    job = Job((trained.keys, trained.values, labelled), _tune, (trained.files, labelled, device))
    return runner.run(Stage("evaluate", 1), [job], device)


def bundle(trained: Output, evaluation: Mapping[str, Any], folder: Path) -> None:
    """Write the trained checker with this evaluation's thresholds."""
    storage.download(trained.files, folder)
    amend_card(
        folder,
        threshold=evaluation["model"]["threshold"],
        baseline_threshold=evaluation["baseline"]["threshold"],
    )
