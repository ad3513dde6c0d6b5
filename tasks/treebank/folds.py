"""Cross-validation: each fold is scored by models that never saw it.

One more job trains the model to register.
"""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from silversmith.errors import SilversmithError
from silversmith.infra import storage
from silversmith.infra.registry import Serving
from silversmith.models.bundle import amend_card
from silversmith.models.treebank.auditor import Auditor, save_auditor
from silversmith.models.treebank.detector import Detector, Method
from silversmith.models.treebank.lexicon import Lexicon
from silversmith.models.treebank.ranking import Rules
from silversmith.tasks.jobs import Desk, Job
from silversmith.tasks.loading import SharedModel
from silversmith.tasks.seeds import draw
from silversmith.tasks.shards import Output, Shard
from silversmith.tasks.stages import Runner, Stage

SERVING = Serving(
    "treebank",
    Path(__file__).with_name("served.py"),
    [{"text": "1\tBirds\tbird\tNOUN\t_\t_\t2\tnsubj\t_\t_\n2\tsing\tsing\tVERB\t_\t_\t0\troot\t_\t_\n"}],
    ("gensim", "pandas"),
)

_LEXICON_WORDS = 500_000
_LABELS_AT_MOST = 1000
_HELD_BACK = 0.03


@dataclass(frozen=True)
class Folding:
    folds: int
    training_words: int | None
    seed: int

    def fold_of(self, words: pd.DataFrame) -> np.ndarray:
        return (_draws(words, self.seed, "fold") * self.folds).astype(int)


def _draws(words: pd.DataFrame, *parts: object) -> np.ndarray:
    codes, keys = pd.factorize(words["key"])
    return np.array([draw(*parts, int(key)) for key in keys])[codes]


def _sample(shards: Sequence[Shard], share: float, *parts: object) -> pd.DataFrame:
    frames = (shard.table().to_pandas() for shard in shards)
    return pd.concat([words[_draws(words, *parts) < share] for words in frames], ignore_index=True)


def _held_back(words: pd.DataFrame) -> np.ndarray:
    return _draws(words, "held back") < _HELD_BACK


def merit(auditor: Auditor, shards: list[Shard]) -> float | None:
    """Label accuracy on the few sentences that no registered model trains on."""
    if (words := _sample(shards, _HELD_BACK, "held back")).empty:
        return None
    scored = auditor._detector.probabilities(words)
    return float((scored["label_probability"] >= scored["label_p1"]).mean())


def _embed(desk: Desk, shards: list[Shard], size: int, seed: int) -> None:
    desk.rows_in = sum(shard.rows for shard in shards)
    labels = pd.concat(shard.table(["head", "label"]).to_pandas() for shard in shards)
    if (count := labels["label"].nunique()) > _LABELS_AT_MOST:
        raise SilversmithError(
            f"The treebank has {count:,} different labels. Check that its columns are in order."
        )
    lexicon = Lexicon.learn(
        _sample(shards, _LEXICON_WORDS / desk.rows_in, seed, "lexicon"), labels, size, seed
    )
    with desk.scratch() as folder:
        lexicon.save(folder)


def embed(runner: Runner, words: Output, size: int, seed: int) -> Output:
    return runner.run(
        Stage("embed", 1), [Job((words.digests, size, seed), _embed, (words.shards, size, seed))]
    )


def _fit(
    shards: list[Shard], lexicon: Mapping[str, str], folding: Folding, method: Method, held_out: int | None
) -> Detector:
    available = sum(shard.rows for shard in shards) * (1 if held_out is None else 1 - 1 / folding.folds)
    words = _sample(
        shards, (folding.training_words or np.inf) / available, folding.seed, "training", held_out
    )
    words = words[~_held_back(words) if held_out is None else folding.fold_of(words) != held_out]
    if words.empty:
        raise SilversmithError(
            f"There are too few different sentences for {folding.folds} folds. An audit takes hundreds; "
            "to score a few, give the --model that a larger audit registered."
        )
    with tempfile.TemporaryDirectory() as scratch:
        return Detector.fit(words, Lexicon.load(storage.download(lexicon, Path(scratch))), method)


def _write_scores(desk: Desk, detector: Detector, words: pd.DataFrame) -> None:
    if len(words):
        desk.rows_in += len(words)
        scored = detector.probabilities(words).astype({"rival_label": "str", "rival_head_label": "str"})
        desk.write(pa.Table.from_pandas(scored, preserve_index=False))


def _score_fold(
    desk: Desk, shards: list[Shard], lexicon: Mapping[str, str], folding: Folding, method: Method, fold: int
) -> None:
    detector = _fit(shards, lexicon, folding, method, fold)
    for number, shard in enumerate(shards):
        desk.progress(0.7 + 0.3 * number / len(shards))
        words = shard.table().to_pandas().assign(shard=number, row=np.arange(shard.rows), fold=fold)
        _write_scores(desk, detector, words[folding.fold_of(words) == fold])


def _train_on_all(
    desk: Desk, shards: list[Shard], lexicon: Mapping[str, str], folding: Folding, method: Method
) -> None:
    with desk.scratch() as folder:
        # `bundle` puts the run's own rules in, so that changing them retrains nothing.
        save_auditor(Auditor(_fit(shards, lexicon, folding, method, None), Rules("margin", 0, 0)), folder)


def cross_validate(
    runner: Runner, words: Output, lexicon: Output, folding: Folding, method: Method
) -> Output:
    """Its shards hold every word's probabilities, and its files the model that was trained on all folds."""
    inputs, shared = (
        (words.digests, lexicon.keys, folding, method),
        (words.shards, lexicon.files, folding, method),
    )
    folds = [Job((inputs, fold), _score_fold, (*shared, fold)) for fold in range(folding.folds)]
    return runner.run(Stage("cross-validate", 1), [Job(inputs, _train_on_all, shared), *folds])


def bundle(validated: Output, rules: Rules, folder: Path) -> None:
    amend_card(storage.download(validated.files, folder), rules=asdict(rules))


def _score_shard(desk: Desk, shard: Shard, number: int, model: SharedModel) -> None:
    words = shard.table().to_pandas().assign(shard=number, row=np.arange(shard.rows), fold=-1)
    _write_scores(desk, model.load()._detector, words)


def score_with(runner: Runner, words: Output, model: SharedModel) -> Output:
    jobs = [
        Job((shard.digest, at, model.digest), _score_shard, (shard, at, model))
        for at, shard in enumerate(words.shards)
    ]
    return runner.run(Stage("score", 1), jobs)
