"""Compute an audit's accuracy, and the share of words that it flags as possible errors.

As in Choi et al. (2020), each label's share in a random sample is compared with that in the whole corpus.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import rel_entr


@dataclass(frozen=True)
class Summary:
    """The statistics for an audit's report.

    `folds` lists the cross-validation folds, counted from 1, and `worst` has the likeliest errors. Each item
    of `labels` is (label, its number of words, how many are flagged as possible errors, the share that is
    flagged in a random sample).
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
    """Compute the accuracy and the share of flagged words, for each fold and for the whole corpus.

    The share is also computed for each label, both in the corpus and in `sample_sentences` random sentences.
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
