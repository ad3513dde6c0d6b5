"""The validation rules of Universal Dependencies."""

import pytest

import trees
from silversmith.models.treebank.features.ud_rules import violated_rules
from silversmith.models.treebank.formats.autodetect import parse
from silversmith.models.treebank.sentences import word_frame
from silversmith.models.treebank.trees import Trees


def frame(sentences):
    return word_frame(parse(trees.conllu(sentences)).sentences())


@pytest.mark.parametrize(
    ("arcs", "expected"),
    [
        ("2:nsubj 0:root 2:obj", {}),
        ("2:nsubj 0:root 0:root", {3: "second root"}),
        ("3:nsubj 3:nsubj:pass 0:root", {1: "two subjects", 2: "two subjects"}),
        ("3:nsubj:outer 3:nsubj 0:root", {}),
        ("2:nmod 3:case 0:root", {1: "child of a function word"}),
        ("3:case 1:fixed 0:root", {}),
        ("2:flat 3:nsubj 0:root", {1: "head comes last"}),
        ("2:det 0:root 2:obj", {1: "tag does not fit"}),
        ("3:NP_SBJ 3:NP_SBJ 0:VP", {}),
    ],
)
def test_uds_rules(arcs, expected):
    words = frame([[["w", "NOUN", *arc.split(":", 1)] for arc in arcs.split()]])
    assert {at: rule for at, rule in enumerate(violated_rules(words, Trees(words)), 1) if rule} == expected
