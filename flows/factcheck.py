"""The fact-checking flows, based on FactCC (Kryściński et al. 2020).

`synthesize` turns unlabelled articles and LLM responses into true and false claims. `train` does the same,
and then trains a fact checker on the claims. `calibrate` fits a checker to a user's labels, `check` runs a
checker, and `monitor` runs one on the answers that are new in an application's logs.
"""

from typing import NamedTuple

from silversmith.errors import SilversmithError
from silversmith.flows.configs.factcheck import (
    CalibrateConfig,
    CheckConfig,
    MonitorConfig,
    Synthesis,
    SynthesizeConfig,
    TrainConfig,
)
from silversmith.flows.runtime import notifications
from silversmith.flows.runtime.outcome import Outcome, finish, with_next_command
from silversmith.flows.runtime.session import find_device, pipeline_flow
from silversmith.infra.engine import Device, Shards
from silversmith.infra.tracking.registry import check_name
from silversmith.models.factcheck.migrations import read_current_card
from silversmith.models.factcheck.network.classifier import is_nli_model
from silversmith.models.factcheck.scoring.copy_rates import CopyRates
from silversmith.models.nn.pretrained import Pretrained
from silversmith.tasks.common import predict
from silversmith.tasks.common.dataset.holdout import Split, plan_split
from silversmith.tasks.common.dataset.selection import limit
from silversmith.tasks.common.readers.ingest import read
from silversmith.tasks.common.registry.lookup import resolve_model, share_model
from silversmith.tasks.common.registry.registration import name_for_copy, register, register_amended
from silversmith.tasks.common.writers.shards import publish
from silversmith.tasks.factcheck import commands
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
from silversmith.tasks.factcheck.data.user_labels import LabelSets, UserLabels
from silversmith.tasks.factcheck.evaluate import comparison, hypothesis_only, report
from silversmith.tasks.factcheck.predict import result_rows
from silversmith.tasks.factcheck.review import monitoring
from silversmith.tasks.factcheck.review.rates import Tally
from silversmith.tasks.factcheck.review.report import verdict_report
from silversmith.tasks.factcheck.train import calibration, examples, finetune, recalibration, trainer
from silversmith.tasks.factcheck.transforms import backtranslation

__all__ = [
    "CalibrateConfig",
    "CheckConfig",
    "MonitorConfig",
    "SynthesizeConfig",
    "TrainConfig",
    "calibrate",
    "check",
    "monitor",
    "synthesize",
    "train",
]


def sample_sentences(rows: Shards, config: Synthesis, may_be_empty: bool) -> Shards:
    """Sample from each article the sentences that will become claims, and drop duplicate articles."""
    articles = limit(rows, config.max_articles, "beyond --max-articles")
    sample = sentences.sample.named("sample", may_be_empty=may_be_empty)
    articles = sample(articles, config.sentences_per_article, config.seed)
    return splits.deduplicate(articles) if articles.count else articles


def find_supported_sentences(rows: Shards, config: Synthesis) -> Shards:
    """Return the sentences of logged LLM responses that their source documents very likely support.

    These sentences serve as true claims for training. They are grouped by source document.
    """
    responses = limit(consensus.keep_responses(rows), config.max_responses, "beyond --max-responses")
    agree = consensus.agree.named("agree", shard_rows=100)
    return agree(consensus.compare(responses), config.sentences_per_source, config.seed)


def claims_from_articles(articles: Shards, config: Synthesis, split: Split, device: Device) -> Shards:
    """Turn sentences of articles into true and false claims, with FactCC's rules such as entity swaps.

    If `config.backtranslate` is set, the sentences are first paraphrased by back-translation.
    """
    if config.backtranslate:
        trips = backtranslation.round_trips(config.languages, config.translator_out, config.translator_back)
        articles = backtranslation.backtranslate(articles, trips, config.seed, device)
    return splits.split_claims(article_claims.transform(articles, config), split, config.seed)


class SyntheticClaims(NamedTuple):
    """The claims to train on, and what else was learned in making them.

    Attributes:
        copy_rates: How often each word appears in a response but not in that response's source.
        split: The train/validation split of the articles.
        responses: How many of the input's rows have a response.
    """

    claims: Shards
    copy_rates: CopyRates
    split: Split
    responses: int


