"""Compute an audit's accuracy and flag rates, with the sample check of Choi et al. (2020)."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import rel_entr


@dataclass(frozen=True)
class Summary:
    """An audit's metrics, the numbers of its folds, and its top candidates (`worst`).

    Each item of `labels` is (label, number of words, number of flags, flag rate in the sample).
    """

    metrics: dict[str, int | float]
    folds: list[int]
    labels: list[tuple[str, int, int, float]]
    worst: list[dict[str, Any]] = field(default_factory=list)


def divergence(first: np.ndarray, second: np.ndarray) -> float:
    """Return KL(first ‖ second) in nats, with both normalised over the labels where `second` is not zero."""
    first, second = first[second > 0], second[second > 0]
    return float(rel_entr(first / (first.sum() or 1), second / (second.sum() or 1)).sum())


def _fold_metrics(words: pd.DataFrame) -> dict[str, float]:
    """Return the accuracies and the flag rate of some words. Head accuracy skips words with no other head."""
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
    """Compute the metrics of each fold and of the corpus, and each label's flag rate in corpus and sample."""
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
