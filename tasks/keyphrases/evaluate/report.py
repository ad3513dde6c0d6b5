"""Present a training's or an evaluation's results as tables, charts and highlighted examples."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from silversmith.infra.terminal import counted
from silversmith.tasks.common.reports.conclusions import (
    BEFORE_TRAINING,
    BaselineComparison,
    Conclusion,
    lost_training,
    short_training_warning,
    training_warnings,
)
from silversmith.tasks.common.reports.highlighting import BEST, phrase_example
from silversmith.tasks.common.reports.report import (
    Report,
    Table,
    history_curves,
    history_table,
    percent,
)

if TYPE_CHECKING:
    from silversmith.tasks.keyphrases.data.user_labels import GoldDocuments
    from silversmith.tasks.keyphrases.train.calibration import Calibrated
    from silversmith.tasks.keyphrases.train.inspect import TrainedNetwork
    from silversmith.tasks.keyphrases.train.ranker import LearnedRanker
    from silversmith.tasks.keyphrases.train.topics import Topics

_SYSTEMS = {
    "model": "Model",
    "untrained": "Fixed weights",
    "all_candidates": "All candidates",
    "tf_idf": "TF-IDF",
}
_MEASURES = {
    "exact_f1": "Exact span F1",
    "partial_f1": "Partial span F1",
    "mean_f1": "Mean span F1",
    "f1_at_5": "F1@5",
    "f1_at_10": "F1@10",
    "f1_at_15": "F1@15",
}
_LABELS = {
    "likeness": "It is similar to its document, by the sentence encoder",
    "repetition": "Its words are repeated",
    "abbreviation": "It is defined with an abbreviation",
    "recurrence": "It has several words, and recurs",
    "opening": "It is in the title or first sentence, and recurs",
    "rarity": "It recurs, and is rare in the corpus",
}
_SOURCES = {"labels": "the documents' own labels", "kmeans": "k-means", "corex": "CorEx"}


def evaluation_table(title: str, result: Mapping[str, Any], note: str = "") -> Table:
    """Build the table of evaluation scores, with a row for each metric and a column for each system.

    The systems are the model and its baselines.
    """
    rows, systems = [], [system for system in _SYSTEMS if system in result or system == "model"]
    documents = counted(result["documents"], "document")
    note = f"{documents}, {result.get('annotated', 0):,} annotated. {note}".strip()
    if "model" in result:
        rows += [
            [label, *(percent(result[system][name]) for system in systems)]
            for name, label in _MEASURES.items()
        ]
        rows.append(["Phrases a document", *(f"{result[system]['phrases']:.1f}" for system in systems)])
        kept = {"model": percent(result["kept"]), "all_candidates": "100.0"}
        rows.append(["Candidates kept %", *(kept.get(system, "–") for system in systems)])
    if "topic_f1" in result:
        rows.append(["Weighted topic F1", percent(result["topic_f1"]), *"–" * (len(systems) - 1)])
    return Table(title, ["Measure", *(_SYSTEMS[system] for system in systems)], rows, note)


def _topic_table(topics: "Topics", kept: list[int], trained: "TrainedNetwork") -> Table:
    """List each topic with its share of the documents and its most distinctive phrases."""
    rows = [
        [name + " (dropped)" * (number not in kept), percent(share), ", ".join(phrases)]
        for number, (name, share, phrases) in enumerate(
            zip(topics.choices, topics.shares, topics.phrases, strict=True)
        )
    ]
    note = (
        f"Weighted topic F1 on held-out documents: {percent(trained.history.best_score)}, "
        f"against {percent(trained.trivial_f1)} for giving every document the same answer. "
        "--drop-topics leaves junk topics out."
    )
    return Table(
        f"Topics, from {_SOURCES[topics.method]}", ["Topic", "Documents %", "Words"], rows, note, (0, 2)
    )


def _evaluation_metrics(result: Mapping[str, Any]) -> dict[str, float]:
    """Flatten the nested scores in `result` into one dict of metrics.

    The model's "mean_f1" becomes "eval_mean_f1", and the TF-IDF baseline's becomes "eval_tf_idf_mean_f1".
    """
    prefixes = {system: "eval" if system == "model" else f"eval_{system}" for system in _SYSTEMS}
    metrics = {
        f"{prefix}_{name}": value
        for system, prefix in prefixes.items()
        for name, value in result.get(system, {}).items()
    }
    return metrics | {f"eval_{name}": result[name] for name in ("kept", "topic_f1") if name in result}


def _ranker_table(learned: "LearnedRanker") -> Table:
    """Tabulate how well the ranker predicts its automatic (silver) training labels on held-out documents.

    Each row names a label, such as "Its words are repeated", and gives its correlation with the prediction.
    """
    rows = [[_LABELS[name], f"{value:.2f}"] for name, value in learned.correlations.items()]
    note = f"Fitted on {learned.phrases:,} phrases, and measured on those of held-out documents. Chance is 0."
    if learned.supervised_f1 is not None:
        note += (
            f" It then learned from {learned.labelled:,} documents of --labelled. "
            f"Mean span F1 on the fifth that set the threshold: {percent(learned.supervised_f1)}."
        )
    return Table("Silver labels that the ranker learned", ["Label", "Correlation"], rows, note)


def _conclusion(
    trained: "TrainedNetwork", learned: "LearnedRanker | None", result: Mapping[str, Any]
) -> Conclusion:
    """Build the summary at the top of the training report, which compares the model with its baselines.

    It gives the span F1 of the keyphrases first, if the user gave gold ones to measure against. The topic
    classifier's F1 follows.
    """
    history = trained.history
    others = {BEFORE_TRAINING: history.validation[0], "a constant answer": trained.trivial_f1}
    standings = [
        BaselineComparison("topic F1", trained.held_out, "held-out documents", history.best_score, others)
    ]
    # A learned keyphrase ranker depends little on the topic classifier. So with a learned ranker, warn about
    # the classifier's training only if that training was very short.
    warnings = (
        short_training_warning(history, "The topics' training") if learned else training_warnings(history)
    )
    if "model" in result:
        names = {
            "untrained": "the ranker with fixed weights",
            "tf_idf": "TF-IDF",
            "all_candidates": "keeping every candidate",
        }
        others = {name: result[system]["mean_f1"] for system, name in names.items() if system in result}
        gold = (result["annotated"], "documents with gold phrases")
        standings.insert(0, BaselineComparison("mean span F1", *gold, result["model"]["mean_f1"], others))
    else:
        warnings.append(
            "These figures come from the run's own silver data alone, and do not measure the phrases. "
            "Give --eval some documents with gold phrases."
        )
    return Conclusion(standings, warnings=warnings, alarm="" if learned else lost_training(history))


def training_report(
    topics: "Topics",
    kept: list[int],
    trained: "TrainedNetwork",
    learned: "LearnedRanker | None",
    calibrated: "Calibrated",
) -> Report:
    """Assemble the report of a training run. `learned` is None if the ranker has fixed weights."""
    history = trained.history
    tables = [_topic_table(topics, kept, trained), history_table(history)]
    tables += [_ranker_table(learned)] if learned else []
    if calibrated.evaluation:
        note = "The threshold was chosen on them, which flatters span F1." * bool(calibrated.ranker.at_least)
        tables.append(evaluation_table("Gold phrases (--eval)", calibrated.evaluation, note))
    return Report(
        "Keyphrase extractor training",
        tables,
        history_curves(history, "Topic F1 on held-out documents"),
        {
            "Documents from the corpus": [
                phrase_example(row["text"], row, BEST) for row in calibrated.examples
            ]
        },
        metrics={
            "topic_f1": history.best_score,
            "trivial_topic_f1": trained.trivial_f1,
            **_evaluation_metrics(calibrated.evaluation or {}),
        },
        histories={("", "validation_topic_f1"): history},
        conclusion=_conclusion(trained, learned, calibrated.evaluation or {}),
    )


def with_gold_notes(report: Report, gold: "GoldDocuments", earlier: int, learns_labels: bool) -> Report:
    """Return a copy of a training report, with notes on the documents that the user annotated (`gold`).

    A note gives `earlier`, the number of documents reused from earlier training runs. Two warnings may be
    added:

    - Some --eval documents were skipped, because they are also training data.
    - The --labelled documents were unused, because this ranker takes no labels (`learns_labels` is false).
    """
    lines, warnings = list(report.conclusion.lines), list(report.conclusion.warnings)
    if earlier:
        lines.append(f"Gold documents kept from earlier runs: {earlier:,}. --forget-labels drops them.")
    if seen := len(gold.evaluation) - len(gold.unseen()):
        warnings.append(f"Documents of --eval that are left out, since --labelled has them too: {seen:,}.")
    if gold.labelled and not learns_labels:
        warnings.append("Only --ranker silver learns from the documents that were given as --labelled.")
    return replace(report, conclusion=replace(report.conclusion, lines=lines, warnings=warnings))
