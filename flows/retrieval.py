"""CASPER and FRIEREN: choose concepts and mine triplets from papers, train an encoder, and index."""

from typing import Any

from silversmith.flows.configs.retrieval import (
    EvaluateConfig,
    IndexConfig,
    MineConfig,
    SampleConfig,
    Sampling,
    TrainConfig,
    VocabConfig,
    Vocabulary,
)
from silversmith.flows.retrieval_search import evaluate, index
from silversmith.flows.runtime.outcome import Outcome, finish, with_next
from silversmith.flows.runtime.session import find_device, pipeline_flow
from silversmith.infra.engine import Device, Shards
from silversmith.infra.tracking.registry import check_name
from silversmith.models.nn.pretrained import Pretrained
from silversmith.tasks.common.dataset.holdout import Split
from silversmith.tasks.common.dataset.scan import FEW_ROWS, thin
from silversmith.tasks.common.readers.records import request_for
from silversmith.tasks.common.registry.lookup import share_model, trained_model
from silversmith.tasks.common.registry.registration import register
from silversmith.tasks.common.registry.shared_model import SharedModel
from silversmith.tasks.common.training.revisions import pin_encoder
from silversmith.tasks.common.training.trainer import Trained
from silversmith.tasks.common.writers.shards import publish
from silversmith.tasks.retrieval.config import DENSE_HEADS, PaperFilters
from silversmith.tasks.retrieval.data import papers, sampling
from silversmith.tasks.retrieval.data import report as data_reports
from silversmith.tasks.retrieval.evaluate import beir
from silversmith.tasks.retrieval.evaluate import report as reporting
from silversmith.tasks.retrieval.frieren import mining, query_logs
from silversmith.tasks.retrieval.train import casper, static, static_examples
from silversmith.tasks.retrieval.train import comparison as judging
from silversmith.tasks.retrieval.train import inputs as handover
from silversmith.tasks.retrieval.train import validation as held_back
from silversmith.tasks.retrieval.vocabulary import concepts as vocabulary

__all__ = [
    "EvaluateConfig",
    "IndexConfig",
    "MineConfig",
    "SampleConfig",
    "TrainConfig",
    "VocabConfig",
    "evaluate",
    "index",
    "mine",
    "sample",
    "train",
    "vocab",
]


def sampled_papers(inputs: list[str], config: Sampling, logged: Shards | None = None) -> Shards:
    """The sample, for which `sampled` is true, and the papers that it or the `logged` searches refer to."""
    records = papers.read_papers(inputs, request_for(config), config.title_field, config.max_rejects)
    excluded = papers.read_excluded(config.exclude, config.encoding)
    admission = sampling.Admission(config.narrowed(PaperFilters), excluded)
    return sampling.sample(records, logged or Shards(), admission, config.size, config.fraction)


def chosen_concepts(
    sampled: Shards, config: Vocabulary, encoder: Pretrained | None, device: Device
) -> vocabulary.Concepts:
    """Choose the keyphrases that together cover most papers, and are no tokens of the `encoder`."""
    extractor: Any = None
    if config.extractor == "nouns":
        extractor = vocabulary.learn_roles(sampled, 200 if config.profile == "quick" else 1000)
    elif config.extractor != "authors":
        extractor = share_model(config.extractor, "keyphrases")
    device = extractor.best_on(device) if isinstance(extractor, SharedModel) else Device()
    phrases = vocabulary.top_phrases(sampled, extractor, config.phrases_per_document, device)
    postings = vocabulary.postings(phrases, config.min_documents, encoder)
    return vocabulary.choose(postings, phrases.count, config)


@pipeline_flow("retrieval")
def sample(config: SampleConfig) -> Outcome:
    """Bring papers to one schema, and write a sample of them as Parquet."""
    sampled = sampled_papers(config.papers, config)
    # The papers that the sample cites go with it, so that mining it later finds them.
    keeping = papers.keep_sample.submit(sampled)
    cited, chosen = papers.cited_papers(sampled, sampled), keeping.result()
    publish(chosen, config.out, cited)
    return finish(
        with_next(
            data_reports.sample_report(chosen.count, cited.count),
            "To train on them",
            "retrieval",
            "train",
            config.out,
        )
    )


@pipeline_flow("retrieval")
def vocab(config: VocabConfig) -> Outcome:
    """Choose the phrases that together cover most papers, and write them as Parquet."""
    device = find_device("cpu" if config.extractor in ("nouns", "authors") else config.device)
    encoder = pin_encoder(config.encoder)
    concepts = chosen_concepts(sampled_papers(config.papers, config), config, encoder, device)
    publish(concepts.phrases, config.out)
    training = ("retrieval", "train", *config.papers, "--vocabulary", config.out)
    return finish(with_next(data_reports.vocabulary_report(concepts), "To train with them", *training))


