"""The review page's data: candidates, their sentences and patterns, and like cases annotated otherwise."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from silversmith.models.treebank.lexicon import plain
from silversmith.models.treebank.ranking import FINDING, records
from silversmith.models.treebank.trees import Trees

_SIMILAR = 3
_COMMON_WORD = 20
_WORDS_AROUND = 5


class Review:
    """`judged` has every word in order, numbered from 0."""

    def __init__(self, judged: pd.DataFrame) -> None:
        self.judged, self.trees = judged, Trees(judged)
        codes, forms = pd.factorize(judged["form"])
        lowered = np.array([plain(form) for form in forms], object)[codes]
        endings = np.array([f"…{form[-1:]}" for form in forms], object)[codes]
        tags = judged["upos"].where(
            judged["upos"] != "_", judged["xpos"].str.replace(r".*\+", "", regex=True)
        )
        self.forms = judged["form"].to_numpy(object)
        self.word, self.words = pd.factorize(np.append(lowered, ""))
        self.tag, self.tags = pd.factorize(
            np.append(tags.where(tags != "_", endings).to_numpy(object), "root")
        )

    def _suggested_heads(self, candidates: pd.DataFrame) -> np.ndarray:
        heads = candidates["suggested_head"].to_numpy()
        return np.where(heads == 0, self.trees.none, self.trees.first[candidates.index] + heads - 1)

    def patterns(self, candidates: pd.DataFrame) -> list[str]:
        """Candidates share a pattern if the same change is suggested for like words under like heads."""
        rows, frequent = candidates.index.to_numpy(), np.bincount(self.word) >= _COMMON_WORD
        words = np.where(
            frequent[self.word[rows]], "“" + self.words[self.word[rows]] + "”", self.tags[self.tag[rows]]
        )
        old, new = (
            self.tags[self.tag[heads]] for heads in (self.trees.head[rows], self._suggested_heads(candidates))
        )
        parts = zip(
            words,
            candidates["kind"],
            candidates["label"],
            old,
            candidates["suggested_label"],
            new,
            strict=True,
        )
        return [
            f"{word}: {label} of {head} → {other}"
            + (f" of {'another ' * (head == target)}{target}" if kind == "head" else "")
            for word, kind, label, head, other, target in parts
        ]

    def _similar(self, candidates: pd.DataFrame) -> list[list[int]]:
        """For each candidate, trusted words that have the arc suggested for it, most alike first."""

        def described(rows: np.ndarray, heads: np.ndarray, labels: pd.Series) -> pd.DataFrame:
            sides = {
                "word": self.word[rows],
                "tag": self.tag[rows],
                "head": self.word[heads],
                "head_tag": self.tag[heads],
            }
            return pd.DataFrame({"row": rows, "label": labels.to_numpy(), "side": heads > rows, **sides})

        wanted = described(
            candidates.index.to_numpy(), self._suggested_heads(candidates), candidates["suggested_label"]
        )
        trusted = self.judged[["label", "score"]][~self.judged["flagged"]].sort_values("score", kind="stable")
        known = described(trusted.index.to_numpy(), self.trees.head[trusted.index], trusted["label"])
        found: dict[int, dict[int, None]] = {row: {} for row in wanted["row"]}
        for likeness in (["word", "head"], ["word", "head_tag"], ["tag", "head"], ["tag", "head_tag"]):
            keys = ["label", "side", *likeness]
            pairs = wanted.merge(known.groupby(keys).head(_SIMILAR), on=keys)
            for row, other in zip(pairs["row_x"], pairs["row_y"], strict=True):
                if other != row and len(found[row]) < _SIMILAR:
                    found[row][other] = None
        return [list(others) for others in found.values()]

    def _snippet(self, row: int) -> dict[str, Any]:
        head = row if self.trees.head[row] == self.trees.none else int(self.trees.head[row])
        start = max(min(row, head) - _WORDS_AROUND, int(self.trees.first[row]))
        end = min(max(row, head) + _WORDS_AROUND, int(self.trees.last[row])) + 1
        return {
            "forms": self.forms[start:end].tolist(),
            "word": row - start,
            "head": head - start,
            "sent_id": self.judged["sent_id"].iat[row],
        }

    def sentence_texts(self, candidates: pd.DataFrame) -> list[str]:
        return [
            " ".join(self.forms[self.trees.first[row] : self.trees.last[row] + 1]) for row in candidates.index
        ]

    def page_data(self, candidates: pd.DataFrame, labels: Sequence[str]) -> dict[str, Any]:
        rows, similar = records(candidates, ["file", *FINDING, "pattern"]), self._similar(candidates)
        heads = self.judged["head"].to_numpy()
        relations = self.judged["label"].to_numpy(object)
        sentences = {}
        for record, row, others in zip(rows, candidates.index, similar, strict=True):
            within = slice(first := int(self.trees.first[row]), self.trees.last[row] + 1)
            record.update(tree=first, similar=others, score=round(record["score"], 4))
            columns = {
                "forms": self.forms[within],
                "tags": self.tags[self.tag[within]],
                "heads": heads[within],
                "labels": relations[within],
            }
            sentences[first] = {name: values.tolist() for name, values in columns.items()}
        snippets = {row: self._snippet(row) for row in sorted({row for others in similar for row in others})}
        return {"candidates": rows, "trees": sentences, "snippets": snippets, "labels": list(labels)}
