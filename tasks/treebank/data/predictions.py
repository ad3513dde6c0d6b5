"""Set the user's own parser or tagger beside the annotation."""

import pandas as pd

from silversmith.errors import SilversmithError
from silversmith.infra.engine import Shards, step

# A sentence is known by its words, whatever its id and its place in the file.
_KEYS = ["key", "predicate", "token_id"]


@step("match")
def count_matches(treebank: Shards, predictions: Shards) -> int:
    """Count the words that have a prediction, and refuse predictions that are about other sentences."""
    ours, theirs = (words.table(_KEYS).to_pandas() for words in (treebank, predictions))
    if not (count := len(ours.merge(theirs.drop_duplicates()))):
        raise SilversmithError(
            "No sentence of --predictions has the words of an audited one. "
            "Run your model on the audited files' own tokens."
        )
    return count


def with_predictions(words: pd.DataFrame, predictions: Shards) -> pd.DataFrame:
    theirs = predictions.table([*_KEYS, "head", "label"]).to_pandas().drop_duplicates(_KEYS)
    named = theirs.rename(columns={"head": "predicted_head", "label": "predicted_label"})
    return words.merge(named, how="left", on=_KEYS)
