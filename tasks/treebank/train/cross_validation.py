"""Error detection by cross-validation (Choi et al. 2020): predict each fold with models of the other folds.

A word may be misannotated if these out-of-fold predictions contradict its annotation.
"""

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
from silversmith.models.treebank.detectors.tree_detector import TreeDetector
from silversmith.models.treebank.features.lexicon import Lexicon, load_labels
from silversmith.models.treebank.scoring.error_scores import ScoringRules
from silversmith.tasks.common.registry.shared_model import SharedModel
from silversmith.tasks.treebank.config import CrossValidation, NeuralSettings
from silversmith.tasks.treebank.data.sampling import is_held_out, sample, sentence_draws
from silversmith.tasks.treebank.train.embeddings import WordStates

# How many BiLSTMs the final saved model contains. No BiLSTM is trained for that model. Instead, one is reused
# from each of the first few cross-validation folds.
_KEPT_NETWORKS = 3
# The option --training-words limits how many words XGBoost trains on. The tagger over hashed features is much
# faster, so its limit is multiplied by this factor.
_TAGGER_WORDS_FACTOR = 4


@dataclass(frozen=True)
class TrainingData:
    """The inputs that all cross-validation folds share.

    `encoded` has the words' vectors from the pretrained encoder, or is None with `--encoder none`.
    """

    words: Shards
    column: str
    lexicon: Folder
    encoded: WordStates | None


def _fold_of(words: pd.DataFrame, settings: CrossValidation) -> np.ndarray:
    """Return each word's cross-validation fold. Duplicate sentences get the same fold."""
    return (sentence_draws(words, settings.seed, "fold") * settings.folds).astype(int)


def _words_and_states(data: TrainingData) -> Iterator[tuple[pd.DataFrame, np.ndarray | None]]:
    """Yield each shard of the treebank as a DataFrame of words, paired with the words' encoder vectors.

    The vectors are None if the audit uses no pretrained encoder.
    """
    for number, shard in enumerate(data.words.parts):
        words = _with_positions(shard, number)
        yield words, data.encoded.of(number, words) if data.encoded else None


def _check_enough(count: int, settings: CrossValidation) -> None:
    if not count:
        raise SilversmithError(
            f"There are too few different sentences for {settings.folds} folds. An audit takes hundreds; "
            "to score a few, give the --model that a larger audit registered."
        )


def _fit_detector(data: TrainingData, settings: CrossValidation, fold: int | None) -> Any:
    """Train the non-BiLSTM models on all cross-validation folds except `fold`.

    For dependency trees these are XGBoost models, and otherwise a tagger over hashed features. If `fold` is
    None, they are trained for the final saved model, and only the validation sentences are left out.
    """
    available = data.words.count * (1 if fold is None else 1 - 1 / settings.folds)
    max_words = (settings.training_words or np.inf) * (1 if data.column == TREE else _TAGGER_WORDS_FACTOR)
    words = sample(data.words, max_words / available, settings.seed, "training", fold)
    words = words[~is_held_out(words) if fold is None else _fold_of(words, settings) != fold]
    _check_enough(len(words), settings)
    if data.column == TREE:
        return TreeDetector.fit(
            words,
            Lexicon.load(data.lexicon.local()),
            rich_features=settings.rich_features,
            label_rounds=settings.label_rounds,
            head_rounds=settings.head_rounds if settings.heads else 0,
            seed=settings.seed,
        )
    from silversmith.models.treebank.detectors.label_detector import LabelDetector

    return LabelDetector.fit(words, data.column, load_labels(data.lexicon.local()), settings.seed)


def _with_neural_model(
    detector: Any,
    data: TrainingData,
    settings: CrossValidation,
    fold: int,
    neural_settings: NeuralSettings,
    device: Device,
) -> Any:
    """Train a neural parser or tagger on all folds except `fold`, and attach it to a copy of `detector`.

    The validation sentences are also left out of training. The final saved model reuses some folds' networks,
    and must not have seen the sentences on which it is evaluated.
    """
    from silversmith.models.treebank.detectors.neural_ensemble import NeuralEnsemble

    share = neural_settings.reader_words / data.words.count / (1 - 1 / settings.folds)
    chosen = []
    for words, states in _words_and_states(data):
        is_used = (_fold_of(words, settings) != fold) & ~is_held_out(words)
        is_used &= sentence_draws(words, settings.seed, "reading", fold) < share
        chosen.append((words[is_used], np.asarray(states)[is_used]))
    words = pd.concat([shard_words for shard_words, _ in chosen])
    states = np.concatenate([shard_states for _, shard_states in chosen])
    _check_enough(len(words), settings)
    neural = NeuralEnsemble.fit(
        data.column,
        words,
        states,
        detector.label_codes(words),
        # A tagger has one extra class, which all rare labels share. A dependency parser does not.
        len(detector.names) + (data.column != TREE),
        epochs=neural_settings.reader_epochs,
        seed=settings.seed + fold,
        device=device.type,
        progress=lambda done: report_progress(0.15 + 0.75 * done),
    )
    return replace(detector, neural=neural)


