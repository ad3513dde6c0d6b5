"""Align the output of the user's own parser or tagger (`--predictions`) with the audited words."""

import pandas as pd

from silversmith.errors import SilversmithError
from silversmith.infra.engine import Shards, step

# The columns that join the user's predictions to the treebank's words. "key" is a hash of the sentence's
# words, so sentence ids and sentence order need not match.
_KEYS = ["key", "predicate", "token_id"]


@step("match")
def count_matches(treebank: Shards, predictions: Shards) -> int:
    """Count the treebank's words that also occur in the `--predictions` files. Fail if there are none."""
    annotated, predicted = (words.table(_KEYS).to_pandas() for words in (treebank, predictions))
    if not (count := len(annotated.merge(predicted.drop_duplicates()))):
        raise SilversmithError(
            "No sentence of --predictions has the words of an audited one. "
            "Run your model on the audited files' own tokens."
        )
    return count


def with_predictions(words: pd.DataFrame, predictions: Shards) -> pd.DataFrame:
    """Add the output of the user's own parser or tagger to `words`.

    The new columns are "predicted_head" and "predicted_label". They are NaN for a word with no prediction.
    """
    predicted = predictions.table([*_KEYS, "head", "label"]).to_pandas().drop_duplicates(_KEYS)
    named = predicted.rename(columns={"head": "predicted_head", "label": "predicted_label"})
    return words.merge(named, how="left", on=_KEYS)
