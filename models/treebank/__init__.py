"""The treebank auditor: formats, features, and the models of labels and heads."""
