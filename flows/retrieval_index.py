"""The flows that build a search index: `index` saves one, and `evaluate` measures a temporary one."""

from dataclasses import replace

from silversmith.errors import SilversmithError
from silversmith.flows.configs.retrieval import EvaluateConfig, IndexConfig
from silversmith.flows.runtime.outcome import Outcome, finish, with_next_command
from silversmith.flows.runtime.session import find_device, pipeline_flow
from silversmith.infra.engine import Device, Folder, Shards
from silversmith.infra.engine.steps import RUNNER
from silversmith.infra.terminal import say
from silversmith.infra.urls import absolute
from silversmith.models.retrieval.search.fusion import NO_MODEL
from silversmith.models.retrieval.text.doi import normal_doi
from silversmith.tasks.common.readers.request import request_for
from silversmith.tasks.common.registry.lookup import trained_model
from silversmith.tasks.common.registry.shared_model import SharedModel
from silversmith.tasks.common.training.hub_revisions import pin_encoder
from silversmith.tasks.retrieval.citations.steps import Ranker, link_citations
from silversmith.tasks.retrieval.citations.update import StoredCitations, updated_citations
from silversmith.tasks.retrieval.config import (
    CROPS,
    GRANITE,
    STATIC_WIDTH,
    ConceptChoice,
    adaptation_schedule,
)
from silversmith.tasks.retrieval.evaluate import beir, evaluation
from silversmith.tasks.retrieval.evaluate.report import evaluation_report
from silversmith.tasks.retrieval.index import update_guard
from silversmith.tasks.retrieval.index.corpus import Corpus, corpus_request, read_corpus
from silversmith.tasks.retrieval.index.documents import encode
from silversmith.tasks.retrieval.index.field_types import field_types
from silversmith.tasks.retrieval.index.manifest import Manifest, find_manifest, read_manifest
from silversmith.tasks.retrieval.index.model_choice import ModelChoice, choose_model, stored_model
from silversmith.tasks.retrieval.index.plan import plan_update
from silversmith.tasks.retrieval.index.publish import publish_index
from silversmith.tasks.retrieval.index.report import index_report
from silversmith.tasks.retrieval.index.segments import invert, stored_segments
from silversmith.tasks.retrieval.index.update import Changes, find_changes
from silversmith.tasks.retrieval.train import inputs, static, static_examples, validation
from silversmith.tasks.retrieval.vocabulary import concepts

# An index's model can be trained on the corpus that is being indexed. These are the numbers of papers to
# sample for training its embeddings, for choosing its keyphrases, and for part-of-speech tagging.
_TRAINING_PAPERS, _CONCEPT_PAPERS, _TAGGED_PAPERS = 20_000, 5000, 200
_SLOW_ON_A_CPU = 50_000


def adapt_model(entries: Shards, choice: ModelChoice, encoder: str | None, device: Device) -> SharedModel:
    """Train a dense encoder on `entries`, the documents that are about to be indexed.

    No labelled queries are needed: the documents' own titles, keyphrases and sentences serve as queries. The
    keyphrases in the encoder's vocabulary are chosen from the same documents.
    """
    transformer = pin_encoder(encoder or GRANITE, static.BLEND.max_length) if choice.is_neural else None
    if transformer and not device.gpus and entries.count > _SLOW_ON_A_CPU:
        say("--model best takes hours over so many papers on a CPU. --model fast takes minutes.", stderr=True)
    papers = static_examples.sample_entries(entries, _TRAINING_PAPERS)
    examples = static_examples.crop_papers(papers, validation.NOTHING_HELD_OUT, CROPS, with_pairs=True)
    start = static.EmbeddingStart(STATIC_WIDTH)
    schedule = adaptation_schedule(bool(transformer))
    training = static.train_static_embeddings.submit(examples, start, None, schedule, device)

    sample = static_examples.sample_entries.named("sample for concepts")(entries, _CONCEPT_PAPERS)
    word_roles = concepts.learn_word_roles(sample, _TAGGED_PAPERS)
    phrases = concepts.top_phrases(sample, word_roles, count=5, device=Device())
    postings = concepts.find_postings(phrases, min_documents=2, encoder=None)
    chosen = concepts.choose_concepts(postings, phrases.count, ConceptChoice()) if postings.count else None

    names, max_length = inputs.concept_names(None, chosen), static.passage_tokens(transformer)
    parts = static.DenseParts(training.result().model, names, transformer, max_length)
    return trained_model(static.build_dense_encoder(sample, "abstract", parts, False, device), "retrieval")


