"""Cross-validation: each fold is scored by models that never saw it.

One more job trains the model to register.
"""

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
from silversmith.infra.engine.hashing import draw
from silversmith.models.treebank.auditor import Auditor, save_auditor
from silversmith.models.treebank.detector import Detector, Method
from silversmith.models.treebank.lexicon import Lexicon
from silversmith.models.treebank.ranking import Rules
from silversmith.tasks.common.promotion.sharing import Comparison, SharedModel
from silversmith.tasks.treebank.settings import Folding

_LEXICON_WORDS = 500_000
_LABELS_AT_MOST = 1000
_HELD_BACK = 0.03


def _draws(words: pd.DataFrame, *parts: object) -> np.ndarray:
    codes, keys = pd.factorize(words["key"])
    return np.array([draw(*parts, int(key)) for key in keys])[codes]


def _fold_of(words: pd.DataFrame, folding: Folding) -> np.ndarray:
    return (_draws(words, folding.seed, "fold") * folding.folds).astype(int)


def _sample(treebank: Shards, share: float, *parts: object) -> pd.DataFrame:
    frames = (shard.table().to_pandas() for shard in treebank.parts)
    return pd.concat([words[_draws(words, *parts) < share] for words in frames], ignore_index=True)


@step()
def embed(treebank: Shards, size: int, seed: int) -> Folder:
    """Learn the lexicon: codes for the tags and labels, and FastText vectors."""
    labels = treebank.table(["head", "label"]).to_pandas()
    if (count := labels["label"].nunique()) > _LABELS_AT_MOST:
        raise SilversmithError(
            f"The treebank has {count:,} different labels. Check that its columns are in order."
        )
    words = _sample(treebank, _LEXICON_WORDS / treebank.count, seed, "lexicon")
    Lexicon.learn(words, labels, size, seed).save(folder := new_folder())
    return keep_folder(folder)


def _fit(treebank: Shards, lexicon: Folder, folding: Folding, fold: int | None) -> Detector:
    """On all but one fold, or else on all but the few sentences that versions are compared on."""
    available = treebank.count * (1 if fold is None else 1 - 1 / folding.folds)
    words = _sample(treebank, (folding.training_words or np.inf) / available, folding.seed, "training", fold)
    words = words[
        _draws(words, "held back") >= _HELD_BACK if fold is None else _fold_of(words, folding) != fold
    ]
    if words.empty:
        raise SilversmithError(
            f"There are too few different sentences for {folding.folds} folds. An audit takes hundreds; "
            "to score a few, give the --model that a larger audit registered."
        )
    method = Method(
        folding.rich_features, folding.heads, folding.label_rounds, folding.head_rounds, folding.seed
    )
    return Detector.fit(words, Lexicon.load(lexicon.local()), method)


def _numbered(shard: Shard, number: int, fold: int) -> pd.DataFrame:
    return shard.table().to_pandas().assign(shard=number, row=np.arange(shard.count), fold=fold)


def _scored(detector: Detector, words: pd.DataFrame) -> Shards:
    if words.empty:
        return Shards()
    count_input(len(words))
    scored = detector.probabilities(words).astype({"rival_label": "str", "rival_head_label": "str"})
    return write_shards(pa.Table.from_pandas(scored, preserve_index=False))


def _validate(
    fold: int | None, treebank: Shards, lexicon: Folder, folding: Folding
) -> tuple[Shards, Folder | None]:
    """A fold's scores. With no fold, the model to register."""
    detector, scores = _fit(treebank, lexicon, folding, fold), []
    if fold is None:
        # The run's own rules go in at registration, so that changing them retrains nothing.
        save_auditor(Auditor(detector, Rules("margin", 0, 0)), folder := new_folder())
        return Shards(), keep_folder(folder)
    for number, shard in enumerate(treebank.parts):
        report_progress(0.7 + 0.3 * number / len(treebank.parts))
        words = _numbered(shard, number, fold)
        scores.append(_scored(detector, words[_fold_of(words, folding) == fold]))
    return Shards.joined(scores), None


@step.coordinator()
def cross_validate(treebank: Shards, lexicon: Folder, folding: Folding) -> tuple[Shards, Folder | None]:
    """Every word's probabilities from the models of the other folds, and a model that trained on all."""
    each = [(fold,) for fold in (None, *range(folding.folds))]
    (_, model), *folds = run_jobs(_validate, each, treebank, lexicon, folding)
    return Shards.joined(scores for scores, _ in folds), model


def _score_shard(shard: Shard, number: int, model: SharedModel) -> Shards:
    return _scored(model.load(Device()).detector, _numbered(shard, number, fold=-1))


@step.coordinator()
def score(treebank: Shards, model: SharedModel) -> Shards:
    """Every word's probabilities from a model that was trained before."""
    return Shards.joined(
        run_jobs(_score_shard, [(shard, at) for at, shard in enumerate(treebank.parts)], model)
    )


@step("compare")
def label_accuracy(treebank: Shards, model: SharedModel, device: Device) -> float | None:
    """Label accuracy on the few sentences that no registered model trains on."""
    if (words := _sample(treebank, _HELD_BACK, "held back")).empty:
        return None
    scored = model.load(device).detector.probabilities(words)
    return float((scored["label_probability"] >= scored["label_p1"]).mean())


def comparison(treebank: Shards) -> Comparison:
    return Comparison("label accuracy", label_accuracy, (treebank,), Device())
