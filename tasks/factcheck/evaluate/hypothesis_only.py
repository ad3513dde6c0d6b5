"""Test whether the wording of the synthetic claims gives their labels away (a hypothesis-only test).

A classifier that sees the claim but not the source should do little better than chance.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import chain

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline

from silversmith.infra.engine import Row, Shards, count_input, run_jobs, step
from silversmith.tasks.common.dataset.holdout import sample
from silversmith.tasks.common.dataset.scan import scan, thin

_MAX_CLAIMS = 50_000


@dataclass(frozen=True)
class SynthesisSummary:
    """The statistics of the synthetic training claims, for the report.

    A claim's origin is the kind of text that it was made from: an article, an LLM's response, a JSON record,
    or a sentence that restates its own article.

    Attributes:
        claim_only: The hypothesis-only classifier's balanced accuracy, on `all` claims and on each origin.
        counts: For each transformation: its name, its label, and its number of claims by origin.
        examples: One claim from each transformation.
    """

    claim_only: dict[str, float]
    counts: list[tuple[str, str, dict[str, int]]]
    examples: list[Row]


def _claim_only_scores(claims: Shards) -> dict[str, float]:
    """Train a TF-IDF classifier on the claims alone, without sources, and return its balanced accuracy.

    The accuracy is measured on the validation claims. The key "all" has the overall accuracy. The other keys
    break the accuracy down by the kind of text that the claims came from, such as "article" or "response".
    """
    rows = sample(claims.rows(["claim", "label", "split", "origin"]), _MAX_CLAIMS, "claim")
    seen, unseen = ([row for row in rows if row["split"] == side] for side in ("train", "validation"))
    if len({row["label"] for row in seen}) < 2 or not unseen:
        return {}
    features = TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+|[^\w\s]", sublinear_tf=True)
    classifier = make_pipeline(features, LogisticRegression(solver="liblinear", random_state=0))
    classifier.fit([row["claim"] for row in seen], [row["label"] for row in seen])
    outcomes = defaultdict(list)
    for row, guess in zip(unseen, classifier.predict([row["claim"] for row in unseen]), strict=True):
        for origin in ("all", row["origin"]):
            outcomes[origin].append((row["label"], guess))
    return {
        origin: float(balanced_accuracy_score(*zip(*pairs, strict=True)))
        for origin, pairs in sorted(outcomes.items())
    }


def _kinds(claims: Shards) -> list[tuple[Row, int]]:
    """Group the claims by label, transformation and origin, and return each group's first claim and its size.

    The origin is the kind of text that a claim was made from, such as "article" or "response".
    """
    counts, firsts = Counter[tuple[str, ...]](), dict[tuple[str, ...], Row]()
    for row in claims.rows():
        counts[kind := (row["label"], row["transformation"], row["origin"])] += 1
        firsts.setdefault(kind, row)
    return [(firsts[kind], count) for kind, count in counts.items()]


@step.coordinator()
def probe(claims: Shards) -> SynthesisSummary:
    """Count the synthetic claims by transformation, and test whether the wording alone reveals the label.

    This is a hypothesis-only test: a classifier is trained on the claims without the source texts. If the
    claims have no giveaway artefacts, the classifier does little better than chance.
    """
    counts, examples = defaultdict[tuple[str, str], Counter[str]](Counter), dict[tuple[str, str], Row]()
    for row, count in chain(*scan(_kinds, claims)):
        counts[row["label"], row["transformation"]][row["origin"]] += count
        examples.setdefault((row["label"], row["transformation"]), row)
    count_input(claims.count)
    (scores,) = run_jobs(_claim_only_scores, [(thin(claims, _MAX_CLAIMS, "claim"),)])
    return SynthesisSummary(
        scores,
        [(name, label, dict(origins)) for (label, name), origins in sorted(counts.items())],
        [examples[kind] for kind in sorted(examples)],
    )
