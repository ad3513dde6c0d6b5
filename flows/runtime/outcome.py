"""How a flow ends: its figures, its conclusion and its report go to MLflow and Prefect, and to the caller."""

import json
from dataclasses import dataclass, field, replace
from typing import Any

from prefect.artifacts import create_markdown_artifact, create_table_artifact

from silversmith.flows.runtime import notifications
from silversmith.infra.engine.steps import RUNNER
from silversmith.infra.tracking import registry
from silversmith.infra.tracking.runs import RUN
from silversmith.pipelines import PIPELINES
from silversmith.tasks.common.registry.registration import Registration
from silversmith.tasks.common.reports.conclusions import Conclusion, shell_command
from silversmith.tasks.common.reports.report import Report, Table, stage_table


@dataclass(frozen=True)
class Outcome:
    """What a flow returns. `run_id` is MLflow's, and `report` is where the HTML report lies."""

    run_id: str
    report: str
    metrics: dict[str, float]
    stages: list[dict[str, Any]]
    model: Registration | None = None
    tables: list[Table] = field(default_factory=list, repr=False)
    summary: str = field(default="", repr=False)

    @property
    def has_new_champion(self) -> bool:
        return bool(self.model and self.model.is_new_or_judged and self.model.is_champion)


def _log_figures(report: Report, stages: list[dict[str, Any]]) -> None:
    run = RUN.get()
    counts = {
        f"{stage['stage'].replace(' ', '_')}_{name}": stage[name]
        for stage in stages
        for name in ("rows_in", "rows_out", "computed")
    }
    for (prefix, validation), history in report.histories.items():
        run.log_curves(
            {f"{prefix}loss": history.loss_curve(), prefix + validation: [*history.validation.items()]}
        )
        counts |= {
            f"{prefix}training_{name}": getattr(history, name) for name in ("steps", "examples", "seconds")
        }
    run.log_metrics({**counts, **report.metrics})


def _with_model(conclusion: Conclusion, model: Registration) -> Conclusion:
    run = RUN.get()
    warnings = list(conclusion.warnings)
    if run.config.get("profile") == "quick":
        warnings.append(
            "The quick profile is for a look at the pipeline. Leave --profile out for a real model."
        )
    trial = shell_command(run.pipeline, *PIPELINES[run.pipeline].trial.split(), "--model", model.reference)
    commands = [("To try it", trial)]
    if not model.is_champion:
        promotion = shell_command("models", "promote", model.name, str(model.version))
        commands.append((f"To use it in place of version {model.champion}", promotion))
    return replace(
        conclusion,
        lines=[*conclusion.lines, model.summary()],
        warnings=warnings,
        commands=[*conclusion.commands, *commands],
    )


def with_next(report: Report, purpose: str, *words: str) -> Report:
    """The report with a command to run next."""
    commands = [*report.conclusion.commands, (purpose, shell_command(*words))]
    return replace(report, conclusion=replace(report.conclusion, commands=commands))


def finish(report: Report, model: Registration | None = None) -> Outcome:
    """Log the report and its metrics to MLflow, its tables to Prefect, and its conclusion to both."""
    run, stages = RUN.get(), [stage.summary() for stage in RUNNER.get().stages]
    _log_figures(report, stages)
    conclusion = _with_model(report.conclusion, model) if model else report.conclusion
    if markdown := conclusion.markdown():
        create_markdown_artifact(markdown, f"{run.pipeline}-summary", report.title)
        run.describe(markdown)
    if model and model.is_new_or_judged:
        registry.describe(model.name, model.version, markdown)
    of_stages = [stage_table(stages)] if stages else []
    tables = [*of_stages, *report.tables]
    for table in tables:
        rows = [dict(zip(table.columns, row, strict=True)) for row in table.rows]
        create_table_artifact(rows, description=table.title)
    values = [[name, json.dumps(value, ensure_ascii=False)] for name, value in run.config.items()]
    used = Table("Settings", ["Setting", "Value"], values, words=(0, 1))
    page = replace(
        report, conclusion=conclusion, tables=[*report.tables, *of_stages], details=[*report.details, used]
    )
    location = run.log_report(page.html())
    outcome = Outcome(run.id, location, dict(report.metrics), stages, model, tables, conclusion.plain())
    if model and outcome.has_new_champion:
        notifications.announce_champion(model.name, model.version, outcome.summary)
    return outcome
