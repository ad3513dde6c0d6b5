"""The weights that no corpus can teach without gold phrases. A model stores those that it was made with.

`benchmarks/keyphrases/constants.py` refits them.
"""

# `--ranker weights`, for each kind of network. The table's are the silver ranker's untrained start.
UNTRAINED = {
    "transformer": {"relevance": 0.2, "similarity": 1.0, "idf": 0.5, "frequency": 0.25},
    "table": {"relevance": 0.1, "similarity": 0.4, "idf": 0.9, "frequency": 0.25},
}

# What selects a phrase: whether it is a term of the field.
TERMHOOD = {
    "expected repetition": 1.0,
    "expected likeness": 0.6,
    "expected abbreviation": 0.4,
    "expected opening": 0.4,
    "expected rarity": -0.2,
    "one word": -0.8,
    "capitals": 0.5,
    "listed": 0.4,
    "pieces": 0.4,
    "before of": -0.4,
    "mentions": 0.2,
    "plural": -0.2,
    "likeness to terms": 0.2,
}

# What ranks the selected phrases: how much the document is about each.
IMPORTANCE = {
    "expected likeness": 1.2,
    "expected abbreviation": 0.4,
    "expected recurrence": 0.4,
    "expected opening": 0.4,
    "expected rarity": 0.2,
    "mentions": 1.0,
    "commonness": -1.0,
    "one word": -1.0,
    "position": -0.6,
    "letters": 0.6,
    "two words": 0.4,
    "listed": 0.4,
    "after article": -0.4,
    "begins with adjective": 0.2,
    "in opening": 0.2,
}

# So many of a document's most important phrases are selected whatever their termhood.
ALWAYS_SELECTED = 3