def make_claims(
    config: Synthesis, device: Device, encoder: Pretrained | None = None, invented_records: int = 0
) -> SyntheticClaims:
    """Generate a balanced set of true and false claims for training a fact checker.

    Each claim is derived from a sentence that is either copied from an article or a paraphrase, such as a
    sentence in an LLM's response.

    With no responses, the paraphrases are sentences that restate their own article. That takes an `encoder`
    that is an NLI model, to confirm them.
    """
    rows = read(config.articles, pairs.corpus_request(config), config.max_rejects)
    responses = consensus.count_responses(rows)
    supported = find_supported_sentences(rows, config) if responses and config.free_wording else Shards()
    articles = sample_sentences(rows, config, may_be_empty=bool(supported.count))
    split = plan_split(Shards.concat([articles, supported]), "article", config.validation_share)
    claims = claims_from_articles(articles, config, split, device) if articles.count else Shards()
    copy_rates = consensus.count_copying(supported, split) if supported.count else CopyRates()

    # With no LLM responses to supply paraphrased true claims, look for paraphrases within the articles. A
    # sentence that restates other sentences can serve as a true claim about the rest of its article.
    if config.free_wording and not supported.count and encoder and is_nli_model(encoder):
        restated = limit(
            restatements.find_restatements(articles), config.max_restatements, "beyond --max-restatements"
        )
        supported = restatements.keep_entailed(restated, encoder, device) if restated.count else restated
    if config.free_wording and invented_records:
        records = synthetic_records.invent_records(invented_records, config.seed)
        supported = Shards.concat([supported, records])
    if supported.count:
        details = response_claims.collect_details(supported)
        claims = Shards.concat([claims, response_claims.corrupt(supported, details, config, split)])
    return SyntheticClaims(splits.balance(claims), copy_rates, split, responses)


@pipeline_flow("factcheck")
def synthesize(config: SynthesizeConfig) -> Outcome:
    """Make true and false claims from articles and LLM responses, and write them to a folder as Parquet.

    Args:
        config: The input files, the transformations to apply, and the output folder.

    Returns:
        The run's outcome. Its metrics have the number of `claims`, and the balanced accuracy of a
        classifier that sees only the claim.

    Example:
        >>> from silversmith.flows.factcheck import SynthesizeConfig, synthesize
        >>> outcome = synthesize(SynthesizeConfig(articles=["articles.jsonl"], out="claims"))
        >>> outcome.metrics["claims"] > 0
        True
    """
    device = find_device(config.device if config.backtranslate else "cpu")
    claims, _, _, responses = make_claims(config, device)
    results = report.with_responses(report.synthesis_report(hypothesis_only.probe(claims)), responses)
    publish(claims, config.out)
    training = ("factcheck", "train", *config.articles)
    return finish(with_next_command(results, "To train a checker on such claims", *training))


@pipeline_flow("factcheck")
def train(config: TrainConfig) -> Outcome:
    """Synthesise true and false claims from articles and LLM responses, then train and register a checker.

    Args:
        config: The input files, the training settings, and any labelled claims to fine-tune or calibrate on.

    Returns:
        The run's outcome, with the registered version as its `model`. The metrics start with `synthetic_`,
        `labelled_` or `eval_`, according to the set of claims that they were measured on.

    Example:
        >>> from silversmith.flows.factcheck import TrainConfig, train
        >>> config = TrainConfig(articles=["articles.jsonl"], profile="quick", encoder="my-encoder")
        >>> outcome = train(config, name="my-checker", max_steps=2)
        >>> outcome.model.name, 0 <= outcome.metrics["synthetic_auc"] <= 1
        ('my-checker', True)
    """
    # Validate the model's name, the encoder and the labelled files first, so that a mistake in them is
    # reported before the slow steps.
    check_name(config.name)
    device, backbone = find_device(config.device), examples.Backbone.pinned(config)
    given = LabelSets(*pairs.read_for_training(config.eval, config.labelled, config.encoding))
    labels = UserLabels.gather(config.name, given, config.forget_labels)
    gold = labels.split(config.validation_share)

    # Synthesise claims and train the neural classifier. Then fit a final score that combines the classifier's
    # output with word-overlap features.
    claims, copy_rates, split, responses = make_claims(
        config, device, backbone.model, config.invented_records
    )
    probing = hypothesis_only.probe.submit(claims)
    encoded = examples.encode(examples.choose(claims, config, device), backbone)
    synthesis, held_out = probing.result(), splits.thin_validation_claims(claims)
    trained = trainer.train(encoded, held_out, backbone, copy_rates, config, device)
    checker = calibration.fit_score(
        held_out, trained.model, config.weighing_claims, config.validation_claims, config.int8, device
    )

    # Adapt the checker to the user's labels, if there are any.
    doubt = None
    if gold.training and gold.validation:
        checker = finetune.fine_tune(
            gold.training, gold.validation, checker, backbone.frozen_share, config, device
        )
    if gold.calibration:
        checker = calibration.calibrate(gold.calibration, checker, bool(config.weighing_claims), device)
        doubt = labels.doubt(gold.calibration, checker.evaluation.scores)

    # Register the trained fact checker in MLflow. It is compared with the version now in use (the
    # "champion"), and may replace it.
    results = report.with_responses(report.training_report(synthesis, trained.history, checker), responses)
    against_champion = comparison.plan_comparison(
        gold.calibration or gold.validation, held_out, config.validation_claims, split, device
    )
    registered = register(checker.model, checker.best_card(), against_champion, results.metrics, split, doubt)
    labels.keep(doubt)
    kept = labels.count_kept(labels.calibration, labels.fine_tuning)
    return finish(report.with_kept_labels(results, config.name, kept), registered)


