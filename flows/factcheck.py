"""FactCC: make true and false claims from articles and responses, and train a checker to tell them apart."""

from dataclasses import replace

from silversmith.errors import SilversmithError
from silversmith.flows.configs.factcheck import (
    CalibrateConfig,
    CheckConfig,
    Synthesis,
    SynthesizeConfig,
    TrainConfig,
)
from silversmith.flows.runtime.outcome import Outcome, finish, with_next
from silversmith.flows.runtime.session import find_device, pipeline_flow
from silversmith.infra.engine import Device, Shards
from silversmith.infra.tracking.registry import check_name
from silversmith.models.factcheck.scoring.copy_rates import CopyRates
from silversmith.models.nn.pretrained import Pretrained
from silversmith.tasks.common import predict
from silversmith.tasks.common.dataset.holdout import Split, plan_split
from silversmith.tasks.common.dataset.selection import limit
from silversmith.tasks.common.readers.ingest import read
from silversmith.tasks.common.registry.lookup import pinned, share_model
from silversmith.tasks.common.registry.registration import name_for_copy, register, register_amended
from silversmith.tasks.common.writers.shards import publish
from silversmith.tasks.factcheck import commands
from silversmith.tasks.factcheck import predict as answering
from silversmith.tasks.factcheck.data import (
    article_claims,
    consensus,
    pairs,
    response_claims,
    restatements,
    sentences,
    splits,
    synthetic_records,
)
from silversmith.tasks.factcheck.data import teacher as teaching
from silversmith.tasks.factcheck.data.user_labels import UserLabels, keep_labels, kept_labels
from silversmith.tasks.factcheck.evaluate import comparison as comparing
from silversmith.tasks.factcheck.evaluate import hypothesis_only
from silversmith.tasks.factcheck.evaluate import report as reporting
from silversmith.tasks.factcheck.train import calibration, examples, finetune, recalibration, trainer
from silversmith.tasks.factcheck.transforms import backtranslation

__all__ = [
    "CalibrateConfig",
    "CheckConfig",
    "SynthesizeConfig",
    "TrainConfig",
    "calibrate",
    "check",
    "synthesize",
    "train",
]


def edit_articles(articles: Shards, config: Synthesis, split: Split, device: Device) -> Shards:
    """FactCC's claims: paraphrase the sampled sentences, and edit them into true and false ones."""
    if config.backtranslate:
        trips = backtranslation.round_trips(config.languages, config.translator_out, config.translator_back)
        articles = backtranslation.backtranslate(articles, trips, config.seed, device)
    return splits.split_claims(article_claims.transform(articles, config), split, config.seed)


def find_supported(rows: Shards, config: Synthesis) -> Shards:
    """The sentences of the responses that are very likely true, by source."""
    if not (config.free_wording and consensus.has_responses(rows)):
        return Shards()
    answered = limit(consensus.keep_responses(rows), config.max_responses, "beyond --max-responses")
    agree = consensus.agree.named("agree", shard_rows=100)
    return agree(consensus.compare(answered), config.sentences_per_source, config.seed)


def make_claims(
    config: Synthesis, device: Device, start: Pretrained | None = None, invented_records: int = 0
) -> tuple[Shards, CopyRates, Split]:
    """Balanced claims that copy their articles, and freely worded ones; and which words responses copy."""
    teacher = teaching.pin_teacher(config.teacher) if config.teacher else None
    rows = read(config.articles, pairs.corpus_request(config), config.max_rejects)
    supported, articles = (
        find_supported(rows, config),
        limit(rows, config.max_articles, "beyond --max-articles"),
    )
    sample = sentences.sample.named("sample", may_be_empty=bool(supported.count))
    articles = sample(articles, config.sentences_per_article, config.seed)
    articles = splits.deduplicate(articles) if articles.count else articles
    split = plan_split(Shards.joined([articles, supported]), "article", config.validation_share)
    claims = edit_articles(articles, config, split, device) if articles.count else Shards()

    rates = consensus.count_copying(supported, split) if supported.count else CopyRates()
    if config.free_wording and not supported.count and (teacher := teacher or teaching.if_nli(start)):
        supported = limit(
            restatements.find_restatements(articles), config.max_restatements, "beyond --max-restatements"
        )
    if teacher and supported.count:
        supported = teaching.teach(supported, teacher, device)
    if config.free_wording and invented_records:
        supported = Shards.joined(
            [supported, synthetic_records.invent_records(invented_records, config.seed)]
        )
    if supported.count:
        free = response_claims.corrupt(supported, response_claims.collect_details(supported), config, split)
        claims = Shards.joined([claims, free])
    return splits.balance(claims), rates, split


