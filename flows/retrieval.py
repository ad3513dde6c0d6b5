"""CASPER and FRIEREN: choose concepts and mine triplets from papers, train a sparse encoder, and index."""

from typing import Any

from silversmith.errors import SilversmithError
from silversmith.flows.configs.retrieval import (
    EvaluateConfig,
    IndexConfig,
    MineConfig,
    SampleConfig,
    Sampling,
    TrainConfig,
    Triplets,
    VocabConfig,
    Vocabulary,
)
from silversmith.flows.session import Outcome, find_device, finish, pipeline_flow
from silversmith.infra.engine import Device, Shards
from silversmith.infra.tracking.registry import check_name
from silversmith.tasks.common.promotion.loading import share_model
from silversmith.tasks.common.promotion.registering import register
from silversmith.tasks.common.reading.records import request_for
from silversmith.tasks.common.training.pinning import pin_encoder
from silversmith.tasks.common.writing.publishing import publish
from silversmith.tasks.retrieval import (
    benchmarks,
    catalogue,
    data_reports,
    evaluation,
    fitting,
    handover,
    indexing,
    inverting,
    judging,
    mining,
    papers,
    reporting,
    vocabulary,
)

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


def sampled_papers(inputs: list[str], config: Sampling) -> Shards:
    """All the papers, for looking up, with `sampled` true for those of the sample."""
    joined = papers.read_papers(inputs, request_for(config), config.title_field, config.max_rejects)
    excluded = papers.read_excluded(config.exclude, config.encoding)
    return papers.sample(joined, excluded, config, config.size, config.fraction)


def chosen_concepts(sampled: Shards, config: Vocabulary, device: Device) -> vocabulary.Concepts:
    """Take each paper's keyphrases, and choose those that together cover most papers."""
    encoder = pin_encoder(config.encoder)
    extractor: Any = None
    if config.extractor == "nouns":
        extractor = vocabulary.learn_roles(sampled, 200 if config.profile == "quick" else 1000)
    elif config.extractor != "authors":
        extractor = share_model(config.extractor, "keyphrases")
    phrases = vocabulary.top_phrases(sampled, extractor, config.phrases_per_document, device)
    postings = vocabulary.postings(phrases, config.min_documents, encoder)
    return vocabulary.choose(postings, phrases.count, config)


def mined_triplets(sampled: Shards, config: Triplets) -> Shards:
    searches = benchmarks.read_searches(config.queries, config.max_rejects)
    return mining.mine_triplets(sampled, searches, config, config.per_source)


@pipeline_flow("retrieval")
def sample(config: SampleConfig) -> Outcome:
    """Bring papers to one schema, and write a sample of them as Parquet."""
    sampled = sampled_papers(config.papers, config)
    # The papers that the sample cites go with it, so that mining it later finds them.
    keeping = papers.keep_sample.submit(sampled)
    cited, chosen = papers.cited_papers(sampled, sampled), keeping.result()
    publish(chosen, config.out, cited)
    return finish(data_reports.sample_report(chosen.count, cited.count))


@pipeline_flow("retrieval")
def vocab(config: VocabConfig) -> Outcome:
    """Choose the phrases that together cover most papers, and write them as Parquet."""
    device = find_device("cpu" if config.extractor in ("nouns", "authors") else config.device)
    concepts = chosen_concepts(sampled_papers(config.papers, config), config, device)
    publish(concepts.phrases, config.out)
    return finish(data_reports.vocabulary_report(concepts))


@pipeline_flow("retrieval")
def mine(config: MineConfig) -> Outcome:
    """Mine triplets from titles, citations, keyphrases and searches, and write them as Parquet."""
    triplets = mined_triplets(sampled_papers(config.papers, config), config)
    publish(triplets, config.out)
    return finish(data_reports.triplet_report(mining.summarise(triplets), config.sources))


