"""INSPECT: train a topic classifier that explains itself by phrases, and take those as the keyphrases."""

from dataclasses import replace
from functools import partial

from silversmith.errors import SilversmithError
from silversmith.flows.configs.keyphrases import ExtractConfig, TrainConfig
from silversmith.flows.inputs import read_eval, request_for, settings_for
from silversmith.flows.session import Outcome, open_session, pipeline_flow
from silversmith.infra import registry
from silversmith.models.keyphrases.blocks import Cutter
from silversmith.models.keyphrases.candidates import Finder
from silversmith.models.keyphrases.constituents import constituent_parser
from silversmith.models.keyphrases.network import Architecture
from silversmith.tasks.contest import Merit, on_a_worker
from silversmith.tasks.holdout import plan_split
from silversmith.tasks.keyphrases import corpus, fitting, reporting
from silversmith.tasks.keyphrases.documents import TOPIC, documents_of, read_gold
from silversmith.tasks.keyphrases.extracting import extract_rows
from silversmith.tasks.keyphrases.topics import LABEL, TopicModelling, find_topics
from silversmith.tasks.loading import Pretrained, share_model
from silversmith.tasks.predicting import keeping_id_types, predict
from silversmith.tasks.reading.files import check_outputs, find_files
from silversmith.tasks.reading.ingest import read
from silversmith.tasks.reading.records import SUFFIXES
from silversmith.tasks.reports import Report
from silversmith.tasks.selection import limit, select
from silversmith.tasks.training import Schedule

__all__ = ["ExtractConfig", "TrainConfig", "extract", "train"]


@pipeline_flow("keyphrases-train")
def train(config: TrainConfig) -> Outcome:
    """Find the documents' topics, train a keyphrase extractor on them, and register it."""
    with open_session("keyphrases", config, config.device) as session:
        runner, finder = session.runner, settings_for(Finder, config)
        # Whatever can be refused is refused before the long work.
        registry.check_name(config.name, "keyphrases")
        gold = (
            read_eval(config.eval, config, lambda url, request: read_gold([url], request))
            if config.eval
            else None
        )
        encoder = Pretrained.named(config.encoder, config.max_length, config.device)
        encoding = corpus.Encoding(encoder, settings_for(Cutter, config))
        if config.candidates == "benepar":
            constituent_parser(config.parser)

        request = documents_of(request_for(config, replace(TOPIC, column=config.topic_field)))
        documents = read(runner, config.documents, request, config.max_rejects)
        documents = limit(runner, documents, config.max_documents, "beyond --max-documents")
        documents = runner.map(corpus.CANDIDATES, documents, finder)
        if config.head == "centroids" or config.topic_model == "kmeans":
            documents = runner.map(corpus.EMBED, documents, encoding, config.device)
        documents = select(runner, corpus.DEDUPLICATE, documents)
        idf = corpus.count_words(runner, documents)
        split = plan_split(documents, "key", config.validation_share, config.seed)
        topics = find_topics(
            runner, documents, settings_for(TopicModelling, config), config.drop_topics, split
        )
        documents = runner.map(LABEL, documents, topics)
        blocks = runner.map(corpus.BLOCKS, documents, encoding)

        architecture = settings_for(
            Architecture, config, topics=len(topics.names), multi_label=topics.multi_label
        )
        design = settings_for(
            fitting.Design,
            config,
            encoding=encoding,
            finder=finder,
            architecture=architecture,
            topic_names=topics.names,
            own_labels=bool(topics.model["labels"]),
        )
        trained = fitting.train_extractor(
            runner, blocks, documents, idf, design, settings_for(Schedule, config)
        )
        selecting, fitted = settings_for(fitting.Selecting, config), trained.values[0]
        calibrated = fitting.calibrate(runner, trained, documents, selecting, gold, config.device)

        metrics, measure = (
            reporting.training_metrics(fitted, calibrated),
            "F1 on --eval" if gold else "topic F1",
        )
        model = session.register(
            fitting.SERVING,
            partial(fitting.bundle, trained, calibrated),
            (trained.keys, fitted, calibrated["ranker"]),
            Merit(
                measure,
                on_a_worker(runner, fitting.merit, gold, documents.shards, topics.names),
                config.device,
            ),
            metrics,
        )
        session.log_training(fitted["history"], "validation_topic_f1")
        return session.finish(reporting.training_report(topics, fitted, calibrated), metrics, model)


@pipeline_flow("keyphrases-extract")
def extract(config: ExtractConfig) -> Outcome:
    """Extract the keyphrases of a large input on the cluster, and write a row for each document."""
    if not config.out:
        raise SilversmithError("A distributed extraction needs --out for the keyphrases.")
    with open_session("keyphrases", config, config.device) as session:
        check_outputs([config.out], find_files(config.documents, SUFFIXES))
        model = share_model(config.model, session.runner.root, "keyphrases", config.device)
        request = keeping_id_types(documents_of(request_for(config)))
        documents = read(session.runner, config.documents, request, max_rejects=0)
        found = predict(session.runner, documents, model, config.out, extract_rows, config.top_k)
        return session.finish(Report("Keyphrase extraction"), {"documents": found.rows_out})
