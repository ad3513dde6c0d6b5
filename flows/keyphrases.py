"""INSPECT: train a topic classifier that explains itself by phrases, and take those as the keyphrases."""

from silversmith.errors import SilversmithError
from silversmith.flows.configs.keyphrases import ExtractConfig, TrainConfig
from silversmith.flows.runtime.outcome import Outcome, finish
from silversmith.flows.runtime.session import find_device, pipeline_flow
from silversmith.infra.engine import Device
from silversmith.infra.tracking.registry import check_name
from silversmith.tasks.common import predict
from silversmith.tasks.common.dataset.holdout import plan_split
from silversmith.tasks.common.dataset.selection import limit
from silversmith.tasks.common.readers.ingest import read
from silversmith.tasks.common.readers.records import Request, request_for
from silversmith.tasks.common.registry.lookup import pinned, share_model
from silversmith.tasks.common.registry.registration import register
from silversmith.tasks.keyphrases import predict as extracting
from silversmith.tasks.keyphrases.config import SILVER_KEEP
from silversmith.tasks.keyphrases.data import corpus
from silversmith.tasks.keyphrases.data.documents import TOPIC, documents_of, read_gold
from silversmith.tasks.keyphrases.data.user_labels import GoldDocuments, keep_gold, kept_gold
from silversmith.tasks.keyphrases.evaluate import comparison
from silversmith.tasks.keyphrases.evaluate import report as reporting
from silversmith.tasks.keyphrases.train import inspect, ranker, topics

__all__ = ["ExtractConfig", "TrainConfig", "extract", "train"]


@pipeline_flow("keyphrases")
def train(config: TrainConfig) -> Outcome:
    """Find the documents' topics, train a keyphrase extractor on them, and register it."""
    # Whatever can be refused is refused before the long work.
    check_name(config.name)
    device = find_device(config.device)
    given = GoldDocuments(
        read_gold([config.eval], Request(encoding=config.encoding)) if config.eval else [],
        ranker.read_labelled(config.labelled, config.encoding) if config.labelled else [],
    )
    labels = (GoldDocuments() if config.forget_labels else kept_gold(config.name)).updated(given)
    gold, labelled = labels.unseen() or None, ranker.within_budget(labels.labelled)
    if labelled and not config.labelled and config.keep == SILVER_KEEP:
        # As with --labelled, the default share gives way to the threshold that the labels set.
        config = config.model_copy(update={"keep": None})
    encoder = corpus.BlockEncoder.pinned(config.encoder, config.max_length, config.overlap)
    finder = corpus.pinned_finder(config.candidates, config.parser)

    request = documents_of(request_for(config, TOPIC.chosen(config.topic_field)))
    documents = read(config.documents, request, config.max_rejects)
    documents = limit(documents, config.max_documents, "beyond --max-documents")
    parsing_on = device if config.candidates == "benepar" else Device()
    documents = corpus.deduplicate(corpus.find_candidates(documents, finder, encoder.model, parsing_on))
    if config.network == "table":
        encoder = corpus.make_table(corpus.few(documents), encoder)
    if config.head == "centroids" or config.topic_model == "kmeans":
        documents = corpus.embed_documents(documents, encoder, Device() if encoder.table else device)

    few = corpus.few(documents)
    idf = corpus.count_words.submit(few)
    found = topics.find_topics(few, documents, config)
    kept, split = found.without(config.drop_topics), plan_split(documents, "key", config.validation_share)
    documents = topics.label(documents, found, kept, split)
    blocks, few = corpus.cut_blocks(documents, encoder), corpus.few(documents)
    trained = inspect.train(blocks, few, found, kept, idf.result(), encoder, finder, config, device)

    learned = None
    if config.ranker == "silver":
        learned = ranker.learn_ranker(trained.model, few, encoder, config, device)
        learned = ranker.learn_marker(learned, labelled, config.seed, device) if labelled else learned
    model = (learned or trained).model
    calibrated = inspect.calibrate(model, few, gold, config, device)

    report = reporting.training_report(found, kept, trained, learned, calibrated)
    compared = comparison.comparison(gold, few, found.names_of(kept), split, device)
    registered = register(model, calibrated.card_fields(), compared, report.metrics, split)
    keep_gold(config.name, labels)
    return finish(reporting.with_gold_notes(report, labels, len(given), learned is not None), registered)


@pipeline_flow("keyphrases")
def extract(config: ExtractConfig) -> Outcome:
    """Extract the keyphrases of a large input on the cluster, and write a row for each document."""
    if not config.out:
        raise SilversmithError("A distributed extraction needs --out for the keyphrases.")
    device, reference = find_device(config.device), pinned(config.model)[0]
    model = share_model(reference, "keyphrases")
    documents = predict.read_to_answer(config.documents, extracting.extraction_request(config))
    found = predict.predict(documents, model, model.best_on(device), extracting.extract_rows, (config.top_k,))
    return finish(extracting.extraction_report(reference, predict.written(found, config.out, ["keyphrases"])))
