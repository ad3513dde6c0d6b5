"""FactCC: make true and false claims from articles, and train a checker to tell them apart."""

import json
from dataclasses import replace
from functools import partial

from silversmith.errors import SilversmithError
from silversmith.flows.configs.factcheck import CheckConfig, Synthesis, SynthesizeConfig, TrainConfig
from silversmith.flows.inputs import read_eval, request_for, settings_for
from silversmith.flows.session import Outcome, open_session, pipeline_flow
from silversmith.infra import registry
from silversmith.infra.urls import absolute
from silversmith.models.factcheck.encoding import Reading
from silversmith.tasks.contest import Merit, on_a_worker
from silversmith.tasks.factcheck import reporting
from silversmith.tasks.factcheck.backtranslation import BACKTRANSLATE, RoundTrip
from silversmith.tasks.factcheck.evaluation import result_rows
from silversmith.tasks.factcheck.examples import ENCODE, Encoding
from silversmith.tasks.factcheck.fitting import SERVING, Design, bundle, merit, train_checker, tune_checker
from silversmith.tasks.factcheck.pairs import CLAIM, read_labelled
from silversmith.tasks.factcheck.probing import probe
from silversmith.tasks.factcheck.sampling import SAMPLE, Sampling
from silversmith.tasks.factcheck.splitting import BALANCE, DEDUPLICATE, SPLIT
from silversmith.tasks.factcheck.synthesis import TRANSFORM, Recipe
from silversmith.tasks.holdout import plan_split
from silversmith.tasks.loading import Pretrained, share_model
from silversmith.tasks.predicting import keeping_id_types, predict
from silversmith.tasks.publishing import check_folder, publish
from silversmith.tasks.reading.files import check_outputs, find_files
from silversmith.tasks.reading.ingest import read
from silversmith.tasks.reading.records import SUFFIXES
from silversmith.tasks.reports import Report
from silversmith.tasks.selection import limit, select
from silversmith.tasks.shards import Output
from silversmith.tasks.stages import Runner
from silversmith.tasks.training import Schedule

__all__ = ["CheckConfig", "SynthesizeConfig", "TrainConfig", "check", "synthesize", "train"]


def _claims(runner: Runner, config: Synthesis) -> Output:
    articles = read(runner, config.articles, request_for(config), config.max_rejects)
    articles = limit(runner, articles, config.max_articles, "beyond --max-articles")
    articles = runner.map(SAMPLE, articles, settings_for(Sampling, config))
    if config.backtranslate:
        articles = runner.map(BACKTRANSLATE, articles, settings_for(RoundTrip, config), config.device)
    articles = runner.map(TRANSFORM, articles, settings_for(Recipe, config))
    articles = select(runner, DEDUPLICATE, articles)
    claims = runner.map(
        SPLIT, articles, plan_split(articles, "article", config.validation_share, config.seed)
    )
    return select(runner, BALANCE, claims)


@pipeline_flow("factcheck-synthesize")
def synthesize(config: SynthesizeConfig) -> Outcome:
    """Make labelled claims from articles, and write them to a folder as Parquet."""
    with open_session("factcheck", config, config.device if config.backtranslate else "cpu") as session:
        check_folder(absolute(config.out))
        claims = _claims(session.runner, config)
        probed = probe(session.runner, claims)
        publish(claims, absolute(config.out), session.runner.outputs)
        return session.finish(reporting.synthesis_report(probed), reporting.claim_metrics(probed))


@pipeline_flow("factcheck-train")
def train(config: TrainConfig) -> Outcome:
    """Make labelled claims from articles, train a checker on them, and register it."""
    with open_session("factcheck", config, config.device) as session:
        runner, device = session.runner, config.device
        # Whatever can be refused is refused before the long work.
        registry.check_name(config.name, "factcheck")
        labelled = read_eval(config.eval, config, read_labelled) if config.eval else None
        encoding = Encoding(
            Pretrained.named(config.encoder, config.max_length), settings_for(Reading, config)
        )

        claims = _claims(runner, config)
        probed = probe(runner, claims)
        examples = runner.map(ENCODE, claims, encoding)
        design, schedule = settings_for(Design, config, encoding=encoding), settings_for(Schedule, config)
        trained = train_checker(runner, examples, claims, design, schedule, device)
        fitted = trained.values[0]
        real = tune_checker(runner, trained, labelled, device).values[0] if labelled else None

        metrics = reporting.training_metrics(probed, fitted, real)
        model = session.register(
            SERVING,
            partial(bundle, trained, real or fitted["synthetic"]),
            (trained.keys, fitted, real),
            Merit(
                "ROC-AUC",
                on_a_worker(runner, merit, labelled, claims.shards, config.validation_claims),
                device,
            ),
            metrics,
        )
        session.log_training(fitted["history"], "validation_auc")
        return session.finish(reporting.training_report(probed, fitted, real), metrics, model)


@pipeline_flow("factcheck-check")
def check(config: CheckConfig) -> Outcome:
    """Check a large input on the cluster, and write a verdict for each row."""
    if not (config.pairs and config.out):
        raise SilversmithError("A distributed check needs files of pairs, and --out for the verdicts.")
    with open_session("factcheck", config, config.device) as session:
        check_outputs([config.out], find_files(config.pairs, SUFFIXES))
        model = share_model(config.model, session.runner.root, "factcheck", config.device)
        request = keeping_id_types(request_for(config, replace(CLAIM, column=config.claim_field)))
        pairs = read(session.runner, config.pairs, request, max_rejects=0)
        verdicts = predict(session.runner, pairs, model, config.out, result_rows)
        counts = reporting.count_verdicts(json.loads(row["line"]) for row in verdicts.rows())
        return session.finish(Report("Fact check", [reporting.count_table(counts)]), counts)