def _with_positions(shard: Shard, number: int) -> pd.DataFrame:
    """Return a shard's words with `shard` and `row` columns that record their place in the corpus.

    Cross-validation regroups the words by fold, and these columns are used to restore their order.
    """
    return shard.table().to_pandas().assign(shard=number, row=np.arange(shard.count))


def _write_predictions(scored: pd.DataFrame, fold: int) -> Shards:
    """Write a table of words and their predictions to Parquet, with a column for the fold's number.

    Label columns are cast to strings, so that an all-null column has the same type as in the other files.
    """
    count_input(len(scored))
    labels = {name: "str" for name in scored if name.endswith("_label")}
    return write_shards(pa.Table.from_pandas(scored.assign(fold=fold).astype(labels), preserve_index=False))


def _save_model(detector: Any, column: str, encoder: Folder | None = None) -> Folder:
    """Save a trained parser or tagger (`detector`) in a new folder, with a copy of `encoder` if given."""
    # Save placeholder scoring rules. The real thresholds and weights are written when the model is
    # registered, so that changing them does not invalidate the cached training.
    save_auditor(Auditor(detector, ScoringRules("margin", 0, 0, {}, column)), folder := new_folder())
    if encoder:
        shutil.copytree(encoder.local(), folder / ENCODER)
    return keep_folder(folder)


def _run_fold(
    fold: int | None,
    data: TrainingData,
    settings: CrossValidation,
    neural_settings: NeuralSettings,
    device: Device,
) -> tuple[Shards, Folder | None]:
    """Train on all cross-validation folds except `fold`, and return (predictions for `fold`, saved model).

    The saved model is None unless the final model will reuse this fold's BiLSTM.

    If `fold` is None, train and save the rest of the final model: its XGBoost models, or its tagger over
    hashed features. There are then no predictions.
    """
    detector, predictions = _fit_detector(data, settings, fold), []
    if fold is None:
        return Shards(), _save_model(detector, data.column)
    if data.encoded:
        detector = _with_neural_model(detector, data, settings, fold, neural_settings, device)
    for number, (words, states) in enumerate(_words_and_states(data)):
        report_progress(0.9 + 0.1 * number / len(data.words.parts))
        if (in_fold := _fold_of(words, settings) == fold).any():
            scored = detector.probabilities(words[in_fold], None if states is None else states[in_fold])
            predictions.append(_write_predictions(scored, fold))
    is_kept = data.encoded and fold < _KEPT_NETWORKS
    return Shards.concat(predictions), _save_model(detector, data.column) if is_kept else None


def _assemble_model(full_model: Folder, fold_models: list[Folder], encoder: Folder, column: str) -> Folder:
    """Assemble and save the final model, which can audit new sentences after cross-validation.

    `full_model` holds the XGBoost models or the tagger over hashed features, trained on all folds. This adds
    the pretrained `encoder`, and an ensemble of one BiLSTM from each of `fold_models`.
    """
    ensembles: list[Any] = [load_detector(folder.local(), "cpu").neural for folder in fold_models]
    neural = replace(ensembles[0], networks=[ensemble.networks[0] for ensemble in ensembles])
    return _save_model(replace(load_detector(full_model.local(), "cpu"), neural=neural), column, encoder)


@step.coordinator()
def cross_validate(
    data: TrainingData, settings: CrossValidation, neural_settings: NeuralSettings, device: Device
) -> tuple[Shards, Folder]:
    """Return every word's out-of-fold probabilities, and a final model for auditing new sentences."""
    jobs = [(fold,) for fold in (*range(settings.folds), None)]
    results = run_jobs(_run_fold, jobs, data, settings, neural_settings, device)
    *fold_models, model = (folder for _, folder in results if folder)
    if data.encoded:
        (model,) = run_jobs(_assemble_model, [()], model, fold_models, data.encoded.encoder, data.column)
    return Shards.concat(predictions for predictions, _ in results), model


def _score_shard(shard: Shard, number: int, model: SharedModel, device: Device) -> Shards:
    return _write_predictions(model.load(device).probabilities(_with_positions(shard, number)), fold=-1)


@step.coordinator()
def score(treebank: Shards, model: SharedModel, device: Device) -> Shards:
    """Compute the probability of each word's annotation with an already trained model.

    There is no cross-validation, so the result's "fold" column is -1.
    """
    jobs = [(shard, at) for at, shard in enumerate(treebank.parts)]
    return Shards.concat(run_jobs(_score_shard, jobs, model, device))
