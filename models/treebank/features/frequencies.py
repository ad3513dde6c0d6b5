"""How often a treebank does what an arc does.

Plain counts notice a rare habit that boosted trees have learned.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from silversmith.models.treebank.features.arcs import Context
from silversmith.models.treebank.features.lexicon import plain
from silversmith.models.treebank.features.ud_rules import relations_of

# For each habit: what is given, and what the annotation then says.
_HABITS = {
    "place": (["relation", "tag"], ["head_tag", "side"]),
    "use": (["form"], ["relation"]),
}


def _arcs(words: pd.DataFrame, context: Context) -> pd.DataFrame:
    head = context.trees.head[:-1]
    codes, forms = pd.factorize(words["form"])
    return pd.DataFrame(
        {
            "form": np.array([plain(form) for form in forms], object)[codes],
            "relation": relations_of(words),
            "tag": context.tags[:-1],
            "head_tag": context.tags[head],
            "side": head > context.trees.rows,
        }
    )


@dataclass(frozen=True)
class Habits:
    counts: dict[str, pd.DataFrame]

    @classmethod
    def count(cls, words: pd.DataFrame, context: Context) -> "Habits":
        arcs = _arcs(words, context)
        return cls(
            {
                name: arcs.value_counts(given + chosen).reset_index()
                for name, (given, chosen) in _HABITS.items()
            }
        )

    def rarities(self, words: pd.DataFrame, context: Context) -> dict[str, np.ndarray]:
        """The negative log share of each word's choices, as though it alone were added to the counts."""
        arcs, found = _arcs(words, context), {}
        for name, (given, chosen) in _HABITS.items():
            part, whole = (
                arcs.join(self.counts[name].groupby(keys)["count"].sum(), on=keys)["count"]
                .fillna(0)
                .to_numpy()
                for keys in (given + chosen, given)
            )
            found[f"{name}_rarity"] = np.log((whole + 1) / (part + 1))
        return found

    def save(self, folder: Path) -> None:
        for name, counts in self.counts.items():
            counts.to_parquet(folder / f"habit-{name}.parquet")

    @classmethod
    def load(cls, folder: Path) -> "Habits":
        return cls({name: pd.read_parquet(folder / f"habit-{name}.parquet") for name in _HABITS})