@pipeline_flow("retrieval")
def mine(config: MineConfig) -> Outcome:
    """Mine triplets from titles, citations, keyphrases and searches, and write them as Parquet."""
    logged = query_logs.read_searches(config.queries, config.max_rejects, config.encoding)
    triplets = mining.mine_triplets(
        sampled_papers(config.papers, config, logged), logged, config, config.per_source
    )
    publish(triplets, config.out)
    report = data_reports.triplet_report(mining.summarise(triplets), config.sources)
    training = ("retrieval", "train", *config.papers, "--triplets", config.out)
    return finish(with_next(report, "To train on them", *training))


def trained_sparse(
    blueprint: casper.Blueprint,
    sampled: Shards,
    triplets: Shards,
    few: Shards,
    split: Split,
    config: TrainConfig,
    device: Device,
) -> tuple[Trained | None, Trained]:
    """The pretraining, if there is one, and the training. `few` of the triplets stand for them all."""
    examples = casper.tokenise_triplets.submit(triplets, split, blueprint)
    model, masked = casper.start(few, split, blueprint, config.seed), None
    if config.pretraining_steps:
        texts = casper.tokenise_papers(sampled, split, blueprint)
        some = thin(sampled, FEW_ROWS, "id")
        masked = casper.pretrain(texts, model, some, split, config.for_pretraining(), device)
        model = masked.model
    return masked, casper.train(examples.result(), model, few, split, config, device)


def trained_table(
    grown: SharedModel | None,
    sampled: Shards,
    triplets: Shards,
    few: Shards,
    split: Split,
    config: TrainConfig,
    device: Device,
) -> Trained:
    mined = static_examples.stem_triplets.submit(triplets, split)
    examples = Shards.joined(
        [static_examples.crop_papers(sampled, split, config.crops, False), mined.result()]
    )
    start = static.TableStart(config.table_width, grown)
    validation = static.Validation(few, split, config.validation_triplets)
    schedule = config.model_copy(update={"head_learning_rate": config.table_learning_rate})
    return static.train_table(examples, start, validation, schedule, device)


@pipeline_flow("retrieval")
def train(config: TrainConfig) -> Outcome:
    """Choose concepts and mine triplets from papers, train an encoder on them, and register it."""
    # Whatever can be refused is refused before the long work.
    check_name(config.name)
    device, is_dense = find_device(config.device), config.head in DENSE_HEADS
    pretrained = None if config.head == "table" else pin_encoder(config.encoder, config.max_length)
    grown = share_model(config.grow, "retrieval") if config.grow else None
    old_concepts = static.grown_concepts(grown) if grown else ()
    benchmark = beir.read_benchmark(config.eval) if config.eval else None
    given = handover.sort_inputs(config.papers, config.vocabulary, config.triplets)
    needs_papers = given.needs_papers(bool(config.exclude), bool(config.pretraining_steps))

    logged = query_logs.read_searches(
        [] if given.triplets else config.queries, config.max_rejects, config.encoding
    )
    reads_papers = needs_papers or (is_dense and given.papers)
    sampled = sampled_papers(given.papers, config, logged) if reads_papers else Shards()
    chosen = (
        None
        if given.vocabulary
        else chosen_concepts(sampled, config, None if is_dense else pretrained, device)
    )
    if given.triplets:
        triplets, mined = handover.read_triplets(given.triplets, config.max_rejects), None
    else:
        triplets = mining.mine_triplets(sampled, logged, config, config.per_source)
        mined = mining.summarise(triplets)
    concepts = handover.concept_names(given.vocabulary, chosen, old_concepts)

    split, masked = held_back.hold_back(triplets, config.validation_share), None
    few = held_back.enough(triplets, config.validation_triplets, config.validation_share)
    if pretrained and not is_dense:
        blueprint = casper.Blueprint.of(pretrained, concepts, config)
        masked, trained = trained_sparse(blueprint, sampled, triplets, few, split, config, device)
    else:
        table = trained_table(grown, sampled, triplets, few, split, config, device)
        shape = static.DenseParts(table.model, concepts, pretrained, config.max_length)
        trained = Trained(static.make_encoder(few, "positive", shape, True, device), table.history)
    scoring, quality = judging.tuned(trained.model, benchmark, config.beta, config.fusion, device)
    model = trained_model(trained.model, "retrieval")
    mrrs = held_back.search_mrrs(few, config.validation_triplets, split, model, scoring, device)

    data = data_reports.of_training(chosen, mined, config.sources)
    report = reporting.training_report(data, masked, trained, quality, mrrs)
    comparison = judging.comparison(benchmark, few, config.validation_triplets, split, device)
    registered = register(trained.model, {"scoring": vars(scoring)}, comparison, report.metrics, split)
    return finish(report, registered)
