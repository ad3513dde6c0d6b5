"""Decide whether a clause, a remark in brackets, a heading or a JSON field claims anything to be checked.

Each decision is a logistic regression on word n-grams. It is fitted on first use, in about a second, to the
model-written examples in the folder `examples`, where each file holds one class. To mend a wrong decision,
add examples of its kind there.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import pairwise
from random import Random
from typing import Literal

import numpy as np
from scipy.special import softmax

from silversmith.models.factcheck.claims.clauses import has_finite_verb, has_past_tense
from silversmith.models.factcheck.evidence.terms import WORD
from silversmith.models.text.function_words import FUNCTION_WORDS
from silversmith.models.text.spans import Span

# What a clause does. FILLER is a courtesy, an introduction or an attribution. An ABSTENTION says
# that the source lacks something. YES and NO are bare replies to a question.
CLAIM, FILLER, ABSTENTION, YES, NO = "claim", "filler", "abstention", "yes", "no"
Kind = Literal["clause", "citation", "heading", "field"]

# A text counts as a claim if the probability of that class reaches this value. It is below a half, because a
# claim that is skipped passes unchecked.
DOUBT = 0.4
# A word that is in fewer examples than this is represented by its shape, such as "<name>", as unknown words
# will be.
_COMMON = 4
# The number of words at which the feature for a text's length is 1.
_LONG = 15
_INVERSE_PENALTY = 30.0
_TOKEN = re.compile(
    r"https?://\S+|[\w-]{1,80}\.[a-z]{2,4}\b|\d[\d.,:]*(?<=\d)|[^\W\d]+(?:'[a-z]+)?|[?:,$£€%]"
)
_TOPIC = re.compile(r"\{[^{}]*\}")
_BEGINS_A_TOPIC = frozenset(
    "a an any the its their your how what when where which who why if whether".split()
)


def _shape(token: str, is_first: bool) -> str:
    if token[0].isdigit():
        return "<number>"
    if "." in token:
        return "<address>"
    if token[0].isupper() and not is_first:
        return "<name>"
    return next((f"<{ending}>" for ending in ("ed", "ing", "ly", "s") if token.endswith(ending)), "<word>")


def _features(text: str, common: frozenset[str]) -> dict[str, float]:
    """Return a text's words and n-grams, with rare words and all numbers replaced by their shapes.

    The values shrink with the text's length, so that a long sentence does not add up to filler from many
    words that are slightly typical of it.
    """
    tokens = _TOKEN.findall(text)
    words = [
        token.lower() if token.lower() in common else _shape(token, not at) for at, token in enumerate(tokens)
    ]
    padded = ["^", *words, "."]
    grams = [*pairwise(padded), *zip(padded, padded[1:], padded[2:], strict=False)]
    # An n-gram of shapes alone is left out. It would make any run of unknown words look like a missing topic.
    names = [*map(str.lower, tokens), *(" ".join(gram) for gram in grams if not common.isdisjoint(gram))]
    names += ["<finite verb>"] * has_finite_verb(text) + ["<past tense>"] * has_past_tense(text)
    return dict.fromkeys(names, len(padded) ** -0.5) | {"<length>": min(len(padded) / _LONG, 2)}


def _examples(kind: Kind) -> Iterator[tuple[str, str]]:
    """Yield each example with its class. The topic of an abstention is marked with braces."""
    for file in sorted(files(__package__).joinpath("examples").iterdir(), key=lambda file: file.name):
        if file.name.startswith(f"{kind}."):
            yield from ((line, file.name.split(".")[1]) for line in file.read_text("utf-8").splitlines())


def _mixed(examples: list[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """Yield claims run together with filler, to teach the classifier that such a mixture is a claim."""
    rng = Random(0)
    claims = [text.rstrip(".") for text, label in examples if label == CLAIM and len(text.split()) > 4]
    for text, label in examples if claims else ():
        if label == FILLER and not text.endswith(":"):
            first, second = rng.sample([text.rstrip(".!?"), rng.choice(claims)], 2)
            yield f"{first} {second.lower()}", CLAIM


@dataclass(frozen=True)
class _Classifier:
    """A multinomial logistic regression: for each feature, its weight for each of the `classes`."""

    classes: list[str]
    common: frozenset[str]
    weights: dict[str, np.ndarray]
    intercepts: np.ndarray

    def probabilities(self, text: str) -> dict[str, float]:
        features = _features(text, self.common).items()
        logits = self.intercepts + sum(value * self.weights.get(name, 0.0) for name, value in features)
        return dict(zip(self.classes, softmax(logits), strict=True))


@cache
def _classifier(kind: Kind) -> _Classifier:
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.linear_model import LogisticRegression

    examples = [(re.sub("[{}]", "", text), label) for text, label in _examples(kind)]
    counts = Counter(word for text, _ in examples for word in set(_TOKEN.findall(text.lower())))
    common = frozenset(word for word, count in counts.items() if count >= _COMMON and not word[0].isdigit())
    texts, labels = zip(*examples, *_mixed(examples), strict=True)
    vectorizer = DictVectorizer()
    inputs = vectorizer.fit_transform(_features(text, common) for text in texts)
    fitted = LogisticRegression(C=_INVERSE_PENALTY, solver="newton-cg").fit(inputs, labels)
    # For two classes, scikit-learn gives only the second class's weights. Those of the first are zero.
    missing = len(fitted.classes_) - len(fitted.coef_)
    weights = np.pad(fitted.coef_.T, ((0, 0), (missing, 0)))
    return _Classifier(
        fitted.classes_.tolist(),
        common,
        dict(zip(vectorizer.feature_names_, weights, strict=True)),
        np.pad(fitted.intercept_, (missing, 0)),
    )


def classify(text: str, kind: Kind = "clause", doubt: float = DOUBT) -> str:
    """Return what a text does: CLAIM, FILLER, or for a clause also ABSTENTION, YES or NO.

    A text is a CLAIM if the probability of that reaches `doubt`, even if another class is likelier.
    """
    probabilities = _classifier(kind).probabilities(text)
    return CLAIM if probabilities[CLAIM] >= doubt else max(probabilities, key=probabilities.__getitem__)


@cache
def _filler_words() -> frozenset[str]:
    texts = (text.lower() for text, label in _examples("clause") if label not in (CLAIM, ABSTENTION))
    return frozenset(word for text in texts for word in WORD.findall(text))


def unfamiliar_share(clause: str) -> float:
    """Return the share of a clause's content words that no example of filler uses. Numbers are left out."""
    words = [word for word in WORD.findall(clause.lower()) if not (word in FUNCTION_WORDS or word.isdigit())]
    return sum(word not in _filler_words() for word in words) / max(len(words), 1)


@cache
def _abstention_words() -> frozenset[str]:
    """Return the words that the examples use more often to abstain than to name the missing topic."""
    texts = [text.lower() for text, label in _examples("clause") if label == ABSTENTION]
    counts = Counter(word for text in texts for word in _TOKEN.findall(_TOPIC.sub(" ", text)))
    return frozenset(counts - Counter(_TOKEN.findall(" ".join(_TOPIC.findall(" ".join(texts))))))


def missing_topic(abstention: str) -> Span | None:
    """Return the span of an abstention's missing topic: "the date" in "The text does not give the date"."""
    tokens, frame = list(_TOKEN.finditer(abstention)), _abstention_words() | FUNCTION_WORDS
    if not (own := [at for at, token in enumerate(tokens) if token[0].lower() not in frame]):
        return None
    first = own[0]
    # Go back to the article or question word that begins the topic, as "how" does in "how long it takes".
    earlier = (at for at in range(max(first - 3, 0), first) if tokens[at][0].lower() in _BEGINS_A_TOPIC)
    return tokens[next(earlier, first)].start(), tokens[own[-1]].end()
