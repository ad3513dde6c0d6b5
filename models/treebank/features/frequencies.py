"""Count how often each kind of dependency arc occurs, because a rare kind suggests an annotation error.

Plain counts complement XGBoost, which can memorise a rare annotation and then find it probable.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from silversmith.models.treebank.features.arcs import ArcFeaturizer
from silversmith.models.treebank.features.lexicon import normalize_form
from silversmith.models.treebank.sentences import map_distinct, without_subtype

# Two conditional distributions are counted, each given as (condition, outcome). "place" is P(head's POS tag,
# head's side | word's relation, word's POS tag). "use" is P(word's relation | word's form).
_PATTERNS = {
    "place": (["relation", "tag"], ["head_tag", "side"]),
    "use": (["form"], ["relation"]),
}


def _arcs(words: pd.DataFrame, featurizer: ArcFeaturizer) -> pd.DataFrame:
    head = featurizer.trees.head[:-1]
    return pd.DataFrame(
        {
            "form": map_distinct(words["form"], normalize_form),
            "relation": map_distinct(words["label"], without_subtype),
            "tag": featurizer.tags[:-1],
            "head_tag": featurizer.tags[head],
            "side": head > featurizer.trees.rows,
        }
    )


@dataclass(frozen=True)
class ArcFrequencies:
    """Counts of dependency arcs in a treebank, used to spot rare arcs, which may be annotation errors.

    One table counts (relation, POS tag, head's POS tag, direction), and another counts (word form, relation).
    """

    counts: dict[str, pd.DataFrame]

    @classmethod
    def count(cls, words: pd.DataFrame, featurizer: ArcFeaturizer) -> "ArcFrequencies":
        arcs = _arcs(words, featurizer)
        return cls(
            {
                name: arcs.value_counts(condition + outcome).reset_index()
                for name, (condition, outcome) in _PATTERNS.items()
            }
        )

    def rarities(self, words: pd.DataFrame, featurizer: ArcFeaturizer) -> dict[str, np.ndarray]:
        """Return two measures of how unusual each word's arc is in the treebank.

        "place_rarity" is -log P(head's POS tag, head's side | word's relation, word's POS tag).
        "use_rarity" is -log P(word's relation | word's form).

        The word itself adds 1 to each count, so that an unseen arc gets a finite value.
        """
        arcs, rarities = _arcs(words, featurizer), {}
        for name, (condition, outcome) in _PATTERNS.items():
            joint, marginal = (
                arcs.join(self.counts[name].groupby(keys)["count"].sum(), on=keys)["count"]
                .fillna(0)
                .to_numpy()
                for keys in (condition + outcome, condition)
            )
            rarities[f"{name}_rarity"] = np.log((marginal + 1) / (joint + 1))
        return rarities

    def save(self, folder: Path) -> None:
        for name, counts in self.counts.items():
            counts.to_parquet(folder / f"habit-{name}.parquet")

    @classmethod
    def load(cls, folder: Path) -> "ArcFrequencies":
        return cls({name: pd.read_parquet(folder / f"habit-{name}.parquet") for name in _PATTERNS})
