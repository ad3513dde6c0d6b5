"""End a flow: log its metrics and its report to MLflow and Prefect, and return its `Outcome`."""

import json
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any

from prefect.artifacts import create_markdown_artifact, create_table_artifact

from silversmith.flows.runtime import notifications
from silversmith.flows.runtime.overrides import without_flags
from silversmith.infra.engine.runner import tell_prefect
from silversmith.infra.engine.steps import RUNNER
from silversmith.infra.tracking import registry
from silversmith.infra.tracking.runs import RUN
from silversmith.pipelines import PIPELINES
from silversmith.tasks.common.registry.registration import Registration
from silversmith.tasks.common.reports.conclusions import Conclusion, shell_command
from silversmith.tasks.common.reports.report import Report, Table, stage_table

# Set as a flow starts, because `prefect.runtime.deployment` may ask the server, which can be away later.
IS_DEPLOYED = ContextVar("is_deployed", default=False)


@dataclass(frozen=True)
class Outcome:
    """What a flow returns, and what its command prints with `--json`.

    Attributes:
        run_id: The id of the MLflow run.
        report: The path or URL of the run's HTML report.
        metrics: The run's metrics by name. Shares run from 0 to 1.
        stages: A dict for each step of the run. Its keys are `stage` (the step's name), `rows_in`,
            `rows_out`, `dropped` (row counts by reason), `rejects` (the URL of a list of unreadable records,
            or None), `computed` and `reused` (how many jobs ran, and came from the cache), and `seconds`.
        model: The version that the flow registered, or None if the flow registers no model.
        tables: The report's main tables, which the command prints. `--json` leaves them out.
        summary: The text with which the report opens.

    Example:
        >>> from silversmith.flows.treebank import AuditConfig, audit
        >>> config = AuditConfig(files=["train.conllu"], out="audit", profile="quick", name="my-auditor")
        >>> outcome = audit(config)
        >>> outcome.stages[0]["stage"]
        'read'
        >>> outcome.report.endswith("report.html")
        True
    """

    run_id: str
    report: str
    metrics: dict[str, float]
    stages: list[dict[str, Any]]
    model: Registration | None = None
    tables: list[Table] = field(default_factory=list, repr=False)
    summary: str = field(default="", repr=False)

    @property
    def has_new_champion(self) -> bool:
        """Whether this run promoted its model version to "champion", the version that loads by default."""
        return bool(self.model and self.model.is_new_or_judged and self.model.is_champion)


def _log_figures(report: Report, stage_tables: list[Table]) -> None:
    """Log the report's metrics and training curves to MLflow, and the steps' counts as a table.

    MLflow draws a chart for each metric, so the bounds of intervals are only in the file `metrics.json`.
    """
    run = RUN.get()
    for (prefix, validation), history in report.histories.items():
        run.log_curves(
            {f"{prefix}loss": history.loss_curve(), prefix + validation: [*history.validation.items()]}
        )
    bounds = {f"{name}_{end}" for name in report.metrics for end in ("low", "high")}
    run.log_metrics({name: value for name, value in report.metrics.items() if name not in bounds})
    run.log_report(json.dumps(report.metrics, indent=1), "metrics.json")
    for table in stage_tables:
        run.log_table(
            dict(zip(table.columns, map(list, zip(*table.rows, strict=True)), strict=True)), "stages.json"
        )


def _with_model(conclusion: Conclusion, model: Registration) -> Conclusion:
    """Extend a report's summary with the model version that was registered, and a command to try it.

    If that version did not become the default (the "champion"), also add the command that promotes it.
    """
    run = RUN.get()
    warnings = list(conclusion.warnings)
    if run.config.get("profile") == "quick":
        warnings.append("The quick profile is for a look at the pipeline. For a real model, use standard.")
    trial = shell_command(run.pipeline, *PIPELINES[run.pipeline].trial.split(), "--model", model.reference)
    commands = [("To try it", trial)]
    if not model.is_champion:
        promotion = shell_command("models", "promote", model.name, str(model.version))
        commands.append((f"To use it in place of {model.default}", promotion))
    return replace(
        conclusion,
        lines=[*conclusion.lines, model.summary()],
        warnings=warnings,
        commands=[*conclusion.commands, *commands],
    )


def with_next_command(report: Report, purpose: str, *words: str) -> Report:
    """Return a copy of the report that suggests a command to run next.

    `words` are the arguments that follow `silversmith`, and `purpose` is a caption such as "To search it".
    """
    commands = [*report.conclusion.commands, (purpose, shell_command(*words))]
    return replace(report, conclusion=replace(report.conclusion, commands=commands))


def finish(report: Report, model: Registration | None = None) -> Outcome:
    """Publish a flow's report, and return the flow's outcome. Every flow ends with this call.

    MLflow gets the HTML report and the metrics, Prefect gets the tables, and both get the summary.
    """
    run, stages = RUN.get(), [stage.summary() for stage in RUNNER.get().stages]
    stage_tables = [stage_table(stages)] if stages else []
    _log_figures(report, stage_tables)
    conclusion = _with_model(report.conclusion, model) if model else report.conclusion
    if IS_DEPLOYED.get():
        reworded = [without_flags(warning, run.config) for warning in conclusion.warnings]
        conclusion = replace(conclusion, warnings=reworded)
    if markdown := conclusion.markdown():
        link = f"\n\n[The whole report]({url}/artifacts/report.html)" if (url := run.url) else ""
        tell_prefect(create_markdown_artifact, markdown + link, f"{run.pipeline}-summary", report.title)
        run.describe(markdown)
    if model and model.is_new_or_judged:
        registry.describe(model.name, model.version, markdown)
    tables = [*stage_tables, *report.tables]
    for table in tables:
        rows = [dict(zip(table.columns, row, strict=True)) for row in table.rows]
        tell_prefect(create_table_artifact, rows, description=table.title)
    values = [[name, json.dumps(value, ensure_ascii=False)] for name, value in run.config.items()]
    settings_table = Table("Settings", ["Setting", "Value"], values, words=(0, 1))
    page = replace(
        report,
        conclusion=conclusion,
        tables=[*report.tables, *stage_tables],
        details=[*report.details, settings_table],
    )
    location = run.log_report(page.html())
    outcome = Outcome(run.id, location, dict(report.metrics), stages, model, tables, conclusion.plain())
    if model and outcome.has_new_champion:
        notifications.announce_champion(model.name, model.version, outcome.summary)
    return outcome
