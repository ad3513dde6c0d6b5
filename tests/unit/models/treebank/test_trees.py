"""Trees as flat arrays."""

from hypothesis import given
from hypothesis import strategies as st

import trees
from silversmith.models.treebank.formats.autodetect import parse
from silversmith.models.treebank.sentences import tree_fault, word_frame
from silversmith.models.treebank.trees import Trees


def frame(sentences):
    return word_frame(parse(trees.conllu(sentences)).sentences())


@given(st.lists(trees.random_trees(), min_size=1, max_size=3))
def test_no_possible_head_makes_a_cycle(sentences):
    forest = Trees(frame(sentences))
    for word, head in zip(*forest.projective_heads(), strict=True):
        heads, first = [row[2] for row in sentences[forest.sentence[word]]], forest.first[word]
        assert forest.sentence[head] == forest.sentence[word]
        heads[word - first] = head - first + 1
        assert tree_fault(heads) is None
