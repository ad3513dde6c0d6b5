"""The feature tagger's features."""

import pytest

import trees
from silversmith.models.treebank.features.tokens import token_features
from silversmith.models.treebank.formats.autodetect import parse
from silversmith.models.treebank.sentences import word_frame

PAIRS = [trees.entities(number) for number in range(3)]


@pytest.mark.parametrize("column", ["upos", "ner", "srl"])
def test_no_feature_leaks_a_words_own_label(column):
    text = trees.conll2003(PAIRS) if column == "ner" else trees.propositions([trees.sentence(1)])
    words = word_frame(parse(text, column).sentences())
    for row in words.index:
        changed = words.assign(label=words["label"].mask(words.index == row, "B-X"))
        assert (
            token_features(words, column, 2**20)[row] == token_features(changed, column, 2**20)[row]
        ).all()