def adapt_if_needed(choice: ModelChoice, entries: Shards, encoder: str | None, device: Device) -> ModelChoice:
    """Return `choice`, the model that an index is to use, after training that model if necessary.

    The options `--model best` and `--model fast` name no existing model. They ask for one that is trained on
    the documents being indexed (`entries`). If `choice` needs no training, it is returned unchanged.
    """
    if not choice.needs_adapting:
        return choice
    return replace(choice, model=adapt_model(entries, choice, encoder, device))


def existing_manifest(config: IndexConfig) -> Manifest | None:
    """Read the manifest (index.json) of the search index in `config.out`. Return None for a new index."""
    old = read_manifest(config.out) if config.add or config.remove else find_manifest(config.out)
    if not (config.corpus or old):
        raise SilversmithError(
            "Give the corpus to index: a BEIR folder, or records with ids, titles and texts."
        )
    return old


def wanted_manifest(config: IndexConfig, old: Manifest | None, choice: ModelChoice) -> Manifest:
    """Return the settings that the search index should have after this run, as a manifest (its index.json).

    A setting that the user gave in `config` wins. Any other setting comes from the existing index's manifest,
    `old`, or else gets its default.
    """
    if config.adapt and not choice.is_adaptive:
        raise SilversmithError("--adapt needs --model fast or --model best.")
    if old and not old.citations and config.citations is None and config.corpus:
        say("This index leaves citations out. Give --citations to take them in.", stderr=True)
    given = config.model_dump(include={"prune", "precision", "encoder", "citations"}, exclude_none=True)
    return replace(old or Manifest(choice.name), model=choice.name, **given)


def checked_changes(
    entries: Shards, old: Manifest | None, origin: update_guard.Origin, config: IndexConfig, citing: list[str]
) -> Changes:
    """Compare the input documents (`entries`) with the index, and return which to add, change and remove.

    Two likely mistakes raise an error, unless the user gave `--replace`. One is a new document that has the
    id of a different, indexed document. The other is an incomplete input, which would remove documents from
    the index. `citing` has the ids given to `--remove` that the index may know only as citing papers.
    """
    if config.corpus and not (entries.count or config.add):
        raise SilversmithError(
            "The corpus has citations, but no title or text. Give the papers' own file too, or --add to "
            "bring the citations to an index that has the papers."
        )
    stored, keep_others = stored_segments(config.out, old), config.add or not config.corpus
    changes = find_changes(entries, stored, keep_others, config.remove, not config.replace, citing)
    if not old or config.replace:
        return changes
    if config.add:
        update_guard.check_additions(changes, config.corpus, origin.inputs)
    else:
        rejects = next(filter(None, (stage.summary()["rejects"] for stage in RUNNER.get().stages)), "")
        update_guard.check_drops(changes, old.documents, config.corpus, origin, rejects)
    return changes


def stored_citations(config: IndexConfig, old: Manifest | None) -> StoredCitations:
    """Return the citations that the index has, and how this update treats them.

    `--add` only adds to them. A whole corpus replaces those of each paper that it has citations for, and with
    `--replace` all of them.
    """
    name = old and old.citations_folder
    return StoredCitations(
        Folder(f"{absolute(config.out)}/{name}", name.removeprefix("citations-")) if name else None,
        removed=sorted({*config.remove, *filter(None, map(normal_doi, config.remove))}),
        stay=config.add or not (config.replace and config.corpus),
        are_extended=config.add and not config.replace,
    )