@pipeline_flow("factcheck")
def synthesize(config: SynthesizeConfig) -> Outcome:
    """Make labelled claims from articles and responses, and write them to a folder as Parquet."""
    claims, _, _ = make_claims(
        config, find_device(config.device if config.backtranslate or config.teacher else "cpu")
    )
    probed = hypothesis_only.probe(claims)
    publish(claims, config.out)
    training = ("factcheck", "train", *config.articles)
    return finish(
        with_next(reporting.synthesis_report(probed), "To train a checker on such claims", *training)
    )


@pipeline_flow("factcheck")
def train(config: TrainConfig) -> Outcome:
    """Make labelled claims from articles and responses, train a checker on them, and register it."""
    # Whatever can be refused is refused before the long work.
    check_name(config.name)
    device, start = find_device(config.device), examples.Start.pinned(config)
    given = UserLabels(*pairs.read_for_training(config.eval, config.labelled, config.encoding))
    earlier = UserLabels() if config.forget_labels else kept_labels(config.name)
    labels = earlier.updated(given)
    sides = labels.fine_tuning and finetune.split_labelled(labels.fine_tuning, config.validation_share)
    gold = (labels.unseen_in(sides[0]) if sides else labels).calibration

    claims, rates, split = make_claims(config, device, start.model, config.invented_records)
    probing_claims = hypothesis_only.probe.submit(claims)
    encoded, probed = examples.encode(examples.choose(claims, config, device), start), probing_claims.result()
    few = splits.with_held_back(claims)
    trained = trainer.train(encoded, few, start, rates, config, device)
    silver = calibration.weigh(
        few, trained.model, config.weighing_claims, config.validation_claims, config.int8, device
    )
    fine_tuned = finetune.fine_tune(sides, silver, config, device) if sides else None
    tuned, doubt = None, None
    if gold:
        grouped = recalibration.with_origins(gold, given.calibration)
        tuned = calibration.tune(grouped, fine_tuned or silver, bool(config.weighing_claims), device)
        doubt = recalibration.doubt_about(tuned.evaluation)
        tuned = replace(tuned, evaluation=replace(tuned.evaluation, groups={}))

    final = tuned or fine_tuned or silver
    report = reporting.training_report(probed, trained.history, silver, fine_tuned, tuned)
    judged_on = gold or (sides[1] if sides else None)
    comparison = comparing.comparison(judged_on, few, config.validation_claims, split, device)
    registered = register(final.model, final.best_card(), comparison, report.metrics, split, doubt)
    keep_labels(config.name, replace(labels, calibration=earlier.calibration) if doubt else labels)
    return finish(reporting.with_kept_labels(report, config.name, labels.count - given.count), registered)


@pipeline_flow("factcheck")
def calibrate(config: CalibrateConfig) -> Outcome:
    """Refit a checker's scores and threshold to labelled claims, and register it as a new version."""
    model, given = pinned(config.model)[0], commands.labelled_claims(config)
    check_name(name := name_for_copy(model, config.name))
    earlier = UserLabels() if config.forget_labels else kept_labels(name)
    labelled = (labels := earlier.updated(UserLabels(given))).calibration or given

    card, result = recalibration.calibrate(recalibration.with_origins(labelled, given), model, config.device)
    reason = f"it is {model.removeprefix('models:/')}, calibrated on {result.claims:,} claims"
    doubt = recalibration.doubt_about(result)
    registered = register_amended(model, card, name, comparing.on_labels(labelled), reason, doubt)
    if not doubt:
        keep_labels(name, labels)
    report = reporting.calibration_report(replace(result, groups={}))
    return finish(reporting.with_kept_labels(report, name, result.claims - len(given.rows)), registered)


@pipeline_flow("factcheck")
def check(config: CheckConfig) -> Outcome:
    """Check a large input on the cluster, and write a verdict for each row."""
    if not (config.pairs and config.out):
        raise SilversmithError("A distributed check needs files of pairs, and --out for the verdicts.")
    device, reference = find_device(config.device), pinned(config.model)[0]
    model = share_model(reference, "factcheck")
    rows = predict.read_to_answer(config.pairs, pairs.check_request(config))
    verdicts = predict.predict(rows, model, device, answering.result_rows, (config.threshold,))
    return finish(reporting.verdict_report(reference, predict.written(verdicts, config.out)))
