"""What the folds and flags add up to, with the paper's check of a sample against the whole."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import rel_entr


@dataclass(frozen=True)
class Summary:
    """`labels` has each label with its words, its flags, and its flag rate in the sample."""

    metrics: dict[str, int | float]
    folds: list[int]
    labels: list[tuple[str, int, int, float]]
    worst: list[dict[str, Any]] = field(default_factory=list)


def divergence(first: np.ndarray, second: np.ndarray) -> float:
    """KL(first ‖ second) in nats, over the labels where `second` is not zero. There, each sums to 1."""
    first, second = first[second > 0], second[second > 0]
    return float(rel_entr(first / (first.sum() or 1), second / (second.sum() or 1)).sum())


def _fold_metrics(words: pd.DataFrame) -> dict[str, float]:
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


def summarise(judged: pd.DataFrame, sample_sentences: int, seed: int) -> Summary:
    sentence = np.cumsum(judged["token_id"].to_numpy() == 1)
    sampled = np.random.default_rng(seed).permutation(sentence[-1])[:sample_sentences] + 1
    labels = (
        judged.groupby("label")["flagged"]
        .agg(["size", "sum", "mean"])
        .sort_values("size", ascending=False, kind="stable")
    )
    whole = labels["mean"].to_numpy()
    sample = (
        judged[np.isin(sentence, sampled)]
        .groupby("label")["flagged"]
        .mean()
        .reindex(labels.index, fill_value=0)
        .to_numpy()
    )
    metrics = _fold_metrics(judged) | {
        "sentences": sentence[-1],
        "flags": judged["flagged"].sum(),
        "sample_sentences": len(sampled),
        "kl_sample_to_whole": divergence(sample, whole),
        "kl_whole_to_sample": divergence(whole, sample),
    }
    folds = {int(fold): _fold_metrics(words) for fold, words in judged[judged["fold"] >= 0].groupby("fold")}
    metrics |= {
        f"fold_{fold + 1}_{name}": value for fold, each in folds.items() for name, value in each.items()
    }
    rates = zip(labels.itertuples(), sample.tolist(), strict=True)
    return Summary(
        {name: np.asarray(value).item() for name, value in metrics.items()},
        [fold + 1 for fold in folds],
        [(label, int(size), int(flags), rate) for (label, size, flags, _), rate in rates],
    )
