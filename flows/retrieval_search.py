"""The retrieval flows that search a corpus: `index` and `evaluate`. Each may first adapt a model to it."""

from dataclasses import replace

from silversmith.errors import SilversmithError
from silversmith.flows.configs.retrieval import EvaluateConfig, IndexConfig
from silversmith.flows.runtime.outcome import Outcome, finish, with_next
from silversmith.flows.runtime.session import find_device, pipeline_flow
from silversmith.infra.engine import Device, Shards
from silversmith.infra.engine.steps import RUNNER
from silversmith.infra.terminal import say
from silversmith.models.retrieval.text.analysers import SCIENTIFIC
from silversmith.tasks.common.readers.records import request_for
from silversmith.tasks.common.registry.lookup import trained_model
from silversmith.tasks.common.registry.shared_model import SharedModel
from silversmith.tasks.common.training.revisions import pin_encoder
from silversmith.tasks.retrieval import config as settings
from silversmith.tasks.retrieval.evaluate import beir, evaluation
from silversmith.tasks.retrieval.evaluate import report as reporting
from silversmith.tasks.retrieval.index import (
    encoding,
    manifest,
    model_choice,
    output,
    segments,
    update,
    update_guard,
)
from silversmith.tasks.retrieval.index.documents import encoder_of, scoring_of
from silversmith.tasks.retrieval.index.field_types import field_types
from silversmith.tasks.retrieval.index.manifest import IndexCard
from silversmith.tasks.retrieval.index.model_choice import ModelChoice
from silversmith.tasks.retrieval.index.report import index_report
from silversmith.tasks.retrieval.train import inputs, static, static_examples, validation
from silversmith.tasks.retrieval.vocabulary import concepts

_TRAINING_PAPERS, _CONCEPT_PAPERS, _TAGGED_PAPERS = 20_000, 5000, 200
_MANY_FOR_A_TRANSFORMER = 20_000


def adapted(entries: Shards, choice: ModelChoice, encoder: str | None, device: Device) -> SharedModel:
    """A dense encoder that has learned from the corpus's own titles, keyphrases and sentences."""
    max_length = static.BLEND.max_length
    transformer = pin_encoder(encoder or settings.MINILM, max_length) if choice.is_neural else None
    if transformer and not device.gpus and entries.count > _MANY_FOR_A_TRANSFORMER:
        say("--model best takes hours over so many papers on a CPU. --model fast takes minutes.", stderr=True)
    papers = static_examples.as_papers(entries, _TRAINING_PAPERS)
    examples = static_examples.crop_papers(papers, validation.NOTHING, settings.CROPS, True)
    start, schedule = static.TableStart(settings.TABLE_WIDTH), settings.adapting(bool(transformer))
    training = static.train_table.submit(examples, start, None, schedule, device)

    few = static_examples.as_papers.named("sample for concepts")(entries, _CONCEPT_PAPERS)
    phrases = concepts.top_phrases(few, concepts.learn_roles(few, _TAGGED_PAPERS), 5, Device())
    postings = concepts.find_postings(phrases, 2, None)
    chosen = concepts.choose(postings, phrases.count, settings.ConceptChoice()) if postings.count else None

    parts = static.DenseParts(training.result().model, inputs.concept_names(None, chosen), transformer)
    return trained_model(static.make_encoder(few, "abstract", parts, False, device), "retrieval")


def old_card(config: IndexConfig) -> IndexCard | None:
    old = manifest.read_card(config.out) if config.add or config.remove else manifest.stored_card(config.out)
    if not (config.corpus or old):
        raise SilversmithError(
            "Give the corpus to index: a BEIR folder, or records with ids, titles and texts."
        )
    return old


def new_card(config: IndexConfig, old: IndexCard | None, choice: ModelChoice) -> IndexCard:
    """Each setting is the config's, else the index's own, else the default."""
    if config.adapt and not choice.is_adapted:
        raise SilversmithError("--adapt needs --model fast or --model best.")
    given = config.model_dump(include={"prune", "precision", "analyser", "encoder"}, exclude_none=True)
    card = old or IndexCard(0, choice.name, None, prune=1.0, precision="int8", analyser=SCIENTIFIC)
    return replace(card, model=choice.name, **given)


