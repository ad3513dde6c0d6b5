"""The extractor's results as tables and highlighted examples."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from silversmith.infra.terminal import counted
from silversmith.tasks.common.reports.conclusions import (
    UNTRAINED,
    Conclusion,
    Standing,
    if_short,
    training_warnings,
)
from silversmith.tasks.common.reports.phrases import BEST, phrase_example
from silversmith.tasks.common.reports.report import (
    Report,
    Table,
    history_curves,
    history_table,
    percent,
)

if TYPE_CHECKING:
    from silversmith.tasks.keyphrases.data.user_labels import GoldDocuments
    from silversmith.tasks.keyphrases.train.inspect import Calibrated, TrainedTopics
    from silversmith.tasks.keyphrases.train.ranker import Learned
    from silversmith.tasks.keyphrases.train.topics import Topics

_SYSTEMS = {
    "model": "Model",
    "untrained": "Untrained start",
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
    "likeness": "The encoder finds it like its document",
    "repetition": "Its words are repeated",
    "abbreviation": "It is defined with an abbreviation",
    "recurrence": "It has several words, and recurs",
    "opening": "It is in the title or first sentence, and recurs",
    "rarity": "It recurs, and is rare in the corpus",
}
_SOURCES = {"labels": "the documents' own labels", "kmeans": "k-means", "corex": "CorEx"}


def evaluation_table(title: str, result: Mapping[str, Any], note: str = "") -> Table:
    rows, systems = [], [who for who in _SYSTEMS if who in result or who == "model"]
    documents = counted(result["documents"], "document")
    note = f"{documents}, {result.get('annotated', 0):,} annotated. {note}".strip()
    if "model" in result:
        rows += [
            [label, *(percent(result[who][name]) for who in systems)] for name, label in _MEASURES.items()
        ]
        rows.append(["Phrases a document", *(f"{result[who]['phrases']:.1f}" for who in systems)])
        kept = {"model": percent(result["kept"]), "all_candidates": "100.0"}
        rows.append(["Candidates kept %", *(kept.get(who, "–") for who in systems)])
    if "topic_f1" in result:
        rows.append(["Weighted topic F1", percent(result["topic_f1"]), *"–" * (len(systems) - 1)])
    return Table(title, ["Measure", *(_SYSTEMS[who] for who in systems)], rows, note)


def _topic_table(topics: "Topics", kept: list[int], trained: "TrainedTopics") -> Table:
    rows = [
        [name + " (dropped)" * (number not in kept), percent(share), ", ".join(words)]
        for number, (name, share, words) in enumerate(
            zip(topics.choices, topics.shares, topics.words, strict=True)
        )
    ]
    note = (
        f"Weighted topic F1 on held-back documents: {percent(trained.history.best_score)}, "
        f"against {percent(trained.trivial_f1)} for one answer to all. "
        "--drop-topics leaves junk topics out."
    )
    return Table(
        f"Topics, from {_SOURCES[topics.method]}", ["Topic", "Documents %", "Words"], rows, note, (0, 2)
    )


def _evaluation_metrics(result: Mapping[str, Any]) -> dict[str, float]:
    prefixes = {who: "eval" if who == "model" else f"eval_{who}" for who in _SYSTEMS}
    metrics = {
        f"{prefix}_{name}": value
        for who, prefix in prefixes.items()
        for name, value in result.get(who, {}).items()
    }
    return metrics | {f"eval_{name}": result[name] for name in ("kept", "topic_f1") if name in result}


def _ranker_table(learned: "Learned") -> Table:
    rows = [[_LABELS[name], f"{value:.2f}"] for name, value in learned.correlations.items()]
    note = (
        f"Fitted on {learned.phrases:,} phrases, and measured on those of held-back documents. Chance is 0."
    )
    if learned.marked_f1 is not None:
        note += (
            f" It then learned from {learned.labelled:,} documents of --labelled. "
            f"Mean span F1 on the fifth that set the threshold: {percent(learned.marked_f1)}."
        )
    return Table("Silver labels that the ranker learned", ["Label", "Correlation"], rows, note)


def _conclusion(trained: "TrainedTopics", learned: "Learned | None", result: Mapping[str, Any]) -> Conclusion:
    history = trained.history
    others = {UNTRAINED: history.validation[0], "one answer for all": trained.trivial_f1}
    standings = [Standing("topic F1", trained.held_back, "held-back documents", history.best_score, others)]
    # The silver ranker is fitted in one go, and owes little to the steps of the topics' training.
    warnings = if_short(history, "The topics' training") if learned else training_warnings(history)
    if "model" in result:
        names = {"untrained": UNTRAINED, "tf_idf": "TF-IDF", "all_candidates": "keeping every candidate"}
        others = {name: result[who]["mean_f1"] for who, name in names.items() if who in result}
        gold = (result["annotated"], "documents with gold phrases")
        standings.insert(0, Standing("mean span F1", *gold, result["model"]["mean_f1"], others))
    else:
        warnings.append(
            "These figures come from the run's own silver data alone, and do not measure the phrases. "
            "Give --eval some documents with gold phrases."
        )
    return Conclusion(standings, warnings=warnings)


def training_report(
    topics: "Topics",
    kept: list[int],
    trained: "TrainedTopics",
    learned: "Learned | None",
    calibrated: "Calibrated",
) -> Report:
    history = trained.history
    tables = [_topic_table(topics, kept, trained), history_table(history)]
    tables += [_ranker_table(learned)] if learned else []
    if calibrated.evaluation:
        note = "The threshold was chosen on them, which flatters span F1." * bool(calibrated.ranker.at_least)
        tables.append(evaluation_table("Gold phrases (--eval)", calibrated.evaluation, note))
    return Report(
        "Keyphrase extractor training",
        tables,
        history_curves(history, "Topic F1 on held-back documents"),
        {
            "Documents from the corpus": [
                phrase_example(one["text"], one, BEST) for one in calibrated.examples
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


def with_gold_notes(report: Report, gold: "GoldDocuments", given: int, learns_labels: bool) -> Report:
    """Say which gold documents came from earlier runs, beyond the `given` number, and which went unused."""
    lines, warnings = list(report.conclusion.lines), list(report.conclusion.warnings)
    if earlier := len(gold) - given:
        lines.append(f"Gold documents kept from earlier runs: {earlier:,}. --forget-labels drops them.")
    if seen := len(gold.evaluation) - len(gold.unseen()):
        warnings.append(f"Documents of --eval that are left out, since --labelled has them too: {seen:,}.")
    if gold.labelled and not learns_labels:
        warnings.append("Only --ranker silver learns from the documents that were given as --labelled.")
    return replace(report, conclusion=replace(report.conclusion, lines=lines, warnings=warnings))
