"""Compute the models' accuracy in a treebank audit, and the share of words flagged as possible errors.

The flagged share is also computed for each label. As in Choi et al. (2020), a random sample of sentences is
compared with the whole corpus on those shares.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import rel_entr


@dataclass(frozen=True)
class Summary:
    """The statistics for the report of a treebank audit.

    `folds` lists the cross-validation folds, counted from 1. `worst` lists the likeliest errors. `labels` has
    a tuple for each label: (label, words, flagged words, flagged share in a random sample of sentences). A
    flagged word is one that is marked as a possible error.
    """

    metrics: dict[str, int | float]
    folds: list[int]
    labels: list[tuple[str, int, int, float]]
    worst: list[dict[str, Any]] = field(default_factory=list)


def divergence(first: np.ndarray, second: np.ndarray) -> float:
    """Return the KL divergence KL(first ‖ second) in nats.

    Entries where `second` is 0 are dropped from both arrays, and then each array is normalised to sum to 1.
    """
    first, second = first[second > 0], second[second > 0]
    return float(rel_entr(first / (first.sum() or 1), second / (second.sum() or 1)).sum())


def _fold_metrics(words: pd.DataFrame) -> dict[str, float]:
    """Return the models' label and head accuracy on some words, and the share flagged as possible errors.

    XGBoost's head accuracy counts only the words that have more than one possible head.
    """
    choosing = words[words["rival_head_label"].notna()] if "rival_head" in words else words[:0]
    heads = (
        {"head_accuracy": (choosing["head_probability"] >= choosing["head_p1"]).mean()}
        if len(choosing)
        else {}
    )
    if "parser_head" in words:
        heads["parser_head_accuracy"] = words["parser_head_agrees"].mean()
    return {
        "words": len(words),
        "label_accuracy": words["label_agrees"].mean(),
        **heads,
        "flag_rate": words["flagged"].mean(),
    }


def summarise(scored: pd.DataFrame, sample_sentences: int, seed: int) -> Summary:
    """Compute the models' accuracy and the share of words flagged as possible errors, by fold and overall.

    The flagged share is also computed for each label, in the whole corpus and in a random sample. The
    argument `sample_sentences` is the size of that sample.
    """
    sentence = np.cumsum(scored["token_id"].to_numpy() == 1)
    sampled = np.random.default_rng(seed).permutation(sentence[-1])[:sample_sentences] + 1
    labels = (
        scored.groupby("label")["flagged"]
        .agg(["size", "sum", "mean"])
        .sort_values("size", ascending=False, kind="stable")
    )
    whole = labels["mean"].to_numpy()
    sample = (
        scored[np.isin(sentence, sampled)]
        .groupby("label")["flagged"]
        .mean()
        .reindex(labels.index, fill_value=0)
        .to_numpy()
    )
    metrics = _fold_metrics(scored) | {
        "sentences": sentence[-1],
        "flags": scored["flagged"].sum(),
        "sample_sentences": len(sampled),
        "kl_sample_to_whole": divergence(sample, whole),
        "kl_whole_to_sample": divergence(whole, sample),
    }
    folds = {int(fold): _fold_metrics(words) for fold, words in scored[scored["fold"] >= 0].groupby("fold")}
    metrics |= {
        f"fold_{fold + 1}_{name}": value for fold, each in folds.items() for name, value in each.items()
    }
    rates = zip(labels.itertuples(), sample.tolist(), strict=True)
    return Summary(
        {name: np.asarray(value).item() for name, value in metrics.items()},
        [fold + 1 for fold in folds],
        [(label, int(size), int(flags), rate) for (label, size, flags, _), rate in rates],
    )