def refuse_losses(
    config: IndexConfig, old: IndexCard, changes: update.Changes, origin: update_guard.Origin
) -> None:
    if config.add:
        update_guard.check_additions(changes, config.corpus, origin.inputs)
    else:
        rejects = next(filter(None, (stage.summary()["rejects"] for stage in RUNNER.get().stages)), "")
        update_guard.check_drops(changes, old.documents, config.corpus, origin, rejects)


@pipeline_flow("retrieval")
def index(config: IndexConfig) -> Outcome:
    """Make an index of a corpus, or update one, encoding and inverting only the documents that it lacks."""
    old = old_card(config)
    own = model_choice.own_model(old, config.out)
    choice = model_choice.choose_model(config.model, old, own)
    card, device = new_card(config, old, choice), find_device(choice.device(config.device))

    request, keep_others = request_for(config), config.add or not config.corpus
    entries = encoding.read_corpus(
        config.corpus, request, config.title_field, card.analyser, choice.is_neural, config.max_rejects
    )
    old_encoder = encoder_of(own, old.precision) if old and own else None
    stored = update.stored_segments(config.out, old, old_encoder)
    changes = update.find_changes(entries, stored, keep_others, config.remove, not config.replace)
    origin = update_guard.origin_of(config.out) if old else update_guard.Origin()
    if old and not config.replace:
        refuse_losses(config, old, changes, origin)
    card = replace(card, documents=changes.documents, unseen=card.unseen + changes.added)

    adapting = config.adapt or choice.needs_adapting(old, card)
    model = None if adapting else choice.model
    encoder = encoder_of(model, card.precision) if model else None
    is_alike = old is not None and (old_encoder, old.prune, old.analyser) == (
        encoder,
        card.prune,
        card.analyser,
    )
    kept, others = update.dissolve(changes.segments, adapting or not is_alike, choice.shard_rows)
    if others.count and old and old.analyser != card.analyser:
        others = encoding.stem_again(others, card.analyser)
    entries = Shards.joined([others, update.fresh_entries(changes, encoder, choice.shard_rows)])
    if adapting:
        model, card = adapted(entries, choice, card.encoder, device), replace(card, unseen=0)
        encoder = encoder_of(model, card.precision)

    written = segments.invert(encoding.encoded(entries, encoder, device, card.analyser), encoder, card.prune)
    fields = field_types([*kept, *written])
    card = output.publish_index(config.out, old, card, [*kept, *written], model.folder if model else None)
    update_guard.record_origin(config.out, config.corpus, changes, origin)
    report = index_report(config.out, old, card, changes, entries.count, adapting, fields)
    return finish(with_next(report, "To search it", "retrieval", "search", config.out, "your words"))


@pipeline_flow("retrieval")
def evaluate(config: EvaluateConfig) -> Outcome:
    """Measure BM25, CASPER and CASPER++ on a benchmark, and sweep beta and the pruning."""
    benchmark = beir.read_benchmark(
        config.benchmark, config.split, config.queries, config.qrels, config.encoding
    )
    choice = model_choice.choose_model(config.model)
    device = find_device(choice.device(config.device))

    entries = evaluation.read_corpus(benchmark.corpus, choice.is_neural, config.encoding)
    model = adapted(entries, choice, config.encoder, device) if choice.is_adapted else choice.model
    encoder, scoring = (encoder_of(model, config.precision), scoring_of(model)) if model else (None, None)
    quality = evaluation.evaluate(
        benchmark.test, encoding.encoded(entries, encoder, device), encoder, scoring, device
    )
    label = manifest.model_label(choice.name, model.folder.digest if model else None)
    return finish(reporting.evaluation_report(quality, model=label))
