"""A trained auditor of trees."""

import subprocess
import sys
from dataclasses import asdict

import numpy as np
import pytest
import xgboost

import silversmith
import trees
from silversmith.models.treebank.auditor import Auditor, save_auditor
from silversmith.models.treebank.detectors.tree_detector import TreeDetector
from silversmith.models.treebank.features.arcs import ArcFeaturizer
from silversmith.models.treebank.features.lexicon import Lexicon
from silversmith.models.treebank.formats.autodetect import parse
from silversmith.models.treebank.scoring.error_scores import ScoringRules
from silversmith.models.treebank.scoring.weights import TREES
from silversmith.models.treebank.sentences import word_frame


def frame(sentences):
    return word_frame(parse(trees.conllu(sentences)).sentences())


@pytest.fixture(scope="module")
def auditor():
    words = frame(map(trees.sentence, range(200)))
    detector = TreeDetector.fit(
        words, Lexicon.learn(words, words, 4, 0), rich_features=True, label_rounds=20, head_rounds=30, seed=0
    )
    return Auditor(detector, ScoringRules("combined", 0.015, 0.005, TREES))


@pytest.mark.parametrize("rich", [False, True])
def test_no_feature_leaks_a_words_own_label(auditor, rich):
    words, lexicon = frame([trees.sentence(1)]), auditor.detector.lexicon
    for row in words.index:
        contexts = [
            ArcFeaturizer(words.assign(label=words["label"].mask(words.index == row, label)), lexicon, rich)
            for label in ("det", "obl")
        ]
        first, second = (c.features(np.array([row]), c.trees.head[[row]]).array() for c in contexts)
        assert np.array_equal(first, second)


def test_no_feature_tells_which_head_is_annotated(auditor):
    low, high = trees.sentence(1), trees.sentence(1)
    verb, thing = (next(at for at, row in enumerate(low) if row[3] == label) for label in ("root", "obj"))
    low[-2][2], high[-2][2] = thing + 1, verb + 1
    word, heads = np.full(2, len(low) - 2), np.array([verb, thing])
    contexts = [ArcFeaturizer(frame([rows]), auditor.detector.lexicon, True) for rows in (low, high)]
    assert np.array_equal(*(context.features(word, heads).array() for context in contexts))


def test_an_auditor_learns_saves_reloads_and_batches(auditor, tmp_path):
    save_auditor(auditor, tmp_path)
    mislabelled, misattached = trees.sentence(900), trees.sentence(901)
    mislabelled[0][3] = "never-seen"
    misattached[-2][2:] = [true_head := misattached[-2][2], misattached[-2][3]]
    misattached[-2][2] = next(
        at for at, row in enumerate(misattached, 1) if row[3] in ("root", "obj") and at != true_head
    )
    found = silversmith.load(str(tmp_path)).audit(
        trees.conllu([mislabelled, misattached, trees.sentence(902)])
    )
    assert {(f.sent_id, f.kind, f.suggested) for f in found[:2]} == {
        ("s0", "label", "det"),
        ("s1", "head", str(true_head)),
    }
    assert [finding.flagged for finding in found[:3]] == [True, True, False]
    assert asdict(auditor.audit(trees.conllu([mislabelled]))[0]) == asdict(
        next(f for f in found if f.sent_id == "s0")
    )


def test_a_one_word_sentence_of_an_unknown_word_is_scored(auditor):
    assert auditor.audit(trees.conllu([[["Zyx", "INTJ", 0, "root"]]])) == []


def test_a_second_root_comes_first_and_is_given_a_head(auditor):
    rows = trees.sentence(3)
    rows[-2][2:] = [0, "root"]
    first = auditor.audit(trees.conllu([rows]))[0]
    assert (first.token_id, first.breach, first.score) == (len(rows) - 1, "second root", 1)
    assert first.suggested_head > 0


def test_a_booster_that_outlives_xgboost_lets_python_end_quietly(tmp_path):
    xgboost.train({}, xgboost.DMatrix(np.eye(2), label=[0, 1]), 1).save_model(file := tmp_path / "a.ubj")
    # Python clears the modules that are still referred to in the reverse of their order, so os comes last.
    program = (
        "import os, sys, xgboost; from silversmith.models.treebank.detectors.boosters import load_booster;"
        "os.kept = load_booster(sys.argv[1]); sys.kept = os, xgboost.core"
    )
    assert (
        subprocess.run([sys.executable, "-c", program, file], capture_output=True, check=True).stderr == b""
    )
