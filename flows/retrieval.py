"""The flows that prepare data for a retrieval model and train it: `sample`, `vocab`, `mine` and `train`.

`train` runs all the stages. It samples papers, chooses keyphrases for the model's vocabulary, and mines
(query, relevant paper, irrelevant paper) triplets with the FRIEREN method. The triplets are used to train
either the sparse retriever CASPER or a dense encoder.

The flows `index` and `evaluate` are defined in `retrieval_index.py`.
"""

from dataclasses import dataclass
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
from silversmith.flows.retrieval_index import evaluate, index
from silversmith.flows.runtime.outcome import Outcome, finish, with_next_command
from silversmith.flows.runtime.session import find_device, pipeline_flow
from silversmith.infra.engine import Device, Shards
from silversmith.infra.tracking.registry import check_name
from silversmith.models.nn.pretrained import Pretrained
from silversmith.tasks.common.dataset.scan import FEW_ROWS, thin
from silversmith.tasks.common.readers.request import request_for
from silversmith.tasks.common.registry.lookup import share_model, trained_model
from silversmith.tasks.common.registry.registration import register
from silversmith.tasks.common.registry.shared_model import SharedModel
from silversmith.tasks.common.reports.report import Report
from silversmith.tasks.common.training.hub_revisions import pin_encoder
from silversmith.tasks.common.training.trainer import Trained
from silversmith.tasks.common.writers.shards import publish
from silversmith.tasks.retrieval.config import PaperFilters
from silversmith.tasks.retrieval.data import papers, sampling
from silversmith.tasks.retrieval.data.report import sample_report, triplet_report, vocabulary_report
from silversmith.tasks.retrieval.evaluate import beir
from silversmith.tasks.retrieval.evaluate.report import training_report
from silversmith.tasks.retrieval.frieren import joins, query_logs
from silversmith.tasks.retrieval.train import casper, comparison, inputs, static, static_examples, validation
from silversmith.tasks.retrieval.vocabulary import concepts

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


def sampled_papers(urls: list[str], config: Sampling, searches: Shards | None = None) -> Shards:
    """Read the papers at `urls`, and return a sample.

    The result also includes every paper that a sampled paper cites, or that the search log `searches` refers
    to. These extra papers are needed to make training examples.
    """
    records = papers.read_papers(urls, request_for(config), config.title_field, config.max_rejects)
    excluded = papers.read_excluded(config.exclude, config.encoding)
    eligibility = sampling.Eligibility(config.narrowed(PaperFilters), excluded)
    return sampling.sample(records, searches or Shards(), eligibility, config.size, config.fraction)


def chosen_concepts(
    sampled: Shards, config: Vocabulary, encoder: Pretrained | None, device: Device
) -> concepts.Concepts:
    """Choose the keyphrases ("concepts") to add to a retrieval model's vocabulary.

    The aim is coverage: most of the `sampled` papers should contain at least one chosen keyphrase. A phrase
    that is already a single token in the pretrained `encoder` is skipped.
    """
    extractor: Any = None
    if config.extractor == "nouns":
        extractor = concepts.learn_word_roles(sampled, 200 if config.profile == "quick" else 1000)
    elif config.extractor != "authors":
        extractor = share_model(config.extractor, "keyphrases")
    device = extractor.best_on(device) if isinstance(extractor, SharedModel) else Device()
    phrases = concepts.top_phrases(sampled, extractor, config.phrases_per_document, device)
    postings = concepts.postings(phrases, config.min_documents, encoder)
    return concepts.choose_concepts(postings, phrases.count, config)


@pipeline_flow("retrieval")
def sample(config: SampleConfig) -> Outcome:
    """Convert papers to one schema, and write a sample of them as Parquet.

    Args:
        config: The papers to read, the size and the filters of the sample, and the folder to write.

    Returns:
        The run's outcome. Its metrics count the sampled `papers`, and the `cited_papers` stored with them.

    Example:
        >>> from silversmith.flows.retrieval import SampleConfig, sample
        >>> config = SampleConfig(papers=["papers"], size=9, min_year=2015, fields=["medicine"], out="sample")
        >>> sample(config).metrics["papers"]
        9
    """
    sampled = sampled_papers(config.papers, config)
    # Also write the papers that the sampled papers cite. If the user later runs the `mine` command on this
    # folder, it needs them to make training examples from citations.
    keeping = papers.keep_sample.submit(sampled)
    cited, chosen = papers.cited_papers(sampled, sampled), keeping.result()
    publish(chosen, config.out, cited)
    report = sample_report(chosen.count, cited.count)
    return finish(with_next_command(report, "To train on them", "retrieval", "train", config.out))


