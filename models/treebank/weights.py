"""The weights of the signals in each logistic score. `benchmarks/treebank_weights.py` fits and prints them.

A model stores its own copy. A tree has three scores: of any error, of a wrong label and of a wrong head.
"""

from silversmith.models.treebank.columns import TREE

Weights = dict[str, list[float]]

TREES: Weights = {
    "label_doubt": [0.2, 0.3, 0.1],
    "head_doubt": [0.1, 0.03, 0.15],
    "breach": [1.4, 1.4, 1.4],
    "predicted_head": [1, 0, 1],
    "predicted_label": [1, 1, 0],
    "punctuation": [-3, -3, -3],
    "bias": [-1.2, -1.2, -2],
}
READ_TREES: Weights = TREES | {"parser_doubt": [0.2, 0.2, 0.2]}
LABELS: Weights = {"tagger_doubt": [0.25], "predicted_label": [1.64], "bias": [-2.27]}
READ_LABELS: Weights = {
    "tagger_doubt": [0.1],
    "reader_doubt": [0.3],
    "doubt_beside": [-0.07],
    "predicted_label": [1.64],
    "bias": [-2.73],
}

# A model of format 1 stores none, and has these.
FORMAT_1: Weights = {
    "place_rarity": [0.28, 0.23, 0.26],
    "use_rarity": [0.18, 0.26, 0.19],
    "label_doubt": [0.3, 0.36, 0.15],
    "head_doubt": [0.12, 0.03, 0.15],
    "doubt_below": [0.12, 0.16, 0.14],
    "doubt_above": [0.07, 0.07, 0.1],
    "length": [0.33, 0.13, 0.44],
    "punctuation": [-2, -2, -2],
    "bias": [-1.2, -1.2, -2],
}


def weights_for(column: str, has_reader: bool) -> Weights:
    if column == TREE:
        return READ_TREES if has_reader else TREES
    return READ_LABELS if has_reader else LABELS
