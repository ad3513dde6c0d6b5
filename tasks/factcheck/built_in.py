"""The recipe of the built-in fact checker, which answers until a trained checker replaces it."""

from dataclasses import replace
from pathlib import Path

from silversmith.models.factcheck.checker import save_checker
from silversmith.models.factcheck.scoring.weights import ScoreWeights
from silversmith.tasks.common.training.hub_revisions import pin
from silversmith.tasks.factcheck.config import NLI_MODEL
from silversmith.tasks.factcheck.zero_shot import zero_shot_checker

# `python -m benchmarks.factcheck.built_in DATA` refits these weights to labelled development sets.
WEIGHTS = {
    "bias": 0.94,
    "network": 0.21,
    "whole_entailment": 0.09,
    "new_share": -0.22,
    "rarest_new_word": -0.14,
    "new_names": -0.43,
    "wrong_number": -0.29,
    "misplaced_number": -0.1,
    "opposed_field": -1.94,
    "unknown_field": -0.73,
}


def write_checker(folder: Path) -> None:
    """Write the built-in checker into `folder`: a pretrained NLI model with the lexical features."""
    save_checker(replace(zero_shot_checker(pin(NLI_MODEL)), scoring=ScoreWeights(WEIGHTS)), folder)
