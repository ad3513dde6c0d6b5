"""Error detection by cross-validation: a word is suspect where models of the other folds disagree with it."""

from dataclasses import asdict

from silversmith.flows.configs.treebank import AuditConfig
from silversmith.flows.finishing import Outcome, finish, with_next
from silversmith.flows.session import is_deployed, pipeline_flow
from silversmith.infra.tracking.registry import check_name
from silversmith.models.treebank.passages import view_for
from silversmith.tasks.common.promotion import outputs
from silversmith.tasks.common.promotion.loading import pinned, share_model
from silversmith.tasks.common.promotion.registering import register
from silversmith.tasks.common.training.pinning import pin_encoder
from silversmith.tasks.treebank import choosing, folds, preparing, publishing, reading, reporting, results
from silversmith.tasks.treebank.decisions import read_decisions
from silversmith.tasks.treebank.predictions import count_matches
from silversmith.tasks.treebank.settings import NO_ENCODER

__all__ = ["AuditConfig", "audit"]


@pipeline_flow("treebank")
def audit(config: AuditConfig) -> Outcome:
    """Rank a treebank's words by how likely they are to be wrongly annotated, for review."""
    # Whatever can be refused is refused before the long work.
    publishing.check_spreadsheet(config.out)
    reference = pinned(config.model)[0] if config.model else None
    if not (given := share_model(reference, "treebank") if reference else None):
        check_name(config.name)
    encoder = None if given or config.encoder.lower() == NO_ENCODER else pin_encoder(config.encoder)
    rules = choosing.rules_for(config, config.column, bool(encoder), given)
    decisions = [one for one in read_decisions(config.decisions) if one.column == rules.column]
    device = choosing.device_for(config.device, bool(encoder), given)

    treebank = reading.read(config.files, rules.column, config, config.max_rejects)
    predictions, predicted = None, None
    if config.predictions:
        read_predictions = reading.read.named("read predictions")
        predictions = read_predictions(config.predictions, rules.column, config, config.max_rejects).words
        predicted = count_matches(treebank.words, predictions)
    if given:
        scores, model = folds.score(treebank.words, given, device), None
    else:
        lexicon = preparing.embed(treebank.words, rules.column, config.vector_size, config.seed)
        view, encoded = view_for(rules.column), None
        if encoder:
            cut = preparing.cut_encoder(encoder, view)
            encoded = preparing.encode(treebank.words, cut, view, device)
        material = folds.Material(treebank.words, rules.column, lexicon, encoded)
        scores, model = folds.cross_validate(material, config, config, device)
    ranked = results.rank(scores, treebank, predictions, decisions, rules, config)
    is_by_run = is_deployed() if config.by_run is None else config.by_run
    out = outputs.new_run_folder(config.out) if is_by_run else config.out

    report, registered = reporting.audit_report(ranked.summary, treebank, predicted, out), None
    if model:
        comparison = folds.comparison(treebank.words, rules.column, device)
        registered = register(model, {"rules": asdict(rules)}, comparison, report.metrics)
    # The page names the version, so it is published only now.
    origin = reporting.origin(
        f"models:/{registered.reference}" if registered else str(reference), bool(registered)
    )
    publishing.publish(ranked.files, out, origin)
    if is_by_run:
        outputs.follow_champion(out, registered)
    applying = ("treebank", "apply", *config.files, "--decisions", "decisions.jsonl", "--out", "fixed")
    report = reporting.with_origin(report, origin)
    return finish(with_next(report, "To apply the decisions that you export there", *applying), registered)