@pipeline_flow("retrieval")
def index(config: IndexConfig) -> Outcome:
    """Build an index of a corpus, or update an index by encoding only the new and changed documents.

    Args:
        config: The corpus, the index's folder, and the model.

    Returns:
        The run's outcome, whose metrics are `documents` and `documents_written`. An index with citations
        also has `citing_sentences` and `cited_documents`.

    Example:
        >>> from silversmith.flows.retrieval import IndexConfig, index
        >>> outcome = index(IndexConfig(corpus=["papers.jsonl"], out="my-index", model="bm25"))
        >>> outcome.metrics["documents"]
        3
    """
    old = existing_manifest(config)
    origin = update_guard.read_origin(config.out) if old else update_guard.Origin()
    old_choice = stored_model(config.out, old)
    choice = choose_model(config.model, old_choice)
    wanted = wanted_manifest(config, old, choice)
    device = find_device(choice.device(config.device))

    request = corpus_request(request_for(config), config.title_field, choice.is_neural)
    corpus = read_corpus(config.corpus, request, config.max_rejects, wanted.citations)
    stored = stored_citations(config, old if wanted.citations else None)
    changes = checked_changes(corpus.entries, old, origin, config, stored.removed_papers())
    plan = plan_update(changes, old, old_choice, wanted, choice, config.adapt)

    choice = adapt_if_needed(plan.choice, plan.entries, wanted.encoder, device)
    encoder = choice.encoder(wanted.precision)
    encoded = encode(plan.entries, encoder, device)
    segments = [*plan.kept, *invert(encoded, encoder, wanted.prune)]
    fields = field_types(segments)

    citations = updated_citations(corpus.citations, replace(stored, lost=changes.lost), encoder, device)
    ranker = Ranker(encoder, choice.scoring or NO_MODEL, stored.weights if choice == old_choice else None)
    linked = link_citations(citations, segments, ranker, device) if citations.count else None

    parts = {"model": choice.folder, "citations": linked.folder if linked else None}
    new = publish_index(config.out, old, plan.manifest, segments, parts)
    update_guard.record_origin(config.out, config.corpus, changes, origin)
    report = index_report(old, new, changes, plan, fields, linked.summary if linked else None)
    return finish(with_next_command(report, "To search it", "retrieval", "search", config.out, "your words"))


@pipeline_flow("retrieval")
def evaluate(config: EvaluateConfig) -> Outcome:
    """Measure BM25, a retrieval model and their hybrid on a benchmark.

    Part of the model's score comes from matching keyphrases, and the flow tries several weights (beta) for
    that part. For a sparse model, it also measures the effect of pruning the documents' vectors.

    Args:
        config: The benchmark and the model.

    Returns:
        The run's outcome. Each metric is named for a method (`bm25`; `dense` and `hybrid`; or for a sparse
        model `casper` and `casper_plus`) and a measure (`ndcg_at_10`, `recall_at_100` or `recall_at_1000`).

    Example:
        >>> from silversmith.flows.retrieval import EvaluateConfig, evaluate
        >>> config = EvaluateConfig(
        ...     benchmark="papers.jsonl", queries="queries.jsonl", qrels="qrels.tsv", model="bm25"
        ... )
        >>> evaluate(config).metrics["bm25_ndcg_at_10"]
        1.0
    """
    benchmark = beir.read_benchmark(
        config.benchmark, config.split, config.queries, config.qrels, config.encoding
    )
    choice = choose_model(config.model)
    device = find_device(choice.device(config.device))

    corpus = evaluation.read_benchmark_corpus(
        benchmark.corpus, choice.is_neural, config.encoding, config.citations
    )
    choice = adapt_if_needed(choice, corpus.entries, config.encoder, device)
    encoder = choice.encoder(config.precision)
    citations = updated_citations(corpus.citations, StoredCitations(), encoder, device)
    encoded = Corpus(encode(corpus.entries, encoder, device), citations)
    quality = evaluation.evaluate(benchmark.test, encoded, encoder, choice.scoring, device)
    return finish(evaluation_report(quality, model=choice.label))
