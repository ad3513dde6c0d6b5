"""CASPER: train a sparse encoder of words and concepts, index a corpus with it, and measure the search."""

from dataclasses import replace
from functools import partial

from silversmith.errors import SilversmithError
from silversmith.flows.configs.retrieval import (
    EvaluateConfig,
    IndexConfig,
    MineConfig,
    SampleConfig,
    TrainConfig,
    VocabConfig,
)
from silversmith.flows.inputs import request_for, settings_for
from silversmith.flows.papers import chosen_phrases, mine, mined_triplets, sample, sampled_papers, vocab
from silversmith.flows.session import Outcome, open_session, pipeline_flow
from silversmith.infra import registry, storage
from silversmith.infra.urls import absolute
from silversmith.models.retrieval.losses import LossWeights
from silversmith.models.retrieval.network import Architecture
from silversmith.models.retrieval.vectors import Scoring
from silversmith.tasks.contest import Merit, on_a_worker
from silversmith.tasks.holdout import plan_split
from silversmith.tasks.loading import Pretrained, SharedModel, share_model, trained_model
from silversmith.tasks.reading.fields import ID, TEXT
from silversmith.tasks.reading.records import Request
from silversmith.tasks.reports import Report, Table
from silversmith.tasks.retrieval import (
    catalogue,
    data_reports,
    evaluation,
    fitting,
    handover,
    indexing,
    reporting,
)
from silversmith.tasks.retrieval.benchmarks import Benchmark, read_benchmark
from silversmith.tasks.retrieval.indexing import Vectoriser, scoring_of
from silversmith.tasks.retrieval.layouts import documents_of
from silversmith.tasks.retrieval.mining import summarise
from silversmith.tasks.shards import Output
from silversmith.tasks.stages import Runner
from silversmith.tasks.training import Schedule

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

# The best on SciFact's train queries.
_MIX = 0.5


def _training_data(
    runner: Runner, config: TrainConfig
) -> tuple[Output | None, list[str], Output, list[Report]]:
    """The papers, the concepts and the triplets, each made here unless it was given."""
    given, reports = handover.sort_inputs(config.papers, config.vocabulary, config.triplets), []
    if given.triplets and config.exclude:
        raise SilversmithError("--exclude cannot act on triplets that are already mined. Give it to `mine`.")
    papers = None
    if not (given.vocabulary and given.triplets) or config.pretraining_steps:
        if not given.papers:
            raise SilversmithError(
                "Give papers too, or else the folders of both `vocab` and `mine`, and no pretraining."
            )
        papers = sampled_papers(runner, config.model_copy(update={"papers": given.papers}))
    if papers and not given.vocabulary:
        phrases = chosen_phrases(runner, papers, config)
        concepts = [row["phrase"] for row in phrases.rows(["phrase"])]
        reports.append(data_reports.vocabulary_report(phrases)[0])
    else:
        concepts = handover.read_concepts(str(given.vocabulary))
    if papers and not given.triplets:
        triplets = mined_triplets(runner, papers, config)
        reports.append(
            data_reports.triplet_report(summarise(runner, triplets), config.sources, runner.outputs)[0]
        )
    else:
        triplets = handover.read_triplets(runner, str(given.triplets), config.max_rejects)
    return papers, concepts, triplets, reports


def _encoded(runner: Runner, benchmark: Benchmark, vectoriser: Vectoriser | None) -> Output:
    request = documents_of(Request((ID, TEXT)), neural=bool(vectoriser))
    return indexing.encoded(
        runner, indexing.read_corpus(runner, [benchmark.corpus], request, 0, "read benchmark"), vectoriser
    )


def _search_merit(runner: Runner, benchmark: Benchmark, model: SharedModel) -> float:
    vectoriser, judged = Vectoriser.of(model, "int8"), benchmark.tuning or benchmark.test
    result = evaluation.evaluate(
        runner, _encoded(runner, benchmark, vectoriser), vectoriser, judged, scoring_of(model)
    )
    return result["methods"]["casper++"]["ndcg_at_10"]


