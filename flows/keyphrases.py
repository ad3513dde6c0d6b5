"""The keyphrase flows, based on INSPECT (Joshi et al. 2023), which needs no keyphrase labels.

A classifier learns to predict each document's topics, and then scores how relevant each candidate phrase is
to those topics. A ranker combines this relevance score with other features.
"""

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
from silversmith.tasks.common.readers.request import request_for
from silversmith.tasks.common.registry.lookup import resolve_model, share_model
from silversmith.tasks.common.registry.registration import register
from silversmith.tasks.keyphrases.data import corpus
from silversmith.tasks.keyphrases.data.documents import TOPIC, documents_of
from silversmith.tasks.keyphrases.data.user_labels import collect_gold, keep_gold
from silversmith.tasks.keyphrases.evaluate.comparison import comparison
from silversmith.tasks.keyphrases.evaluate.report import training_report, with_gold_notes
from silversmith.tasks.keyphrases.predict import extract_rows, extraction_report, extraction_request
from silversmith.tasks.keyphrases.train.calibration import calibrate
from silversmith.tasks.keyphrases.train.inspect import train_inspect
from silversmith.tasks.keyphrases.train.ranker import train_silver_ranker, train_supervised_ranker
from silversmith.tasks.keyphrases.train.topics import assign_topics, find_topics

__all__ = ["ExtractConfig", "TrainConfig", "extract", "train"]


@pipeline_flow("keyphrases")
def train(config: TrainConfig) -> Outcome:
    """Label the documents with topics, then train and register a keyphrase extractor using those labels.

    Args:
        config: The documents, the choice of network and ranker, and the name to register the model under.

    Returns:
        The run's report and metrics, and the registered version as `model`.

    Example:
        >>> from silversmith.flows.keyphrases import TrainConfig, train
        >>> config = TrainConfig(documents=["abstracts.jsonl"], encoder="my-encoder", profile="quick")
        >>> outcome = train(config, name="abstracts")
        >>> outcome.model.name, 0 <= outcome.metrics["topic_f1"] <= 1
        ('abstracts', True)
    """
    # Validate the settings and any files of labelled keyphrases first, so that a mistake is reported before
    # the slow steps.
    check_name(config.name)
    device = find_device(config.device)
    gold, earlier_gold = collect_gold(config, config.name, config.encoding)
    encoder = corpus.BlockEncoder.pinned(config.encoder, config.max_length, config.overlap)
    finder = corpus.pinned_finder(config.candidates, config.parser)

    # Read the documents, find their candidate phrases, and embed each document if a later step needs that.
    request = documents_of(request_for(config, TOPIC.chosen(config.topic_field)))
    documents = read(config.documents, request, config.max_rejects)
    documents = limit(documents, config.max_documents, "beyond --max-documents")
    parser_device = device if config.candidates == "benepar" else Device()
    documents = corpus.deduplicate(corpus.find_candidates(documents, finder, encoder.model, parser_device))
    if config.network == "table":
        encoder = corpus.make_static_embeddings(corpus.subsample(documents), encoder)
    if config.head == "centroids" or config.topic_model == "kmeans":
        documents = corpus.embed_documents(documents, encoder, Device() if encoder.static else device)

    # Label the documents with topics.
    sample = corpus.subsample(documents)
    idf = corpus.count_words.submit(sample)
    topics = find_topics(sample, documents, config)
    kept = topics.without(config.drop_topics)
    split = plan_split(documents, "key", config.validation_share)
    documents = assign_topics(documents, topics, kept, split)

    # Train the INSPECT network to predict each document's topics. Then train the model that ranks phrases.
    blocks, sample = corpus.split_into_blocks(documents, encoder), corpus.subsample(documents)
    network = train_inspect(blocks, sample, topics, kept, idf.result(), encoder, finder, config, device)
    ranker = None
    if config.ranker == "silver":
        ranker = train_silver_ranker(network.model, sample, encoder, config, device)
    if ranker and gold.labelled:
        ranker = train_supervised_ranker(ranker, list(gold.labelled), config.seed, device)
    model = ranker.model if ranker else network.model
    calibrated = calibrate(model, sample, gold.unseen(), config, device)

    # Register the trained extractor in MLflow. It is compared with the version now in use (the "champion"),
    # and may replace it.
    report = training_report(topics, kept, network, ranker, calibrated)
    compared = comparison(gold.unseen(), sample, topics.names_of(kept), split, device)
    registered = register(model, calibrated.card_fields(), compared, report.metrics, split)
    keep_gold(config.name, gold)
    return finish(with_gold_notes(report, gold, earlier_gold, ranker is not None), registered)


@pipeline_flow("keyphrases")
def extract(config: ExtractConfig) -> Outcome:
    """Extract keyphrases from many documents on the Dask cluster, and write a row for each document.

    Args:
        config: The documents, the model, and the file `out` to write.

    Returns:
        The run's report, and metrics that count the documents and their keyphrases.

    Example:
        >>> from silversmith.flows.keyphrases import ExtractConfig, extract
        >>> outcome = extract(ExtractConfig(documents=["abstracts.jsonl"], out="keyphrases.jsonl", top_k=1))
        >>> outcome.metrics["keyphrases"] == outcome.metrics["documents"]
        True
    """
    if not config.out:
        raise SilversmithError("A distributed extraction needs --out for the keyphrases.")
    device, reference = find_device(config.device), resolve_model(config.model)[0]
    model = share_model(reference, "keyphrases")
    documents = predict.read_for_prediction(config.documents, extraction_request(config))
    rows = predict.predict(documents, model, model.best_on(device), extract_rows, (config.top_k,))
    return finish(extraction_report(reference, predict.write_results(rows, config.out, ["keyphrases"])))
