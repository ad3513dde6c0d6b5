"""The cards of models in older formats."""

from dataclasses import asdict

from silversmith.models.bundle import write_card
from silversmith.models.treebank.auditor import FORMAT_VERSION, rules_of
from silversmith.models.treebank.scoring.error_scores import ScoringRules
from silversmith.models.treebank.scoring.weights import SPANS


def test_a_model_of_format_1_gets_its_fixed_weights_and_no_ud_rules(tmp_path):
    write_card(tmp_path, "treebank", 1, rules={"ranking": "combined", "disagreement": 0.2, "close_call": 0.1})
    rules = rules_of(tmp_path)
    assert (rules.column, rules.disagreement, rules.weights["bias"]) == ("tree", 0.2, [-1.2, -1.2, -2])
    assert "breach" not in rules.weights


def test_a_current_card_is_left_as_it_is(tmp_path):
    rules = ScoringRules("margin", 0.2, 0.1, SPANS, "ner")
    write_card(tmp_path, "treebank", FORMAT_VERSION, rules=asdict(rules))
    assert rules_of(tmp_path) == rules
