"""Cross-validation: each fold is scored by models that never saw it."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from silversmith.errors import SilversmithError
from silversmith.infra.engine import (
    Device,
    Folder,
    Shard,
    Shards,
    count_input,
    keep_folder,
    new_folder,
    report_progress,
    run_jobs,
    step,
    write_shards,
)
from silversmith.models.treebank.auditor import ENCODER, Auditor, load_detector, save_auditor
from silversmith.models.treebank.columns import TREE
from silversmith.models.treebank.detectors.tree_detector import Detector, Method
from silversmith.models.treebank.features.lexicon import Lexicon, load_labels
from silversmith.models.treebank.scoring.ranking import Rules
from silversmith.tasks.common.registry.shared_model import SharedModel
from silversmith.tasks.common.registry.validation import Comparison, Measure, ValidationSet
from silversmith.tasks.treebank.config import Folding, SecondOpinion
from silversmith.tasks.treebank.data.sampling import HELD_BACK, draws, is_held_back, sample
from silversmith.tasks.treebank.train.embeddings import WordStates

# The registered model reads with a network from each of this many folds.
_KEPT_NETWORKS = 3
# A tagger trains much faster than the boosters do.
_TAGGER_WORDS_FACTOR = 4


@dataclass(frozen=True)
class Material:
    """What the folds' models learn from."""

    words: Shards
    column: str
    lexicon: Folder
    encoded: WordStates | None


def _fold_of(words: pd.DataFrame, folding: Folding) -> np.ndarray:
    return (draws(words, folding.seed, "fold") * folding.folds).astype(int)


def _shards(material: Material) -> Iterator[tuple[pd.DataFrame, np.ndarray | None]]:
    """Each shard's words, with their places in the treebank, and their states."""
    for number, shard in enumerate(material.words.parts):
        words = _numbered(shard, number)
        yield words, material.encoded.of(number, words) if material.encoded else None


def _check_enough(count: int, folding: Folding) -> None:
    if not count:
        raise SilversmithError(
            f"There are too few different sentences for {folding.folds} folds. An audit takes hundreds; "
            "to score a few, give the --model that a larger audit registered."
        )


def _fit(material: Material, folding: Folding, fold: int | None) -> Any:
    """The first opinion: on all but one fold, or else on all but the sentences that are held back."""
    available = material.words.count * (1 if fold is None else 1 - 1 / folding.folds)
    most = (folding.training_words or np.inf) * (1 if material.column == TREE else _TAGGER_WORDS_FACTOR)
    words = sample(material.words, most / available, folding.seed, "training", fold)
    words = words[~is_held_back(words) if fold is None else _fold_of(words, folding) != fold]
    _check_enough(len(words), folding)
    if material.column == TREE:
        method = Method(
            folding.rich_features, folding.heads, folding.label_rounds, folding.head_rounds, folding.seed
        )
        return Detector.fit(words, Lexicon.load(material.lexicon.local()), method)
    from silversmith.models.treebank.detectors.label_detector import LabelDetector

    return LabelDetector.fit(words, material.column, load_labels(material.lexicon.local()), folding.seed)


def _with_reader(
    detector: Any, material: Material, folding: Folding, fold: int, second: SecondOpinion, device: Device
) -> Any:
    """The registered model keeps some folds' readers, so they leave the held-back sentences out too."""
    from silversmith.models.treebank.detectors.neural_parser import SentenceReader

    share, chosen = second.reader_words / material.words.count / (1 - 1 / folding.folds), []
    for words, states in _shards(material):
        is_used = (_fold_of(words, folding) != fold) & ~is_held_back(words)
        is_used &= draws(words, folding.seed, "reading", fold) < share
        chosen.append((words[is_used], np.asarray(states)[is_used]))
    words, states = pd.concat([some for some, _ in chosen]), np.concatenate([some for _, some in chosen])
    _check_enough(len(words), folding)
    reader = SentenceReader.fit(
        material.column,
        words,
        states,
        detector.label_codes(words),
        len(detector.names) + (material.column != TREE),
        epochs=second.reader_epochs,
        seed=folding.seed + fold,
        device=device.type,
        progress=lambda done: report_progress(0.15 + 0.75 * done),
    )
    return replace(detector, reader=reader)


