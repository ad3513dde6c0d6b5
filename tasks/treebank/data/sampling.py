"""Choose sentences by a hash of their words, so that duplicates always go together."""

import numpy as np
import pandas as pd

from silversmith.infra.engine import Shards
from silversmith.infra.engine.hashing import draw

HELD_BACK = 0.03


def draws(words: pd.DataFrame, *parts: object) -> np.ndarray:
    """A number in [0, 1) for each word, the same throughout a sentence."""
    codes, keys = pd.factorize(words["key"])
    return np.array([draw(*parts, int(key)) for key in keys])[codes]


def sample(treebank: Shards, share: float, *parts: object) -> pd.DataFrame:
    frames = (shard.table().to_pandas() for shard in treebank.parts)
    return pd.concat([words[draws(words, *parts) < share] for words in frames], ignore_index=True)


def is_held_back(words: pd.DataFrame) -> np.ndarray:
    """No registered model trains on these, so that versions can be compared on them."""
    return draws(words, "held back") < HELD_BACK
