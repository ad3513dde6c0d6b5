import subprocess
import sys
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
import xgboost
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy

import silversmith
import trees
from silversmith.models.treebank.auditor import Auditor, save_auditor
from silversmith.models.treebank.detectors.tree_detector import Detector, Method
from silversmith.models.treebank.features.arcs import Context
from silversmith.models.treebank.features.lexicon import Lexicon
from silversmith.models.treebank.features.ud_rules import breaches
from silversmith.models.treebank.formats.detection import parse
from silversmith.models.treebank.scoring.ranking import Rules, judge
from silversmith.models.treebank.scoring.suggestions import Suggestions
from silversmith.models.treebank.scoring.weights import TREES
from silversmith.models.treebank.sentences import tree_fault, word_frame
from silversmith.models.treebank.trees import Trees
from silversmith.tasks.treebank.evaluate.statistics import divergence
from silversmith.tasks.treebank.review.changes import breakage


def frame(sentences):
    return word_frame(parse(trees.conllu(sentences)).sentences())


@pytest.fixture(scope="module")
def auditor():
    words = frame(map(trees.sentence, range(200)))
    detector = Detector.fit(words, Lexicon.learn(words, words, 4, 0), Method(True, True, 20, 30, 0))
    return Auditor(detector, Rules("combined", 0.015, 0.005, TREES))


@st.composite
def random_trees(draw):
    order = draw(st.permutations(range(1, draw(st.integers(1, 9)) + 1)))
    heads = {word: draw(st.sampled_from(order[:at] or [0])) for at, word in enumerate(order)}
    return [
        ["dog", draw(st.sampled_from(["NOUN", "NOUN", "PUNCT"])), heads[word], "obj"]
        for word in sorted(heads)
    ]


@given(st.lists(random_trees(), min_size=1, max_size=3))
def test_no_possible_head_makes_a_cycle(sentences):
    forest = Trees(frame(sentences))
    for word, head in zip(*forest.attachments(), strict=True):
        heads, first = [row[2] for row in sentences[forest.sentence[word]]], forest.first[word]
        assert forest.sentence[head] == forest.sentence[word]
        heads[word - first] = head - first + 1
        assert tree_fault(heads) is None


@pytest.mark.parametrize("rich", [False, True])
def test_no_feature_leaks_a_words_own_label(auditor, rich):
    words, lexicon = frame([trees.sentence(1)]), auditor.detector.lexicon
    for row in words.index:
        contexts = [
            Context(words.assign(label=words["label"].mask(words.index == row, label)), lexicon, rich)
            for label in ("det", "obl")
        ]
        first, second = (c.features(np.array([row]), c.trees.head[[row]]).array() for c in contexts)
        assert np.array_equal(first, second)


def test_no_feature_tells_which_head_is_annotated(auditor):
    low, high = trees.sentence(1), trees.sentence(1)
    verb, thing = (next(at for at, row in enumerate(low) if row[3] == label) for label in ("root", "obj"))
    low[-2][2], high[-2][2] = thing + 1, verb + 1
    word, heads = np.full(2, len(low) - 2), np.array([verb, thing])
    contexts = [Context(frame([rows]), auditor.detector.lexicon, True) for rows in (low, high)]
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


def test_the_papers_two_rules():
    labels = {
        "label_probability": [0.40, 0.490, 0.498, 0.9],
        "label_p1": [0.6, 0.5, 0.5, 0.9],
        "label_p2": [0.4, 0.49, 0.498, 0.1],
    }
    rest = {
        "head_probability": 1.0,
        "head_p1": 1.0,
        "head_p2": 0.0,
        "form": "w",
        "upos": "X",
        "token_id": 1,
        "head": 0,
        "label": "root",
        "rival_head": 0,
        "rival_head_label": None,
        "rival_label": "obj",
    }
    judged = judge(pd.DataFrame(labels | rest), Rules("margin", 0.015, 0.005))
    assert list(judged["rule"].fillna("")) == ["disagreement", "", "close_call", ""]
    assert judged["score"].is_monotonic_decreasing


def test_divergence_is_taken_where_the_second_is_not_zero_and_is_never_negative():
    first, second = np.array([0.1, 0.3, 0.0]), np.array([0.2, 0.1, 0.2])
    assert divergence(first, second) == pytest.approx(entropy(first, second))
    assert divergence(second, first) == pytest.approx(entropy([0.2, 0.1], [0.1, 0.3]))
    assert divergence(np.ones(3), np.array([1.0, 1.0, 0.0])) == 0


def judged_pair(**probabilities):
    """A dependent and its head, of which the models are sure unless told otherwise."""
    sure = {f"{kind}_{name}": 0.99 for kind in ("label", "head") for name in ("probability", "p1")}
    words = {
        "form": "w",
        "upos": "X",
        "token_id": [1, 2],
        "head": [2, 0],
        "label": "dep",
        "relation_probability": 0.99,
    }
    rest = {"label_p2": 0.0, "head_p2": 0.0, "place_rarity": 0.0, "use_rarity": 0.0}
    rivals = {"rival_head": [0, 1], "rival_head_label": "obj", "rival_label": "obl"}
    return judge(pd.DataFrame(sure | words | rest | rivals | probabilities), Rules("combined", 0.015, 0.005))


def test_doubt_about_a_dependent_makes_its_head_suspect():
    assert judged_pair(relation_probability=[0.01, 0.99])["score"][1] > judged_pair()["score"][1]


def test_where_both_rules_fire_the_less_probable_kind_is_suggested():
    judged = judged_pair(label_probability=[0.1, 0.3], head_probability=[0.3, 0.1])
    assert list(judged["kind"]) == ["label", "head"]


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
    assert {at: rule for at, rule in enumerate(breaches(words, Trees(words)), 1) if rule} == expected


def test_a_second_root_comes_first_and_is_given_a_head(auditor):
    rows = trees.sentence(3)
    rows[-2][2:] = [0, "root"]
    first = auditor.audit(trees.conllu([rows]))[0]
    assert (first.token_id, first.breach, first.score) == (len(rows) - 1, "second root", 1)
    assert first.suggested_head > 0


@given(random_trees(), st.data())
def test_any_suggestion_of_the_parsers_leaves_a_tree(rows, data):
    rows = [
        [form, tag, head, data.draw(st.sampled_from(["obj", "flat"])) if head else "root"]
        for form, tag, head, _ in rows
    ]
    (sentence,) = parse(trees.conllu([rows])).sentences()
    rivals = [
        data.draw(st.sampled_from([head for head in range(len(rows) + 1) if head not in (at, row[2])] or [0]))
        for at, row in enumerate(rows, 1)
    ]
    labels = ["dep" if head else "root" for head in rivals]
    offers = Suggestions(
        words := frame([rows]).assign(rival_label=None, parser_head=rivals, parser_label=labels)
    )
    offers.offer(words.index >= 0, offers.trees.rows_of(words["parser_head"]), words["parser_label"])
    seconds = offers.second_changes(offers.from_rules(breaches(words, offers.trees)))
    for at, (head, label, also) in enumerate(
        zip(offers.ids_of(offers.head), offers.label, seconds, strict=True), 1
    ):
        changes = {at: (head, label)}
        if isinstance(also, str):
            other, other_head, other_label = also.split(":")
            changes[int(other)] = (int(other_head), other_label)
        assert breakage(sentence, changes) is None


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
