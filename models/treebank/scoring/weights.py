"""The weights of the signals in each logistic score. `benchmarks/treebank/weights.py` fits and prints them.

A model stores its own copy. A tree has three scores: of any error, of a wrong label and of a wrong head.
"""

from silversmith.models.treebank import columns

Weights = dict[str, list[float]]

TREES: Weights = {
    "label_doubt": [0.24, 0.29, 0.13],
    "head_doubt": [0.15, 0.09, 0.17],
    "place_rarity": [0.21, 0.15, 0.19],
    "use_rarity": [0.13, 0.19, 0.11],
    "punctuation": [-0.97, -0.8, -1.09],
    "breach": [2.55, 2.19, 2.54],
    "breach_below": [1.69, 1.84, 1.78],
    "doubt_below": [0.09, 0.11, 0.1],
    "doubt_above": [0.09, 0.08, 0.1],
    "length": [-0.01, -0.27, 0.05],
    "predicted_head": [0.71, 0.47, 0.93],
    "predicted_label": [0.18, 0.27, -0.11],
    "bias": [-1.78, -1.81, -2.29],
}
READ_TREES: Weights = {
    "label_doubt": [0.11, 0.18, 0.02],
    "head_doubt": [0.06, 0.01, 0.08],
    "place_rarity": [0.13, 0.08, 0.11],
    "use_rarity": [0.05, 0.12, 0.03],
    "punctuation": [-1.48, -1.31, -1.6],
    "breach": [2.51, 2.12, 2.49],
    "breach_below": [1.98, 2.21, 2.11],
    "parser_doubt": [0.19, 0.16, 0.19],
    "predicted_head": [0.71, 0.47, 0.93],
    "predicted_label": [0.18, 0.27, -0.11],
    "bias": [-2.74, -3.13, -3.23],
}
TAGS: Weights = {"tagger_doubt": [0.43], "predicted_label": [1.95], "bias": [-2.31]}
READ_TAGS: Weights = {
    "tagger_doubt": [0.16],
    "reader_doubt": [0.3],
    "rival_share": [0.19],
    "doubt_beside": [-0.04],
    "predicted_label": [1.95],
    "bias": [-3.51],
}
SPANS: Weights = {"tagger_doubt": [0.41], "span_length": [-0.46], "predicted_label": [2.11], "bias": [-2.96]}
READ_SPANS: Weights = {
    "tagger_doubt": [0.11],
    "reader_doubt": [0.41],
    "rival_share": [0.13],
    "span_length": [-0.43],
    "predicted_label": [2.11],
    "bias": [-2.17],
}
ROLES: Weights = {"tagger_doubt": [0.59], "predicted_label": [0.92], "bias": [-5.36]}
READ_ROLES: Weights = {
    "tagger_doubt": [0.41],
    "reader_doubt": [0.23],
    "rival_share": [0.46],
    "predicted_label": [0.92],
    "bias": [-5.54],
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
    own = {
        columns.TREE: (TREES, READ_TREES),
        columns.ENTITIES: (SPANS, READ_SPANS),
        columns.ROLES: (ROLES, READ_ROLES),
    }
    alone, with_reader = own.get(column, (TAGS, READ_TAGS))
    return with_reader if has_reader else alone