def _numbered(shard: Shard, number: int) -> pd.DataFrame:
    return shard.table().to_pandas().assign(shard=number, row=np.arange(shard.count))


def _stored(scored: pd.DataFrame, fold: int) -> Shards:
    count_input(len(scored))
    labels = {name: "str" for name in scored if name.endswith("_label")}
    return write_shards(pa.Table.from_pandas(scored.assign(fold=fold).astype(labels), preserve_index=False))


def _saved(detector: Any, column: str, encoder: Folder | None = None) -> Folder:
    # The run's own rules go in at registration, so that changing them retrains nothing.
    save_auditor(Auditor(detector, Rules("margin", 0, 0, column=column)), folder := new_folder())
    if encoder:
        shutil.copytree(encoder.local(), folder / ENCODER)
    return keep_folder(folder)


def _validate(
    fold: int | None, material: Material, folding: Folding, second: SecondOpinion, device: Device
) -> tuple[Shards, Folder | None]:
    """A fold's scores, and its models if its reader is to be kept. With no fold, a first opinion on all."""
    detector, scores = _fit(material, folding, fold), []
    if fold is None:
        return Shards(), _saved(detector, material.column)
    if material.encoded:
        detector = _with_reader(detector, material, folding, fold, second, device)
    for number, (words, states) in enumerate(_shards(material)):
        report_progress(0.9 + 0.1 * number / len(material.words.parts))
        if (is_own := _fold_of(words, folding) == fold).any():
            scored = detector.probabilities(words[is_own], None if states is None else states[is_own])
            scores.append(_stored(scored, fold))
    is_kept = material.encoded and fold < _KEPT_NETWORKS
    return Shards.joined(scores), _saved(detector, material.column) if is_kept else None


def _assemble(whole: Folder, of_folds: list[Folder], encoder: Folder, column: str) -> Folder:
    readers: list[Any] = [load_detector(folder.local(), "cpu").reader for folder in of_folds]
    reader = replace(readers[0], networks=[one.networks[0] for one in readers])
    return _saved(replace(load_detector(whole.local(), "cpu"), reader=reader), column, encoder)


@step.coordinator()
def cross_validate(
    material: Material, folding: Folding, second: SecondOpinion, device: Device
) -> tuple[Shards, Folder]:
    """Every word's probabilities from the models of the other folds, and the model to register."""
    each = [(fold,) for fold in (*range(folding.folds), None)]
    results = run_jobs(_validate, each, material, folding, second, device)
    *of_folds, model = (folder for _, folder in results if folder)
    if material.encoded:
        (model,) = run_jobs(_assemble, [()], model, of_folds, material.encoded.encoder, material.column)
    return Shards.joined(scores for scores, _ in results), model


def _score_shard(shard: Shard, number: int, model: SharedModel, device: Device) -> Shards:
    return _stored(model.load(device).probabilities(_numbered(shard, number)), fold=-1)


@step.coordinator()
def score(treebank: Shards, model: SharedModel, device: Device) -> Shards:
    """Every word's probabilities from a model that was trained before."""
    each = [(shard, at) for at, shard in enumerate(treebank.parts)]
    return Shards.joined(run_jobs(_score_shard, each, model, device))


@step("compare")
def label_accuracy(
    words: Shards, context: dict[str, Any], model: SharedModel, device: Device
) -> float | None:
    if (auditor := model.load(device)).column != context["column"]:
        return None
    return float(auditor.probabilities(words.table().to_pandas())["label_agrees"].mean())


_ACCURACY = Measure("label_accuracy", "label accuracy", "held-out words", label_accuracy, fewest=200)
_MOST_VALIDATION_WORDS = 20_000


@step("validation set")
def _held_out_words(treebank: Shards) -> Shards:
    """Whole sentences that no registered model trains on."""
    words = sample(treebank, min(HELD_BACK, _MOST_VALIDATION_WORDS / treebank.count), "held back")
    return write_shards(pa.Table.from_pandas(words, treebank.parts[0].table().schema))


def comparison(treebank: Shards, column: str, device: Device) -> Comparison:
    own = ValidationSet(_ACCURACY, _held_out_words(treebank), {"column": column})
    return Comparison(own, (_ACCURACY,), device)
