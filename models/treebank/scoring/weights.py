"""The weights of the logistic regressions that give error scores, fitted by benchmarks/treebank/weights.py.

Each saved model keeps a copy of the weights that it was made with. For dependency trees, each feature has
three weights, for three scores: any error, a wrong label and a wrong head. The NEURAL_ sets are for audits
with a neural parser or tagger. error_features.py explains the features' names.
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
NEURAL_TREES: Weights = {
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
NEURAL_TAGS: Weights = {
    "tagger_doubt": [0.16],
    "reader_doubt": [0.3],
    "rival_share": [0.19],
    "doubt_beside": [-0.04],
    "predicted_label": [1.95],
    "bias": [-3.51],
}
SPANS: Weights = {"tagger_doubt": [0.41], "span_length": [-0.46], "predicted_label": [2.11], "bias": [-2.96]}
NEURAL_SPANS: Weights = {
    "tagger_doubt": [0.11],
    "reader_doubt": [0.41],
    "rival_share": [0.13],
    "span_length": [-0.43],
    "predicted_label": [2.11],
    "bias": [-2.17],
}
ROLES: Weights = {"tagger_doubt": [0.59], "predicted_label": [0.92], "bias": [-5.36]}
NEURAL_ROLES: Weights = {
    "tagger_doubt": [0.41],
    "reader_doubt": [0.23],
    "rival_share": [0.46],
    "predicted_label": [0.92],
    "bias": [-5.54],
}


def weights_for(column: str, has_neural_model: bool) -> Weights:
    """Return the weights of the logistic regression that scores how likely a word is to be misannotated.

    `column` is the kind of annotation, such as "tree" or "ner". Each kind has two sets of weights, for use
    with and without a neural parser or tagger.
    """
    by_column = {
        columns.TREE: (TREES, NEURAL_TREES),
        columns.ENTITIES: (SPANS, NEURAL_SPANS),
        columns.ROLES: (ROLES, NEURAL_ROLES),
    }
    without_neural, with_neural = by_column.get(column, (TAGS, NEURAL_TAGS))
    return with_neural if has_neural_model else without_neural