@pipeline_flow("retrieval")
def train(config: TrainConfig) -> Outcome:
    """Choose concepts and mine triplets from papers, train a sparse encoder on them, and register it."""
    # Whatever can be refused is refused before the long work.
    check_name(config.name)
    device, pretrained = find_device(config.device), pin_encoder(config.encoder, config.max_length)
    benchmark = benchmarks.read_benchmark(config.eval) if config.eval else None
    given = handover.sort_inputs(config.papers, config.vocabulary, config.triplets)
    needs_papers = given.needs_papers(bool(config.exclude), bool(config.pretraining_steps))

    sampled = sampled_papers(given.papers, config) if needs_papers else Shards()
    chosen = None if given.vocabulary else chosen_concepts(sampled, config, device)
    if given.triplets:
        triplets, mined = handover.read_triplets(given.triplets, config.max_rejects), None
    else:
        triplets = mined_triplets(sampled, config)
        mined = mining.summarise(triplets)
    blueprint = fitting.Blueprint.of(pretrained, handover.concept_names(given.vocabulary, chosen), config)

    split = fitting.hold_back(triplets, config.validation_share)
    examples = fitting.tokenise_triplets.submit(triplets, split, blueprint)
    model, masked = fitting.start(triplets, split, blueprint, config.seed), None
    if config.pretraining_steps:
        texts = fitting.tokenise_papers(sampled, split, blueprint)
        masked = fitting.pretrain(texts, model, sampled, split, config.for_pretraining(), device)
        model = masked.model
    trained = fitting.train(examples.result(), model, triplets, split, config, device)
    scoring, quality = judging.tuned(trained.model, benchmark, config.beta, config.fusion, device)

    data = data_reports.of_training(chosen, mined, config.sources)
    report = reporting.training_report(data, masked, trained, quality)
    comparison = judging.comparison(benchmark, triplets, config.validation_triplets, device)
    registered = register(trained.model, {"scoring": vars(scoring)}, comparison, report.metrics, split)
    return finish(report, registered)


@pipeline_flow("retrieval")
def index(config: IndexConfig) -> Outcome:
    """Make an index of a corpus, or update one, encoding only the documents that it lacks."""
    updating = config.add or config.remove
    old = catalogue.read_card(config.out) if updating else catalogue.stored_card(config.out)
    if not (config.corpus or old):
        raise SilversmithError(
            "Give the corpus to index: a BEIR folder, or records with ids, titles and texts."
        )
    name, model = catalogue.choose_model(config.model, old, config.out)
    precision = config.precision or (old.precision if old else "int8")
    prune = config.prune or (old.prune if old else 1.0)
    device = find_device(config.device if model else "cpu")
    encoder = indexing.encoder_of(model, precision) if model else None

    request = request_for(config)
    entries = indexing.read_corpus(
        config.corpus, request, config.title_field, bool(model), config.max_rejects
    )
    if old:
        keep_others = config.add or not config.corpus
        entries = indexing.merged(entries, old.shards(config.out), keep_others, config.remove)
    entries = indexing.encoded(entries, encoder, device)
    postings = inverting.invert(entries, encoder, prune)
    card = catalogue.publish_index(config.out, entries, postings, name, model, prune, precision)
    return finish(reporting.index_report(old, card, postings))


@pipeline_flow("retrieval")
def evaluate(config: EvaluateConfig) -> Outcome:
    """Measure BM25, CASPER and CASPER++ on a benchmark, and sweep beta and the pruning."""
    benchmark = benchmarks.read_benchmark(config.benchmark, config.split)
    model = None if config.model == "bm25" else share_model(config.model, "retrieval")
    device = find_device(config.device if model else "cpu")
    encoder = indexing.encoder_of(model, config.precision) if model else None
    scoring = indexing.scoring_of(model) if model else None

    entries = evaluation.encoded_corpus(benchmark.corpus, encoder, device)
    quality = evaluation.evaluate(benchmark.test, entries, encoder, scoring, device)
    return finish(reporting.evaluation_report(quality))
