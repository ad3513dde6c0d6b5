"""Error detection by cross-validation: a word is suspect where models of the other folds disagree with it."""

from dataclasses import asdict

from silversmith.flows.configs.treebank import AuditConfig
from silversmith.flows.runtime.outcome import Outcome, finish, with_next
from silversmith.flows.runtime.session import is_deployed, pipeline_flow
from silversmith.infra.tracking.registry import check_name
from silversmith.models.treebank.detectors.encoder_context import view_for
from silversmith.tasks.common.registry import run_outputs
from silversmith.tasks.common.registry.lookup import pinned, share_model
from silversmith.tasks.common.registry.registration import register
from silversmith.tasks.common.training.revisions import pin_encoder
from silversmith.tasks.treebank.audit import options, output, ranking
from silversmith.tasks.treebank.config import NO_ENCODER
from silversmith.tasks.treebank.data import treebanks
from silversmith.tasks.treebank.data.predictions import count_matches
from silversmith.tasks.treebank.evaluate import report as reporting
from silversmith.tasks.treebank.review.decisions import read_decisions
from silversmith.tasks.treebank.train import cross_validation, embeddings

__all__ = ["AuditConfig", "audit"]


@pipeline_flow("treebank")
def audit(config: AuditConfig) -> Outcome:
    """Rank a treebank's words by how likely they are to be wrongly annotated, for review."""
    # Whatever can be refused is refused before the long work.
    output.check_spreadsheet(config.out)
    reference = pinned(config.model)[0] if config.model else None
    if not (given := share_model(reference, "treebank") if reference else None):
        check_name(config.name)
    encoder = None if given or config.encoder.lower() == NO_ENCODER else pin_encoder(config.encoder)
    rules = options.rules_for(config, config.column, bool(encoder), given)
    decisions = [one for one in read_decisions(config.decisions) if one.column == rules.column]
    device = options.device_for(config.device, bool(encoder), given)

    treebank = treebanks.read(config.files, rules.column, config, config.max_rejects)
    predictions, predicted = None, None
    if config.predictions:
        read_predictions = treebanks.read.named("read predictions")
        predictions = read_predictions(config.predictions, rules.column, config, config.max_rejects).words
        predicted = count_matches(treebank.words, predictions)
    if given:
        scores, model = cross_validation.score(treebank.words, given, device), None
    else:
        lexicon = embeddings.embed(treebank.words, rules.column, config.vector_size, config.seed)
        view, encoded = view_for(rules.column), None
        if encoder:
            cut = embeddings.cut_encoder(encoder, view)
            encoded = embeddings.encode(treebank.words, cut, view, device)
        material = cross_validation.Material(treebank.words, rules.column, lexicon, encoded)
        scores, model = cross_validation.cross_validate(material, config, config, device)
    ranked = ranking.rank(scores, treebank, predictions, decisions, rules, config)
    is_by_run = is_deployed() if config.by_run is None else config.by_run
    out = run_outputs.new_run_folder(config.out) if is_by_run else config.out

    report, registered = reporting.audit_report(ranked.summary, treebank, predicted, out), None
    if model:
        comparison = cross_validation.comparison(treebank.words, rules.column, device)
        registered = register(model, {"rules": asdict(rules)}, comparison, report.metrics)
    # The page names the version, so it is published only now.
    origin = reporting.origin(
        f"models:/{registered.reference}" if registered else str(reference), bool(registered)
    )
    output.publish(ranked.files, out, origin)
    if is_by_run:
        run_outputs.follow_champion(out, registered)
    applying = ("treebank", "apply", *config.files, "--decisions", "decisions.jsonl", "--out", "fixed")
    report = reporting.with_origin(report, origin)
    return finish(with_next(report, "To apply the decisions that you export there", *applying), registered)
