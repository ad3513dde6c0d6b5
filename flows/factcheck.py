"""FactCC: make true and false claims from articles, and train a checker to tell them apart."""

from silversmith.errors import SilversmithError
from silversmith.flows.configs.factcheck import CheckConfig, Synthesis, SynthesizeConfig, TrainConfig
from silversmith.flows.session import Outcome, find_device, finish, pipeline_flow
from silversmith.infra.engine import Device, Shards
from silversmith.infra.tracking.registry import check_name
from silversmith.tasks.common import predicting
from silversmith.tasks.common.promotion.loading import share_model
from silversmith.tasks.common.promotion.registering import register
from silversmith.tasks.common.reading.ingest import read
from silversmith.tasks.common.reading.records import Request, request_for
from silversmith.tasks.common.selection import limit
from silversmith.tasks.common.training.holdout import Split, plan_split
from silversmith.tasks.common.writing.publishing import publish
from silversmith.tasks.factcheck import (
    backtranslation,
    evaluation,
    examples,
    fitting,
    pairs,
    probing,
    reporting,
    sampling,
    splitting,
    synthesis,
)

__all__ = ["CheckConfig", "SynthesizeConfig", "TrainConfig", "check", "synthesize", "train"]


def make_claims(config: Synthesis, device: Device) -> tuple[Shards, Split]:
    """Sample sentences, paraphrase them, edit them into true and false claims, and balance the two."""
    articles = read(config.articles, request_for(config), config.max_rejects)
    articles = limit(articles, config.max_articles, "beyond --max-articles")
    articles = sampling.sample(articles, config.sentences_per_article, config.seed)
    if config.backtranslate:
        trips = backtranslation.round_trips(config.languages, config.translator_out, config.translator_back)
        articles = backtranslation.backtranslate(articles, trips, config.seed, device)
    articles = splitting.deduplicate(synthesis.transform(articles, config))
    split = plan_split(articles, "article", config.validation_share)
    return splitting.balance(splitting.split_claims(articles, split, config.seed)), split


@pipeline_flow("factcheck")
def synthesize(config: SynthesizeConfig) -> Outcome:
    """Make labelled claims from articles, and write them to a folder as Parquet."""
    claims, _ = make_claims(config, find_device(config.device if config.backtranslate else "cpu"))
    probed = probing.probe(claims)
    publish(claims, config.out)
    return finish(reporting.synthesis_report(probed))


@pipeline_flow("factcheck")
def train(config: TrainConfig) -> Outcome:
    """Make labelled claims from articles, train a checker on them, and register it."""
    # Whatever can be refused is refused before the long work.
    check_name(config.name)
    device = find_device(config.device)
    labelled = pairs.read_labelled(config.eval, Request(encoding=config.encoding)) if config.eval else None
    start = examples.Start.pinned(config.encoder, config.evidence_sentences, config.max_length)

    claims, split = make_claims(config, device)
    probing_claims = probing.probe.submit(claims)
    encoded, probed = examples.encode(claims, start), probing_claims.result()
    trained = fitting.train(encoded, claims, start, config, device)
    real = fitting.tune(trained.model, labelled, device) if labelled else None

    report = reporting.training_report(probed, trained, real)
    comparison = fitting.comparison(labelled, claims, config.validation_claims, device)
    thresholds = (real or trained.synthetic).thresholds()
    return finish(report, register(trained.model, thresholds, comparison, report.metrics, split))


@pipeline_flow("factcheck")
def check(config: CheckConfig) -> Outcome:
    """Check a large input on the cluster, and write a verdict for each row."""
    if not (config.pairs and config.out):
        raise SilversmithError("A distributed check needs files of pairs, and --out for the verdicts.")
    device, model = find_device(config.device), share_model(config.model, "factcheck")
    request = request_for(config, pairs.CLAIM.chosen(config.claim_field))
    rows = predicting.read_to_answer(config.pairs, request)
    verdicts = predicting.predict(rows, model, device, evaluation.result_rows, ())
    return finish(reporting.verdict_report(predicting.written(verdicts, config.out)))
