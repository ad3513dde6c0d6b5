"""The rankers' weights for standardised features. They were fitted on public data with gold phrases.

An unlabelled corpus cannot teach these weights, so they are constants. `benchmarks/keyphrases/constants.py`
refits them. A model stores the weights that it was trained with.
"""

# The weights of `--ranker weights` for each `--network`. Those for static embeddings ("table") are also
# the baseline that reports set beside the silver ranker.
FIXED_WEIGHTS = {
    "transformer": {"relevance": 0.2, "similarity": 1.0, "idf": 0.5, "frequency": 0.25},
    "table": {"relevance": 0.1, "similarity": 0.4, "idf": 0.9, "frequency": 0.25},
}

# The silver ranker selects phrases by this sum, which estimates whether a phrase is a term of the field.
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

# The silver ranker orders phrases by this sum, which estimates how central a phrase is to its document.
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

# The number of a document's most important phrases that are selected whatever their termhood.
ALWAYS_SELECTED = 3

# The share of a corpus's phrases that the silver ranker selects, unless `--keep` gives another.
SILVER_KEEP = 0.64
