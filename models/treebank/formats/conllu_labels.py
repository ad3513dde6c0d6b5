"""Parse and edit one label of each word in a CoNLL-U file: a tag, a morphological feature or a role."""

from collections.abc import Iterator

from silversmith.errors import SilversmithError
from silversmith.models.treebank.formats.conllu import Conll, WordLine
from silversmith.models.treebank.sentences import NONE, Broken, Changes, Edit, Sentence, Word, tree_fault


def features_of(feats: str) -> dict[str, str]:
    """Parse a FEATS cell: "Case=Nom|Number=Sing" gives {"Case": "Case=Nom", "Number": "Number=Sing"}."""
    return {entry.partition("=")[0]: entry for entry in feats.strip().split("|") if entry not in ("", NONE)}


class ConllTags(Conll):
    """Reads and edits the UPOS or XPOS tags of a CoNLL-U file. The file need not have dependency trees."""

    def __init__(self, text: str, name: str) -> None:
        super().__init__(text, [name])
        self.at = self.columns.index(name)

    def in_context(self, entries: list[WordLine]) -> list[Word]:
        """Convert a sentence's lines (`entries`) to words, keeping the dependency tree as input for a tagger.

        If the heads form no valid tree, every head is set to 0, and the relations are left out.
        """
        words = list(map(self.word, entries))
        if tree_fault([word.head for word in words]):
            return [word._replace(head=0) for word in words]
        return [word._replace(relation=word.label) for word in words]

    def labelled(self, word: Word, entry: WordLine, at: int) -> Word:
        """Return a copy of `word` whose `label` is read from column number `at` of the word's line (`entry`).

        The label is the value that will be checked for errors, such as a POS tag.
        """
        return word._replace(label=entry.cells[at].strip() or NONE, place=entry.place_of(at))

    def annotated(self, sent_id: str, entries: list[WordLine]) -> Iterator[Sentence | Broken]:
        # The tag to check is stored in the word's `label`. Blank its `upos` or `xpos` field, or the tagger
        # would get the answer as a feature.
        hidden = {self.columns[self.at].lower(): NONE}
        words = [word._replace(**hidden) for word in self.in_context(entries)]  # type: ignore[arg-type]
        yield Sentence(sent_id, [self.labelled(*pair, self.at) for pair in zip(words, entries, strict=True)])

    def edits(self, sentence: Sentence, changes: Changes) -> Iterator[Edit]:
        return ((sentence.words[number - 1].place, label) for number, (_, label) in changes.items())


class ConllFeature(ConllTags):
    """Reads and edits one morphological feature, such as "Number", in the FEATS column of a CoNLL-U file.

    A word's label is the feature's value, such as "Sing", or "_" if the word lacks the feature.
    """

    def __init__(self, text: str, feature: str) -> None:
        super().__init__(text, "FEATS")
        self.feature = feature

    def annotated(self, sent_id: str, entries: list[WordLine]) -> Iterator[Sentence | Broken]:
        words = []
        for word, entry in zip(self.in_context(entries), entries, strict=True):
            others = features_of(word.feats)
            value = others.pop(self.feature, "").partition("=")[2] or NONE
            feats = "|".join(others.values()) or NONE
            words.append(word._replace(feats=feats, label=value, place=entry.place_of(self.at)))
        yield Sentence(sent_id, words)

    def edits(self, sentence: Sentence, changes: Changes) -> Iterator[Edit]:
        for number, (_, value) in changes.items():
            place = sentence.words[number - 1].place
            features = features_of(self.text[slice(*place)])
            names = list(features)
            if self.feature not in features:
                # Insert the new feature in alphabetical order, ignoring case, as Universal Dependencies
                # requires.
                names.insert(sum(name.lower() < self.feature.lower() for name in names), self.feature)
            features[self.feature] = "" if value == NONE else f"{self.feature}={value}"
            yield place, "|".join(filter(None, map(features.get, names))) or NONE


class ConllRoles(ConllTags):
    """Reads and edits the semantic roles of a Universal Propositions 1.0 file.

    A sentence is yielded once for each of its predicates, with that predicate's roles as its words' labels.
    """

    def __init__(self, text: str) -> None:
        try:
            super().__init__(text, "PRED")
        except SilversmithError as error:
            raise SilversmithError(
                "there are no semantic roles. Give the layout of Universal Propositions 1.0: "
                "CoNLL-U, then the predicate's sense, then a column for each predicate."
            ) from error

    def annotated(self, sent_id: str, entries: list[WordLine]) -> Iterator[Sentence | Broken]:
        senses = (entry.cells[self.at].strip() for entry in entries)
        predicates = [number for number, sense in enumerate(senses, 1) if sense not in ("", NONE)]
        for entry in entries:
            roles = [cell.strip() for cell in entry.cells[self.at + 1 :]]
            if len(roles) < len(predicates) or set(roles[len(predicates) :]) - {"", NONE}:
                cause = f"{len(roles)} columns of roles, for {len(predicates)} predicates"
                yield Broken(entry.line, sent_id, cause)
                return
        words = self.in_context(entries)
        for at, predicate in enumerate(predicates, self.at + 1):
            labelled = [self.labelled(*pair, at) for pair in zip(words, entries, strict=True)]
            sense = entries[predicate - 1].cells[self.at].strip()
            labelled[predicate - 1] = labelled[predicate - 1]._replace(lemma=sense)
            yield Sentence(sent_id, labelled, predicate, is_repeat=predicate != predicates[0])