@pipeline_flow("factcheck")
def calibrate(config: CalibrateConfig) -> Outcome:
    """Refit a checker's scores and threshold to labelled claims, and register it as a new version.

    Args:
        config: The file of labelled claims, and the checker to calibrate.

    Returns:
        The run's outcome, with the new version as its `model`. The metrics start with `eval_`.

    Example:
        >>> from silversmith.flows.factcheck import CalibrateConfig, calibrate
        >>> outcome = calibrate(CalibrateConfig(file="labelled.jsonl", model="my-checker"))
        >>> 0 <= outcome.metrics["eval_threshold"] <= 1
        True
    """
    model, given = resolve_model(config.model)[0], commands.labelled_claims(config)
    check_name(name := name_for_copy(model, config.name))
    labels = UserLabels.gather(name, LabelSets(calibration=given), config.forget_labels)
    claims = labels.calibration or given

    card, evaluation = recalibration.calibrate(claims, model, config.device)
    doubt = labels.doubt(claims, evaluation.scores)

    reason = f"it is {model.removeprefix('models:/')}, calibrated on {evaluation.claims:,} claims"
    registered = register_amended(model, card, name, comparison.on_labels(claims), reason, doubt)
    labels.keep(doubt)
    results = report.calibration_report(evaluation)
    return finish(report.with_kept_labels(results, name, labels.count_kept(claims)), registered)


@pipeline_flow("factcheck")
def check(config: CheckConfig) -> Outcome:
    """Check many claims against their sources on the Dask cluster, and write a verdict for each claim.

    Args:
        config: The files of sources and claims, the checker, and the output file.

    Returns:
        The run's outcome. Its metrics count the `claims`, and the claims found `inconsistent`.

    Example:
        >>> from silversmith.flows.factcheck import CheckConfig, check
        >>> outcome = check(CheckConfig(pairs=["pairs.jsonl"], model="my-checker", out="verdicts.jsonl"))
        >>> outcome.metrics["inconsistent"] <= outcome.metrics["claims"]
        True
    """
    if not (config.pairs and config.out):
        raise SilversmithError("A distributed check needs files of pairs, and --out for the verdicts.")
    device, reference = find_device(config.device), resolve_model(config.model)[0]
    model = share_model(reference, "factcheck")
    rows = predict.read_for_prediction(config.pairs, pairs.check_request(config))
    verdicts = predict.predict(rows, model, device, result_rows, (config.threshold,))
    return finish(verdict_report(reference, Tally(predict.write_results(verdicts, config.out), config.by)))


@pipeline_flow("factcheck")
def monitor(config: MonitorConfig) -> Outcome:
    """Check the answers that were logged since the last run, and report any failure rate that has risen.

    Args:
        config: The logs, the columns to give failure rates by, and the output folder.

    Returns:
        The run's outcome. Its metrics count the new `claims` and the `rises`, and have the failure rates.

    Example:
        >>> from silversmith.flows.factcheck import MonitorConfig, monitor
        >>> config = MonitorConfig(logs=["pairs.jsonl"], model="my-checker", out="monitor")
        >>> monitor(config).metrics["claims"] > 0, monitor(config).metrics["claims"]
        (True, 0)
    """
    device, (reference, folder) = find_device(config.device), resolve_model(config.model)
    model, history = share_model(reference, "factcheck"), monitoring.History.load(config.out)
    threshold = read_current_card(folder)["threshold"] if config.threshold is None else config.threshold

    request = monitoring.with_keys(pairs.check_request(config))
    logged = predict.read_for_prediction(config.logs, request, config.max_rejects)
    new = limit(monitoring.unseen(logged, history), config.max_answers, "beyond --max-answers")
    if not new.count:
        return finish(monitoring.NOTHING_NEW)
    verdicts = predict.predict(new, model, device, result_rows, (threshold,))
    tally = Tally(predict.results_in(verdicts), config.by)

    before = None
    if history.samples:
        check_again = predict.predict.named("predict earlier answers")
        earlier = check_again(monitoring.baseline(history), model, device, result_rows, (threshold,))
        before = Tally(predict.results_in(earlier), config.by)
    rises = monitoring.rises(before, tally, config.false_alarms) if before else []

    page = monitoring.publish(new, verdicts, tally, reference, threshold, config.out)
    outcome = finish(monitoring.report(reference, tally, before, rises, page))
    if rises:
        notifications.announce_rise(outcome.summary)
    # The history comes last, so that a run that fails leaves its answers to the next.
    history.save(config.out, logged, new)
    return outcome
