"""Error detection by cross-validation: a word is suspect where models of the other folds disagree with it."""

from functools import partial

from silversmith.flows.configs.treebank import AuditConfig
from silversmith.flows.inputs import settings_for
from silversmith.flows.session import Outcome, open_session, pipeline_flow
from silversmith.infra import registry, storage
from silversmith.infra.urls import absolute
from silversmith.models.treebank.detector import Method
from silversmith.models.treebank.ranking import Rules
from silversmith.tasks.contest import Merit, on_a_worker
from silversmith.tasks.loading import share_model
from silversmith.tasks.treebank import folds, results
from silversmith.tasks.treebank.decisions import read_decisions
from silversmith.tasks.treebank.reading import find_treebanks, read_treebanks
from silversmith.tasks.treebank.reporting import audit_report

__all__ = ["AuditConfig", "audit"]


@pipeline_flow("treebank-audit")
def audit(config: AuditConfig) -> Outcome:
    """Rank a treebank's words by how likely they are to be wrongly annotated, for review."""
    with open_session("treebank", config) as session:
        runner, out, rules = session.runner, absolute(config.out), settings_for(Rules, config)
        files, decisions = find_treebanks(config.files), read_decisions(config.decisions)
        results.check_folder(out, files)
        if model := config.model and share_model(config.model, runner.root, "treebank"):
            model.load()
        else:
            registry.check_name(config.name, "treebank")

        words, broken = read_treebanks(runner, files, config.encoding)
        if model:
            scores = folds.score_with(runner, words, model)
        else:
            lexicon = folds.embed(runner, words, config.vector_size, config.seed)
            scores = folds.cross_validate(
                runner, words, lexicon, settings_for(folds.Folding, config), settings_for(Method, config)
            )
        ranked = results.rank(runner, scores, rules, settings_for(results.Listing, config), decisions, broken)
        results.publish(ranked, out)

        registered, summary = None, ranked.values[0]
        if not model:
            merit = Merit("label accuracy", on_a_worker(runner, folds.merit, words.shards))
            build = partial(folds.bundle, scores, rules)
            registered = session.register(
                folds.SERVING, build, (scores.keys, rules), merit, summary["metrics"]
            )
        session.run.log_report(storage.read_bytes(ranked.files["report.html"]).decode(), "review.html")
        return session.finish(audit_report(summary, broken), summary["metrics"], registered)
