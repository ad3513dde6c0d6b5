"""The retrieval pipeline's data: a sample of papers, a vocabulary of concepts, and FRIEREN's triplets."""

from silversmith.flows.configs.retrieval import (
    MineConfig,
    SampleConfig,
    Sampling,
    Triplets,
    VocabConfig,
    Vocabulary,
)
from silversmith.flows.inputs import request_for, settings_for
from silversmith.flows.session import Outcome, open_session, pipeline_flow
from silversmith.infra.urls import absolute
from silversmith.tasks.grouping import regroup
from silversmith.tasks.loading import Pretrained, share_model
from silversmith.tasks.publishing import check_folder, publish
from silversmith.tasks.reading.fields import ID, TEXT
from silversmith.tasks.reading.ingest import read
from silversmith.tasks.reading.records import Request
from silversmith.tasks.retrieval import data_reports
from silversmith.tasks.retrieval.benchmarks import LOG, SEARCHES, as_logs
from silversmith.tasks.retrieval.layouts import corpora, documents_of, papers_of
from silversmith.tasks.retrieval.mining import mine_triplets, summarise
from silversmith.tasks.retrieval.papers import CITED, JOIN, PARSE, SAMPLED, Filters, sample_papers
from silversmith.tasks.retrieval.triplets import Mining
from silversmith.tasks.retrieval.vocabulary import Choice, Extraction, build_vocabulary, learn_lexicon
from silversmith.tasks.shards import Output
from silversmith.tasks.stages import Runner, filled


def sampled_papers(runner: Runner, config: Sampling) -> Output:
    request = papers_of(request_for(config), config.title_field)
    records = read(runner, list(corpora(config.papers)), request, config.max_rejects)
    papers = filled(regroup(runner, JOIN, [runner.map(PARSE, records, None)]))
    excluded = Output("excluded")
    if config.exclude:
        request = documents_of(Request((ID, TEXT), config.encoding))
        excluded = read(runner, list(corpora(config.exclude)), request, 0, "read excluded")
    filters = settings_for(Filters, config, excluded=tuple(excluded.shards))
    return sample_papers(runner, papers, filters, config.size, config.fraction)


def chosen_phrases(runner: Runner, papers: Output, config: Vocabulary) -> Output:
    encoder, lexicon, model = Pretrained.named(config.encoder, 0), None, None
    if config.extractor == "nouns":
        lexicon = learn_lexicon(runner, papers, 200 if config.profile == "quick" else 1000)
    elif config.extractor != "authors":
        model = share_model(config.extractor, runner.root, "keyphrases", config.device)
    extraction = Extraction(config.phrases_per_document, lexicon, model)
    return build_vocabulary(
        runner, papers, extraction, config.min_documents, encoder, settings_for(Choice, config)
    )


def mined_triplets(runner: Runner, papers: Output, config: Triplets) -> Output:
    searches = Output("searches")
    if config.queries:
        log = read(
            runner, list(as_logs(config.queries, runner.root)), LOG, config.max_rejects, "read queries"
        )
        searches = regroup(runner, SEARCHES, [log])
    return mine_triplets(runner, papers, searches, settings_for(Mining, config, others=()), config.per_source)


@pipeline_flow("retrieval-sample")
def sample(config: SampleConfig) -> Outcome:
    """Bring papers to one schema, and write a sample of them as Parquet."""
    with open_session("retrieval", config) as session:
        runner, out = session.runner, absolute(config.out)
        check_folder(out)
        papers = sampled_papers(runner, config)
        chosen, cited = runner.map(SAMPLED, papers, None), regroup(runner, CITED, [papers, papers])
        # The papers that the sample cites go with it, so that mining it later finds them.
        publish(cited, f"{out}/_cited", [])
        publish(chosen, out, runner.outputs)
        counts = {"papers": chosen.rows_out, "cited_papers": cited.rows_out}
        return session.finish(data_reports.sample_report(counts), counts)


@pipeline_flow("retrieval-vocab")
def vocab(config: VocabConfig) -> Outcome:
    """Choose the phrases that together cover most papers, and write them as Parquet."""
    device = "cpu" if config.extractor in ("nouns", "authors") else config.device
    with open_session("retrieval", config, device) as session:
        check_folder(absolute(config.out))
        phrases = chosen_phrases(session.runner, sampled_papers(session.runner, config), config)
        publish(phrases, absolute(config.out), session.runner.outputs)
        return session.finish(*data_reports.vocabulary_report(phrases))


@pipeline_flow("retrieval-mine")
def mine(config: MineConfig) -> Outcome:
    """Mine triplets from titles, citations, keyphrases and searches, and write them as Parquet."""
    with open_session("retrieval", config) as session:
        runner = session.runner
        check_folder(absolute(config.out))
        triplets = mined_triplets(runner, sampled_papers(runner, config), config)
        publish(triplets, absolute(config.out), runner.outputs)
        return session.finish(
            *data_reports.triplet_report(summarise(runner, triplets), config.sources, runner.outputs)
        )
