"""Error detection by cross-validation: a word is suspect where models of the other folds disagree with it."""

from silversmith.flows.configs.treebank import AuditConfig
from silversmith.flows.session import Outcome, finish, pipeline_flow
from silversmith.infra.tracking.registry import check_name
from silversmith.tasks.common.promotion.loading import share_model
from silversmith.tasks.common.promotion.registering import register
from silversmith.tasks.treebank import decisions, folds, publishing, reading, reporting, results

__all__ = ["AuditConfig", "audit"]


@pipeline_flow("treebank")
def audit(config: AuditConfig) -> Outcome:
    """Rank a treebank's words by how likely they are to be wrongly annotated, for review."""
    # Whatever can be refused is refused before the long work.
    rejections = [decision for decision in decisions.read_decisions(config.decisions) if not decision.arc]
    publishing.check_spreadsheet(config.out)
    if not (given := share_model(config.model, "treebank") if config.model else None):
        check_name(config.name)

    treebank = reading.read(config.files, config.encoding)
    if given:
        scores, model = folds.score(treebank.words, given), None
    else:
        lexicon = folds.embed(treebank.words, config.vector_size, config.seed)
        scores, model = folds.cross_validate(treebank.words, lexicon, config)
    ranked = results.rank(scores, config, rejections, treebank.broken)
    publishing.publish(ranked.files, config.out)

    report = reporting.audit_report(ranked.summary, treebank.broken)
    if not model:
        return finish(report)
    comparison = folds.comparison(treebank.words)
    return finish(report, register(model, results.card_fields(config), comparison, report.metrics))