@pipeline_flow("retrieval-train")
def train(config: TrainConfig) -> Outcome:
    """Choose concepts and mine triplets from papers, train a sparse encoder on them, and register it."""
    with open_session("retrieval", config, config.device) as session:
        runner, device, schedule = session.runner, config.device, settings_for(Schedule, config)
        # Whatever can be refused is refused before the long work.
        registry.check_name(config.name, "retrieval")
        benchmark = read_benchmark(config.eval) if config.eval else None
        encoder = Pretrained.named(config.encoder, config.max_length, device)

        papers, concepts, triplets, reports = _training_data(runner, config)
        design = fitting.Design(
            encoder, handover.distinct(concepts), settings_for(Architecture, config), config.seed
        )
        model, pretraining = fitting.start(runner, triplets, design), None
        if papers and config.pretraining_steps:
            texts, rate = (
                runner.map(fitting.TOKENISE_PAPERS, papers, design),
                config.pretraining_learning_rate,
            )
            steps = {
                "epochs": 1e6,
                "max_steps": config.pretraining_steps,
                "batch_size": config.pretraining_batch_size,
            }
            masked = replace(schedule, **steps, learning_rate=rate, head_learning_rate=rate)  # type: ignore[arg-type]
            model = fitting.pretrain(runner, model, texts, config.freeze_embeddings, masked, device)
            session.log_training(pretraining := model.values[0], "validation_score", "masked_")
        # With the sample's own seed, the papers that it chose would be the very ones held back.
        split = plan_split(triplets, "positive_id", config.validation_share, -1 - config.seed)
        held_back = fitting.HeldBack(triplets.shards, split, config.validation_triplets)
        recipe = fitting.Recipe(
            settings_for(LossWeights, config), config.freeze_embeddings, held_back, schedule
        )
        examples = runner.map(fitting.TOKENISE_TRIPLETS, triplets, (design, split))
        model = fitting.train_encoder(runner, model, examples, recipe, device)
        session.log_training(model.values[0], "validation_mrr")
        report, metrics = reporting.training_report(model.values[0], pretraining)

        scoring = Scoring(config.beta, config.fusion, _MIX)
        merit = Merit("MRR", on_a_worker(runner, fitting.merit, held_back), device)
        if benchmark:
            vectoriser = Vectoriser.of(trained_model(model, "retrieval", device), "int8")
            corpus = _encoded(runner, benchmark, vectoriser)
            if benchmark.tuning:
                scoring = evaluation.tune(runner, corpus, vectoriser, benchmark.tuning, scoring)
            result = evaluation.evaluate(runner, corpus, vectoriser, benchmark.test, scoring)
            measured, figures = reporting.evaluation_report(result, "eval_")
            report, metrics = reporting.joined("", report, measured), metrics | figures
            merit = Merit("nDCG@10", partial(_search_merit, runner, benchmark), device)

        build, made_from = partial(fitting.bundle, model, scoring), (model.keys, model.values, scoring)
        registered = session.register(fitting.SERVING, build, made_from, merit, metrics)
        return session.finish(
            reporting.joined("Sparse encoder training", *reports, report), metrics, registered
        )


@pipeline_flow("retrieval-index")
def index(config: IndexConfig) -> Outcome:
    """Make an index of a corpus, or update one, encoding only the documents that it lacks."""
    with open_session("retrieval", config, "cpu" if config.model == "bm25" else config.device) as session:
        runner, out = session.runner, absolute(config.out)
        old = catalogue.read_card(out) if config.add or config.remove else catalogue.stored_card(out)
        if not (config.corpus or old):
            raise SilversmithError(
                "Give the corpus to index: a BEIR folder, or records with ids, titles and texts."
            )
        storage.check_writable(f"{out}/{catalogue.CARD}")
        name, model = catalogue.choose_model(config.model, old, out, runner.root, config.device)
        precision = config.precision or (old.precision if old else "int8")
        vectoriser = Vectoriser.of(model, precision) if model else None

        entries = Output("no documents")
        if config.corpus:
            request = documents_of(request_for(config), config.title_field, neural=bool(model))
            entries = indexing.read_corpus(runner, config.corpus, request, config.max_rejects)
        if old:
            keep_others = config.add or not config.corpus
            entries = indexing.merged(runner, entries, old.shards(out), keep_others, config.remove)
        entries = indexing.encoded(runner, entries, vectoriser)
        prune = config.prune or (old.prune if old else 1.0)
        built = indexing.build(runner, entries, vectoriser, prune)
        catalogue.publish_index(out, entries, built, name, model, prune, precision)

        row = [
            name,
            f"{old.documents if old else 0:,}",
            f"{entries.rows_out:,}",
            f"{built.values[0] / 1e6:.1f}",
        ]
        table = Table("Index", ["Model", "Documents before", "Documents now", "Postings MB"], [row])
        return session.finish(Report("Indexing", [table]), {"documents": entries.rows_out})


@pipeline_flow("retrieval-evaluate")
def evaluate(config: EvaluateConfig) -> Outcome:
    """Measure BM25, CASPER and CASPER++ on a benchmark, and sweep beta and the pruning."""
    with open_session("retrieval", config, "cpu" if config.model == "bm25" else config.device) as session:
        runner, benchmark = session.runner, read_benchmark(config.benchmark, config.split)
        model = (
            None
            if config.model == "bm25"
            else share_model(config.model, runner.root, "retrieval", config.device)
        )
        vectoriser, scoring = (
            (Vectoriser.of(model, config.precision), scoring_of(model)) if model else (None, None)
        )
        result = evaluation.evaluate(
            runner, _encoded(runner, benchmark, vectoriser), vectoriser, benchmark.test, scoring
        )
        return session.finish(*reporting.evaluation_report(result))