@pipeline_flow("retrieval")
def vocab(config: VocabConfig) -> Outcome:
    """Choose a vocabulary of keyphrases such that most papers have at least one, and write it as Parquet.

    Args:
        config: The papers to read, the keyphrase extractor, the vocabulary's size, and the folder to write.

    Returns:
        The run's outcome. Its metrics count the `phrases`, and, for several values of k, the documents that
        have at least one of the first k phrases.

    Example:
        >>> from silversmith.flows.retrieval import VocabConfig, vocab
        >>> config = VocabConfig(papers=["papers"], encoder="my-encoder", vocabulary_size=20, out="concepts")
        >>> vocab(config).metrics["phrases"]
        20
    """
    device = find_device("cpu" if config.extractor in ("nouns", "authors") else config.device)
    encoder = pin_encoder(config.encoder)
    chosen = chosen_concepts(sampled_papers(config.papers, config), config, encoder, device)
    publish(chosen.phrases, config.out)
    training = ("retrieval", "train", *config.papers, "--vocabulary", config.out)
    return finish(with_next_command(vocabulary_report(chosen), "To train with them", *training))


@pipeline_flow("retrieval")
def mine(config: MineConfig) -> Outcome:
    """Mine (query, relevant paper, irrelevant paper) triplets for training, and write them as Parquet.

    The queries come from titles, citations, authors' keyphrases and search logs, as in the FRIEREN method.

    Args:
        config: The papers and search logs to read, the kinds of triplet to mine, and the folder to write.

    Returns:
        The run's outcome. Its metrics count all the `triplets`, and the triplets of each kind.

    Example:
        >>> from silversmith.flows.retrieval import MineConfig, mine
        >>> metrics = mine(MineConfig(papers=["papers"], out="triplets")).metrics
        >>> metrics["triplets"] >= metrics["title_triplets"] > 0
        True
    """
    searches = query_logs.read_searches(config.queries, config.max_rejects, config.encoding)
    sampled = sampled_papers(config.papers, config, searches)
    triplets = joins.mine_triplets(sampled, searches, config, config.per_source)
    publish(triplets, config.out)
    report = triplet_report(joins.summarise(triplets), config.sources)
    training = ("retrieval", "train", *config.papers, "--triplets", config.out)
    return finish(with_next_command(report, "To train on them", *training))


@dataclass(frozen=True)
class StartingPoint:
    """The existing models from which a retrieval model is initialised. Either of them may be None.

    Attributes:
        transformer: The pretrained transformer named by `--encoder`. It is None with `--head table`.
        grown: The trained dense model, named by `--grow`, to which new words and concepts are to be added.
        concepts: The keyphrases that are already in that dense model's vocabulary.
    """

    transformer: Pretrained | None
    grown: SharedModel | None
    concepts: tuple[str, ...]


@dataclass(frozen=True)
class TrainingData:
    """The prepared data on which a retrieval model is trained, whether it is sparse or dense."""

    papers: Shards
    concepts: tuple[str, ...]
    triplets: Shards
    held_out: validation.HeldOut


def starting_point(config: TrainConfig) -> StartingPoint:
    """Look up the models that training starts from: the pretrained `--encoder`, and any model to extend.

    The user names a model to extend with `--grow`. Raise an error if either model is unsuitable, such as an
    encoder that cannot read `--max-length` tokens.
    """
    transformer = None if config.head == "table" else pin_encoder(config.encoder, config.max_length)
    grown = share_model(config.grow, "retrieval") if config.grow else None
    return StartingPoint(transformer, grown, static.grown_concepts(grown) if grown else ())


def training_sample(given: inputs.TrainingInputs, config: TrainConfig) -> tuple[Shards, Shards]:
    """Read the inputs for training a retrieval model, and return `(sampled papers, logged searches)`.

    Either is empty if training does not need it.
    """
    searches = query_logs.read_searches(config.queries, config.max_rejects, config.encoding)
    # The papers are mainly needed to choose the vocabulary and to mine training triplets. Even if the user
    # supplies both, a sparse model may need the papers for pretraining, and a dense model uses random spans
    # from the papers as training queries.
    uses_papers = not given.are_ready or config.pretrains or (config.is_dense and given.papers)
    return sampled_papers(given.papers, config, searches) if uses_papers else Shards(), searches


def training_vocabulary(
    sampled: Shards, given: inputs.TrainingInputs, start: StartingPoint, config: TrainConfig, device: Device
) -> tuple[tuple[str, ...], list[Report]]:
    """Return the keyphrases for a retrieval model's vocabulary, and a list of reports to show the user.

    The keyphrases come from the user's vocabulary file if there is one, and the list of reports is then
    empty. Otherwise the keyphrases are chosen from the `sampled` papers, and one report describes the choice.
    """
    if given.vocabulary:
        return inputs.concept_names(given.vocabulary, None, start.concepts), []
    chosen = chosen_concepts(sampled, config, None if config.is_dense else start.transformer, device)
    return inputs.concept_names(None, chosen, start.concepts), [vocabulary_report(chosen)]


