"""Compute what all cross-validation folds share: the vocabulary, FastText vectors and encoder vectors."""

from dataclasses import dataclass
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
    run_jobs,
    step,
    write_shards,
)
from silversmith.models.nn.pretrained import Pretrained, pick_device
from silversmith.models.treebank.columns import TREE, is_feature
from silversmith.models.treebank.detectors.encoder_context import Pooling, distinct_passages
from silversmith.models.treebank.features.lexicon import Lexicon, by_frequency, save_labels
from silversmith.models.treebank.formats.conllu_labels import features_of
from silversmith.network_cache import keep_loaded
from silversmith.tasks.treebank.data.sampling import sample

_LEXICON_WORDS = 500_000
_MAX_RELATIONS = 1000
_MAX_LABELS, _MIN_LABEL_COUNT = 400, 4


@dataclass(frozen=True)
class WordStates:
    """The vectors that a frozen pretrained encoder gave a treebank's words, and that encoder's saved files.

    `states` has one Parquet shard for each of the treebank's shards. Text that is repeated within a shard has
    its vectors stored only once.
    """

    encoder: Folder
    pooling: Pooling
    states: Shards

    def of(self, number: int, words: pd.DataFrame) -> np.ndarray:
        """Return the encoder's vector for each word in shard `number` of the treebank.

        `words` must hold all the rows of that shard, in order.
        """
        column = self.states.parts[number].table()["state"].combine_chunks()
        states = np.frombuffer(column.buffers()[1], np.float16, len(column) * column.type.byte_width // 2)
        return states.reshape(len(column), -1)[distinct_passages(words, self.pooling)[1]]


def _refuse_uniform(treebank: Shards, column: str, label: str) -> None:
    """Raise an error saying that every word has the same label, and suggest other `--column` values."""
    advice = "Choose another --column: tree, upos, xpos, ner, srl or a feature's name"
    if is_feature(column):
        cells = treebank.table(["feats"])["feats"].unique().to_pylist()
        names = sorted({name for feats in cells for name in features_of(feats)})
        advice += f". The features here are {', '.join(names[:40])}" if names else ""
    raise SilversmithError(f"Every word's {column} is {label}, so there is nothing to audit. {advice}.")


@step()
def embed(treebank: Shards, column: str, size: int, seed: int) -> Folder:
    """Build and save the treebank's vocabulary.

    If `column` is "tree", the vocabulary has the dependency labels, the frequent forms, tags and suffixes,
    and FastText vectors of `size` dimensions. For other annotation, such as POS tags, it is only a list of
    labels.
    """
    labels, folder = treebank.table(["head", "label"]).to_pandas(), new_folder()
    if column != TREE:
        if len(names := by_frequency(labels["label"])) == 1:
            _refuse_uniform(treebank, column, names[0])
        # Save only the frequent labels. The taggers put all the others into one extra class, and so still
        # learn how likely a word is to have some rare label.
        common = int((labels["label"].value_counts() >= _MIN_LABEL_COUNT).sum())
        save_labels(names[: np.clip(common, 2, _MAX_LABELS)], folder)
        return keep_folder(folder)
    if (count := labels["label"].nunique()) > _MAX_RELATIONS:
        raise SilversmithError(
            f"The treebank has {count:,} different labels. Check that its columns are in order."
        )
    words = sample(treebank, _LEXICON_WORDS / treebank.count, seed, "lexicon")
    Lexicon.learn(words, labels, size, seed).save(folder)
    return keep_folder(folder)


@step()
def cut_encoder(encoder: Pretrained, pooling: Pooling) -> Folder:
    """Save a copy of the pretrained encoder that has only the layers which the audit uses."""
    from silversmith.models.treebank.detectors.word_encoder import save_encoder

    save_encoder(encoder, pooling, folder := new_folder())
    return keep_folder(folder)


@keep_loaded()
def _encoder(files: Folder, device: str) -> Any:
    from silversmith.models.treebank.detectors.word_encoder import WordEncoder

    return WordEncoder.load(files.local(), pick_device(device))


def _encode_shard(shard: Shard, files: Folder, pooling: Pooling, device: Device) -> Shards:
    count_input(shard.count)
    passages, _ = distinct_passages(shard.table().to_pandas(), pooling)
    states = _encoder(files, device.type).states(passages)
    column = pa.Array.from_buffers(pa.binary(states[0].nbytes), len(states), [None, pa.py_buffer(states)])
    return write_shards(pa.table({"state": column}))


@step.coordinator()
def encode(treebank: Shards, encoder: Folder, pooling: Pooling, device: Device) -> WordStates:
    """Compute every word's vector with the frozen encoder, once, for all folds and epochs to reuse."""
    states = run_jobs(_encode_shard, [(shard,) for shard in treebank.parts], encoder, pooling, device)
    return WordStates(encoder, pooling, Shards.concat(states))
