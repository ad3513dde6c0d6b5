"""Sample sentences by a hash of their words, so that duplicate sentences are always chosen together."""

import numpy as np
import pandas as pd

from silversmith.infra.engine import Shards
from silversmith.infra.engine.hashing import draw

HELD_OUT_SHARE = 0.03
# The salt for the hash that assigns sentences to the validation set. Never change this value: all versions of
# a model must be compared on sentences that no version trained on.
_HELD_OUT_SALT = "held back"


def sentence_draws(words: pd.DataFrame, *salt: object) -> np.ndarray:
    """Return a pseudo-random number in [0, 1) for each word, which is the same for all words of a sentence.

    The number is a hash of the sentence's words and of `salt`, so duplicate sentences get the same number.
    """
    codes, keys = pd.factorize(words["key"])
    return np.array([draw(*salt, int(key)) for key in keys])[codes]


def sample(treebank: Shards, share: float, *salt: object) -> pd.DataFrame:
    """Return the words of a random fraction `share` of the treebank's sentences. `salt` acts as the seed."""
    frames = (shard.table().to_pandas() for shard in treebank.parts)
    return pd.concat([words[sentence_draws(words, *salt) < share] for words in frames], ignore_index=True)


def held_out_sample(treebank: Shards, max_words: int) -> pd.DataFrame:
    """Return the words of the validation sentences, which are held out of training to compare model versions.

    If there are more than `max_words` such words, return a sample of sentences with about that many.
    """
    return sample(treebank, min(HELD_OUT_SHARE, max_words / treebank.count), _HELD_OUT_SALT)


def is_held_out(words: pd.DataFrame) -> np.ndarray:
    """Return a mask of the words in the validation sentences, which are used to compare model versions."""
    return sentence_draws(words, _HELD_OUT_SALT) < HELD_OUT_SHARE