def training_triplets(
    sampled: Shards, searches: Shards, given: inputs.TrainingInputs, config: TrainConfig
) -> tuple[Shards, list[Report]]:
    """Return (query, relevant paper, irrelevant paper) triplets to train on, and a list of reports.

    If the user gave a file of triplets, it is read, and there are no reports. Otherwise the triplets are
    mined from the `sampled` papers and the logged `searches`, and one report describes them.
    """
    if given.triplets:
        return inputs.read_triplets(given.triplets, config.max_rejects), []
    triplets = joins.mine_triplets(sampled, searches, config, config.per_source)
    return triplets, [triplet_report(joins.summarise(triplets), config.sources)]


def train_casper(
    data: TrainingData, start: StartingPoint, config: TrainConfig, device: Device
) -> tuple[Trained, Trained | None]:
    """Train the sparse retriever CASPER, after masked-language pretraining if the config asks for that.

    Return `(training result, pretraining result)`. The second is None if there was no pretraining.
    """
    assert start.transformer is not None
    blueprint, split = casper.Blueprint.of(start.transformer, data.concepts, config), data.held_out.split
    examples = casper.tokenise_triplets.submit(data.triplets, split, blueprint, config.training_length)
    model, pretraining = casper.initialise(data.held_out.sample, split, blueprint, config.seed), None
    if config.pretrains:
        texts = casper.tokenise_papers(data.papers, split, blueprint)
        some_papers = thin(data.papers, FEW_ROWS, "id")
        pretraining = casper.pretrain(texts, model, some_papers, split, config.for_pretraining(), device)
        model = pretraining.model
    trained = casper.train(examples.result(), model, data.held_out.triplets, config.beta, config, device)
    return trained, pretraining


def train_dense(
    data: TrainingData, start: StartingPoint, config: TrainConfig, device: Device
) -> tuple[Trained, None]:
    """Train static word embeddings, and use them to build a dense retrieval encoder.

    Return `(training result, None)`. The None stands for the pretraining result, which the sparse counterpart
    `train_casper` returns. A dense encoder has no pretraining.
    """
    mined = static_examples.stem_triplets.submit(data.triplets, data.held_out.split)
    crops = static_examples.crop_papers(data.papers, data.held_out.split, config.crops, with_pairs=False)
    examples = Shards.concat([crops, mined.result()])
    initial = static.EmbeddingStart(config.table_width, start.grown)
    schedule = config.model_copy(update={"head_learning_rate": config.table_learning_rate})
    embeddings = static.train_static_embeddings(examples, initial, data.held_out.triplets, schedule, device)
    parts = static.DenseParts(
        embeddings.model, data.concepts, start.transformer, config.max_length, start.grown
    )
    encoder = static.build_dense_encoder(
        data.held_out.sample, "positive", parts, with_tagger=True, device=device
    )
    return Trained(encoder, embeddings.history), None


@pipeline_flow("retrieval")
def train(config: TrainConfig) -> Outcome:
    """Train a retrieval model on papers, and register it.

    The flow first chooses a vocabulary of keyphrases ("concepts"), and mines (query, positive, negative)
    triplets from the papers to train on.

    Args:
        config: The papers to read, the method (`head`) with its settings, and the name to register under.

    Returns:
        The run's outcome, with the registered `model`. The metric `mrr` is measured on held-out triplets.

    Example:
        >>> from silversmith.flows.retrieval import TrainConfig, train
        >>> outcome = train(TrainConfig(papers=["papers"], head="table", max_steps=5, name="my-search"))
        >>> outcome.model.name, 0 < outcome.metrics["mrr"] <= 1
        ('my-search', True)
    """
    # Validate the settings and the inputs first, so that a mistake is reported before the slow steps.
    check_name(config.name)
    device, start = find_device(config.device), starting_point(config)
    benchmark = beir.read_benchmark(config.eval) if config.eval else None
    given = inputs.sort_inputs(config.papers, config.vocabulary, config.triplets)
    given.check(["--exclude"] * bool(config.exclude) + ["--queries"] * bool(config.queries), config.pretrains)

    sampled, searches = training_sample(given, config)
    vocabulary, vocabulary_reports = training_vocabulary(sampled, given, start, config, device)
    triplets, triplet_reports = training_triplets(sampled, searches, given, config)
    held_out = validation.hold_out(triplets, config.validation_share, config.validation_triplets)

    train_head = train_dense if config.is_dense else train_casper
    trained, pretraining = train_head(
        TrainingData(sampled, vocabulary, triplets, held_out), start, config, device
    )

    model = trained_model(trained.model, "retrieval")
    scoring, quality = comparison.tune_and_evaluate(model, benchmark, config.beta, config.fusion, device)
    mrrs = validation.search_mrrs(held_out.triplets, model, scoring, device)
    report = training_report(vocabulary_reports + triplet_reports, pretraining, trained, quality, mrrs)

    contest = comparison.champion_comparison(benchmark, held_out.triplets, device)
    registered = register(trained.model, {"scoring": vars(scoring)}, contest, report.metrics, held_out.split)
    return finish(report, registered)
