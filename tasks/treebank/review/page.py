"""Build the HTML page on which a person reviews possible errors, with similar cases from the corpus."""

import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from silversmith.infra.engine.hashing import fingerprint
from silversmith.models.treebank.columns import ENTITIES, ROLES, TREE, label_pattern, without_prefix
from silversmith.models.treebank.features.lexicon import normalize_form
from silversmith.models.treebank.findings import fields_of, records
from silversmith.models.treebank.formats.tag_schemes import decode
from silversmith.models.treebank.scoring.patterns import PatternFinder
from silversmith.models.treebank.sentences import MAX_DEPTH, NONE
from silversmith.tasks.common.reports.report import Table, render
from silversmith.tasks.treebank.review.decisions import FORMAT_VERSION, Decision

_SIMILAR = 3
_WORDS_AROUND = 5
_SAMPLED_WORDS = 2000


def _runs_right_to_left(forms: np.ndarray) -> bool:
    """Return whether most letters in a sample of the words are of a right-to-left script."""
    letters = "".join(forms[:: 1 + len(forms) // _SAMPLED_WORDS])
    directions = [unicodedata.bidirectional(letter) for letter in letters]
    return directions.count("R") + directions.count("AL") > directions.count("L")


class ReviewPage(PatternFinder):
    """Collects the data that the review page's JavaScript needs, and renders the page."""

    def _match_keys(self, words: pd.DataFrame, links: np.ndarray, label: str) -> pd.DataFrame:
        """Describe each word by the values that are compared to find words in a similar construction.

        The values are the word's label, form and POS tag, and the form, tag and direction of its head.
        `links` has the row number of each head (for semantic roles, of the predicate). The argument `label`
        names the column of `words` to read: "label" or "suggested_label".
        """
        rows = words.index.to_numpy()
        sides = {"word": self.word[rows], "tag": self.tag[rows], "link": self.word[links]}
        sides |= {"link_tag": self.tag[links], "side": links > rows}
        return pd.DataFrame({"row": rows, "last": rows, "label": words[label].to_numpy(), **sides})

    def _entities(self, trusted: pd.DataFrame) -> pd.DataFrame:
        """List the entities that can be shown to a reviewer as correctly annotated examples.

        `trusted` holds the words that are not flagged as possible errors. An entity is listed if its first
        word is trusted. Trusted words with the tag "O" are listed too, as examples of non-entities.
        """
        # Decode the BIO tags of the whole corpus at once. An entity cannot run on into the next sentence,
        # because every entity begins with a B- tag.
        spans = pd.DataFrame(decode(self.scored["label"].tolist()), columns=["row", "end", "label"])
        names = [
            normalize_form(" ".join(self.forms[row:end])) for row, end, _ in spans.itertuples(index=False)
        ]
        outside = trusted[trusted["label"] == "O"].index
        others = pd.DataFrame(
            {"row": outside, "last": outside, "label": "O", "name": self.words[self.word[outside]]}
        )
        entities = spans.assign(last=spans["end"] - 1, name=names).drop(columns="end")
        return pd.concat([entities[entities["row"].isin(trusted.index)], others]).astype({"name": object})

    def _similar(self, candidates: pd.DataFrame) -> list[list[tuple[int, int]]]:
        """For each suggested correction, find similar words in the corpus that already have that annotation.

        The review page shows them as evidence for the correction. Each match is a (first, last) pair of row
        numbers, because an entity can have several words. Matches with the same form come before those with
        only the same POS tag. Words that are flagged as possible errors are not used.
        """
        trusted = self.scored[["label", "score"]][~self.scored["flagged"]].sort_values("score", kind="stable")
        wanted = self._match_keys(candidates, self._suggested_links(candidates), "suggested_label")
        if self.column == ENTITIES:
            known, match_levels = self._entities(trusted), [["name"]]
            wanted["name"] = np.array([normalize_form(form) for form in candidates["form"]], object)
        else:
            # For semantic roles, a word has a row for each predicate of its sentence. Drop the rows that
            # repeat a word with the same role, so that no example is shown twice.
            trusted = trusted[
                ~self.scored.loc[trusted.index, ["file", "line", "token_id", "label"]].duplicated()
            ]
            known = self._match_keys(trusted, self.link[trusted.index], "label")
            match_levels = [["side", own, link] for own in ("word", "tag") for link in ("link", "link_tag")]
        found: dict[int, dict[tuple[int, int], None]] = {row: {} for row in wanted["row"]}
        for match_level in match_levels:
            keys = ["label", *match_level]
            pairs = wanted.merge(known.groupby(keys).head(_SIMILAR), on=keys)
            for row, other, last in zip(pairs["row_x"], pairs["row_y"], pairs["last_y"], strict=True):
                if other != row and len(found[row]) < _SIMILAR:
                    found[row][int(other), int(last)] = None
        return [list(others) for others in found.values()]

    def _snippet(self, row: int, last: int) -> dict[str, Any]:
        """Return an excerpt of a sentence, which the review page shows as evidence for a correction.

        The excerpt is built around a word or an entity that already has the suggested annotation. `row` and
        `last` are the row numbers of its first and last word. The excerpt also covers its head, and a few
        more words on both sides.
        """
        link = row if self.link[row] == self.trees.none else int(self.link[row])
        start = max(min(row, link) - _WORDS_AROUND, int(self.trees.first[row]))
        end = min(max(last, link) + _WORDS_AROUND, int(self.trees.last[row])) + 1
        return {
            "forms": self.forms[start:end].tolist(),
            "token_id": row - start + 1,
            "last_token_id": last - start + 1,
            "head": link - start + 1,
            "sent_id": self.scored["sent_id"].iat[row],
        }

    def sentence_texts(self, candidates: pd.DataFrame) -> list[str]:
        """Return the text of the sentence around each possible error in `candidates`."""
        return [
            " ".join(self.forms[self.trees.first[row] : self.trees.last[row] + 1]) for row in candidates.index
        ]

    def _sentences(self, firsts: Sequence[int]) -> dict[int, dict[str, Any]]:
        """Return the words and annotation of the sentences that the review page displays.

        `firsts` has the row number of each sentence's first word. These numbers are also the keys of the
        result.
        """
        names = ["file", "sent_id", "predicate"]
        starts = self.scored.loc[self.scored["token_id"] == 1, names]
        starts = starts.assign(shares_id=starts.duplicated(keep=False)).loc[list(firsts)]
        starts["written"] = self.scored["written"].to_numpy(object)[starts.index]
        if self.column == ROLES:
            starts["sense"] = self.scored["lemma"].to_numpy(object)[self.link[starts.index]]
        columns = {"forms": self.forms, "tags": self.tags[self.tag]}
        columns |= {f"{name}s": self.scored[name].to_numpy(object) for name in ("head", "label", "line")}
        return {
            first: sentence
            | {name: values[first : self.trees.last[first] + 1].tolist() for name, values in columns.items()}
            for first, sentence in zip(firsts, records(starts, list(starts)), strict=True)
        }

    def _labels(self) -> list[str]:
        """Return the labels or entity types that the corpus uses.

        If a reviewer types any other label, the review page asks for confirmation.
        """
        labels = set(self.scored["label"].unique())
        if self.column == ENTITIES:
            return sorted({without_prefix(label, ENTITIES) for label in labels} - {""})
        return sorted(labels | {NONE} if self.column == ROLES else labels)

    def page(
        self,
        candidates: pd.DataFrame,
        decisions: Sequence[Decision],
        tables: Sequence[Table],
        metrics: Mapping[str, float],
    ) -> str:
        """Return the review page's HTML. `decisions` are those from an earlier review, if any."""
        template = Path(__file__).with_name("templates") / "review.html"
        return render(template, data=self._data(candidates, decisions), tables=tables, metrics=metrics)

    def _data(self, candidates: pd.DataFrame, decisions: Sequence[Decision]) -> dict[str, Any]:
        """Return the JSON data that is embedded in the HTML review page for its JavaScript.

        The key "treebank" holds a hash of the corpus's words. The browser stores the reviewer's decisions
        under that hash. The key "arcs" holds a hash of the annotation, which shows whether the files have
        been corrected since a decision was made.
        """
        rows = records(candidates, ["file", *fields_of(self.column), "pattern"])
        similar, firsts = self._similar(candidates), self.trees.first[candidates.index].tolist()
        for record, first, others in zip(rows, firsts, similar, strict=True):
            record.update(tree=first, similar=[row for row, _ in others], score=round(record["score"], 4))
        identity = [files := list(self.scored["file"].unique()), int(self.scored["key"].sum())]
        return {
            "format_version": FORMAT_VERSION,
            "treebank": fingerprint(*identity, *[self.column] * (self.column != TREE)),
            "arcs": fingerprint(int(pd.util.hash_pandas_object(self.scored[["head", "label"]]).sum())),
            "files": files,
            "column": self.column,
            "labels": self._labels(),
            "label_pattern": label_pattern(self.column),
            "max_depth": MAX_DEPTH,
            "right_to_left": _runs_right_to_left(self.forms),
            "rejections": [decision.row() for decision in decisions if not decision.arc],
            "candidates": rows,
            "trees": self._sentences(sorted(set(firsts))),
            "snippets": {row: self._snippet(row, last) for others in similar for row, last in others},
        }
