"""Compare predicted keyphrases with gold keyphrases by the cosine similarity of their embeddings."""

from collections.abc import Sequence

import numpy as np

from silversmith.infra.engine import Row
from silversmith.models.nn.sentence_encoder import SentenceEncoder
from silversmith.tasks.common.reports.report import Table
from silversmith.tasks.common.training.hub_revisions import pin

_PHRASE_TOKENS = 64


def semantic_scores(predicted: np.ndarray, gold: np.ndarray) -> tuple[float, float, float]:
    """Return one document's semantic F1, semantic recall, and mean pairwise similarity of its predictions.

    Each argument has a unit vector for each phrase, and phrases are compared by cosine similarity. Precision
    averages each predicted phrase's highest similarity to a gold phrase. Recall averages each gold phrase's
    highest similarity to a predicted phrase.
    """
    if not len(predicted):
        return 0.0, 0.0, np.nan
    cosines, count = (predicted @ gold.T).clip(min=0), len(predicted)
    precision, recall = cosines.max(1).mean(), cosines.max(0).mean()
    pairwise = (predicted @ predicted.T)[np.triu_indices(count, 1)].mean() if count > 1 else np.nan
    return float(2 * precision * recall / (precision + recall or 1)), float(recall), float(pairwise)


def semantic_quality(
    found: Sequence[Row], gold: Sequence[list[str]], judge: str, device: str
) -> dict[str, dict[str, float | None]]:
    """Score the predicted keyphrases (`found`) against the gold keyphrases by embedding similarity.

    `judge` names the sentence encoder. The scores are averaged over the documents that have gold phrases. The
    result has three keys: "present" for predicted phrases that occur in the text, "absent" for the other
    predicted phrases, and "both".
    """
    kinds = {"present": ["keyphrases"], "absent": ["absent"], "both": ["keyphrases", "absent"]}
    systems = {
        name: [[phrase["text"] for key in keys for phrase in row[key]] for row in found]
        for name, keys in kinds.items()
    }
    phrases = sorted(
        {phrase for lists in (*systems.values(), gold) for document in lists for phrase in document}
    )
    # Some encoders have different prompts for queries and documents. Predicted and gold phrases are the same
    # kind of text, so both get the query prompt.
    vectors = SentenceEncoder(pin(judge), _PHRASE_TOKENS, device).vectors(phrases, "query")
    numbers = {phrase: number for number, phrase in enumerate(phrases)}
    results: dict[str, dict[str, float | None]] = {}
    for name, lists in systems.items():
        pairs = (pair for pair in zip(lists, gold, strict=True) if pair[1])
        scores = np.array(
            [
                semantic_scores(*(vectors[[numbers[phrase] for phrase in side]] for side in pair))
                for pair in pairs
            ]
        )
        means = [float(np.nanmean(column)) if np.isfinite(column).any() else None for column in scores.T]
        results[name] = dict(zip(("semantic_f1", "semantic_recall", "pairwise_cosine"), means, strict=True))
    return results


def quality_table(results: dict[str, dict[str, float | None]]) -> Table:
    """Format the semantic F1, recall and diversity of the predicted keyphrases as a table."""
    rows = [
        [name, *("–" if value is None else f"{value:.3f}" for value in values.values())]
        for name, values in results.items()
    ]
    columns = ["Phrases", "Semantic F1", "Semantic recall", "Pairwise cosine"]
    return Table(
        "Keyphrases against the gold ones", columns, rows, "A lower pairwise cosine is more diverse."
    )
