"""Compare keyphrases with gold ones by meaning, as the cosines of a sentence encoder."""

from collections.abc import Sequence

import numpy as np

from silversmith.infra.engine import Row
from silversmith.models.nn.sentence_encoder import SentenceEncoder
from silversmith.tasks.common.reports.report import Table
from silversmith.tasks.common.training.revisions import pin

_PHRASE_TOKENS = 64


def semantic_scores(predicted: np.ndarray, gold: np.ndarray) -> tuple[float, float, float]:
    """F1 and recall from each phrase's best cosine, and the predictions' mean pairwise cosine."""
    if not len(predicted):
        return 0.0, 0.0, np.nan
    cosines, count = (predicted @ gold.T).clip(min=0), len(predicted)
    precision, recall = cosines.max(1).mean(), cosines.max(0).mean()
    alike = (predicted @ predicted.T)[np.triu_indices(count, 1)].mean() if count > 1 else np.nan
    return float(2 * precision * recall / (precision + recall or 1)), float(recall), float(alike)


def judge_phrases(
    found: Sequence[Row], gold: Sequence[list[str]], judge: str, device: str
) -> dict[str, dict[str, float | None]]:
    """The means over the documents that have gold phrases."""
    kinds = {"present": ["keyphrases"], "absent": ["absent"], "both": ["keyphrases", "absent"]}
    systems = {
        name: [[p["text"] for key in keys for p in row[key]] for row in found] for name, keys in kinds.items()
    }
    phrases = sorted({phrase for lists in (*systems.values(), gold) for each in lists for phrase in each})
    # Like is compared with like, so both sides get the same prompt.
    vectors = SentenceEncoder(pin(judge), _PHRASE_TOKENS, device).vectors(phrases, "query")
    numbers = {phrase: number for number, phrase in enumerate(phrases)}
    results: dict[str, dict[str, float | None]] = {}
    for name, lists in systems.items():
        pairs = (pair for pair in zip(lists, gold, strict=True) if pair[1])
        scores = np.array(
            [semantic_scores(*(vectors[[numbers[p] for p in side]] for side in pair)) for pair in pairs]
        )
        means = [float(np.nanmean(column)) if np.isfinite(column).any() else None for column in scores.T]
        results[name] = dict(zip(("semantic_f1", "semantic_recall", "pairwise_cosine"), means, strict=True))
    return results


def quality_table(results: dict[str, dict[str, float | None]]) -> Table:
    rows = [
        [name, *("–" if v is None else f"{v:.3f}" for v in each.values())] for name, each in results.items()
    ]
    columns = ["Phrases", "Semantic F1", "Semantic recall", "Pairwise cosine"]
    return Table(
        "Keyphrases against the gold ones", columns, rows, "A lower pairwise cosine is more diverse."
    )
