"""FactCC: make true and false claims from articles, and train a checker to tell them apart."""

from dataclasses import replace
from functools import partial

from prefect import flow

from silversmith.errors import SilversmithError
from silversmith.flows.configs.factcheck import CheckConfig, Synthesis, SynthesizeConfig, TrainConfig
from silversmith.flows.inputs import read_eval, request_for, settings_for
from silversmith.flows.session import Outcome, open_session
from silversmith.infra import registry, settings
from silversmith.infra.english import english_folder
from silversmith.infra.urls import absolute
from silversmith.models.factcheck.encoding import Reading
from silversmith.tasks.factcheck import reporting
from silversmith.tasks.factcheck.backtranslation import BACKTRANSLATE, RoundTrip
from silversmith.tasks.factcheck.checking import check_shards, keeping_id_types
from silversmith.tasks.factcheck.examples import ENCODE, Encoding, load_encoder
from silversmith.tasks.factcheck.fitting import SERVING, Design, bundle, train_checker, tune_checker
from silversmith.tasks.factcheck.pairs import CLAIM, read_labelled
from silversmith.tasks.factcheck.probing import probe
from silversmith.tasks.factcheck.sampling import SAMPLE, Sampling
from silversmith.tasks.factcheck.splitting import BALANCE, DEDUPLICATE, SPLIT, plan_split
from silversmith.tasks.factcheck.synthesis import TRANSFORM, Recipe
from silversmith.tasks.loading import pretrained_key, share_model
from silversmith.tasks.publishing import check_folder, publish
from silversmith.tasks.reading.files import check_outputs, find_files
from silversmith.tasks.reading.ingest import read
from silversmith.tasks.reading.records import SUFFIXES
from silversmith.tasks.reports import Report
from silversmith.tasks.seeds import fingerprint
from silversmith.tasks.selection import limit, select
from silversmith.tasks.shards import Output
from silversmith.tasks.stages import Runner
from silversmith.tasks.training import Schedule

__all__ = ["CheckConfig", "SynthesizeConfig", "TrainConfig", "check", "synthesize", "train"]


def _claims(runner: Runner, config: Synthesis) -> Output:
    if not settings.scheduler_address():
        english_folder()  # Fetched once here, and not by each worker.
    articles = read(runner, config.articles, request_for(config), config.max_rejects)
    articles = limit(runner, articles, config.max_articles, "beyond --max-articles")
    articles = runner.map(SAMPLE, articles, settings_for(Sampling, config))
    if config.backtranslate:
        articles = runner.map(BACKTRANSLATE, articles, settings_for(RoundTrip, config), config.device)
    articles = runner.map(TRANSFORM, articles, settings_for(Recipe, config))
    articles = select(runner, DEDUPLICATE, articles)
    claims = runner.map(SPLIT, articles, plan_split(articles, config.validation_share, config.seed))
    return select(runner, BALANCE, claims)


@flow(name="factcheck-synthesize", persist_result=False)
def synthesize(config: SynthesizeConfig) -> Outcome:
    """Make labelled claims from articles, and write them to a folder as Parquet."""
    with open_session(
        "factcheck", "synthesize", config, config.device if config.backtranslate else "cpu"
    ) as session:
        check_folder(absolute(config.out))
        claims = _claims(session.runner, config)
        probed = probe(session.runner, claims)
        publish(claims, absolute(config.out), session.runner.outputs)
        return session.finish(reporting.synthesis_report(probed), reporting.claim_metrics(probed))


@flow(name="factcheck-train", persist_result=False)
def train(config: TrainConfig) -> Outcome:
    """Make labelled claims from articles, train a checker on them, and register it."""
    with open_session("factcheck", "train", config, config.device) as session:
        runner, device = session.runner, config.device
        # Whatever can be refused is refused before the long work.
        registry.check_name(config.name, "factcheck")
        labelled = read_eval(config.eval, config, read_labelled) if config.eval else None
        encoding = Encoding(config.encoder, pretrained_key(config.encoder), settings_for(Reading, config))
        load_encoder(encoding)

        claims = _claims(runner, config)
        probed = probe(runner, claims)
        examples = runner.map(ENCODE, claims, encoding)
        design, schedule = settings_for(Design, config, encoding=encoding), settings_for(Schedule, config)
        trained = train_checker(runner, examples, claims, design, schedule, device)
        fitted = trained.values[0]
        real = tune_checker(runner, trained, labelled, device).values[0] if labelled else None

        tags = {"fingerprint": fingerprint(trained.keys, fitted, real), "profile": config.profile}
        model = registry.register(
            session.run, config.name, SERVING, partial(bundle, trained, real or fitted["synthetic"]), tags
        )
        session.run.log_curves(
            {"loss": fitted["history"]["losses"], "validation_auc": fitted["history"]["validation"]}
        )
        return session.finish(
            reporting.training_report(probed, fitted, real),
            reporting.training_metrics(probed, fitted, real),
            model,
        )


@flow(name="factcheck-check", persist_result=False)
def check(config: CheckConfig) -> Outcome:
    """Check a large input on the cluster, and write a verdict for each row."""
    if not (config.pairs and config.out):
        raise SilversmithError("A distributed check needs files of pairs, and --out for the verdicts.")
    with open_session("factcheck", "check", config, config.device) as session:
        check_outputs([config.out], find_files(config.pairs, SUFFIXES))
        model = share_model(config.model, session.runner.root)
        request = keeping_id_types(request_for(config, replace(CLAIM, column=config.claim_field)))
        pairs = read(session.runner, config.pairs, request, max_rejects=0)
        counts = check_shards(session.runner, pairs, model, config.device, config.out)
        return session.finish(Report("Fact check", [reporting.count_table(counts)]), counts)
