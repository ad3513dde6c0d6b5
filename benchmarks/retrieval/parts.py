"""Take a dense index apart, so that its constants can vary without encoding again."""

from dataclasses import replace
from statistics import fmean

import numpy as np
from pytrec_eval import RelevanceEvaluator

import silversmith
from silversmith.models.retrieval.index.embeddings import unit_rows
from silversmith.models.retrieval.search.query_terms import query_terms
from silversmith.tasks.retrieval.evaluate.beir import read_split
from silversmith.tasks.retrieval.index.documents import passage_texts


def indexed(corpus, model, out, **settings):
    """Index a corpus, and return the opened index. This must be called inside `platform()`."""
    from silversmith.flows.retrieval import IndexConfig, index

    index(IndexConfig(corpus=[str(corpus)], model=model, out=str(out), **settings))
    return silversmith.open_index(out)


def trained(name, papers, head="table", **settings):
    """Train and register a model, and return its name and version."""
    from silversmith.flows.retrieval import TrainConfig, train

    outcome = train(TrainConfig(papers=[str(papers)], head=head, name=name, **settings))
    return f"{name}/{outcome.model.version}"


def by_best(scores):
    """Divide each query's row of scores by its best score, after raising negative scores to 0."""
    return scores.clip(min=0) / scores.max(1, keepdims=True).clip(min=1e-9)


def ndcg(judged, ids, scores):
    """Return the mean nDCG@10 of `scores`, which has a row for each query and a column for each id."""
    run = {
        query: {
            ids[at]: float(row[at])
            for at in np.argsort(-row)[:11]
            if row[at] > 0 and ids[at] != judged.own.get(query)
        }
        for query, row in zip(judged.queries, scores, strict=True)
    }
    measured = RelevanceEvaluator(judged.qrels, {"ndcg_cut.10"}).evaluate(run)
    return fmean(measured.get(query, {}).get("ndcg_cut_10", 0) for query in run)


class Parts:
    """The BM25 scores, the static vectors and the transformer's vectors of an index and a split's queries."""

    def __init__(self, index, folder, split):
        self.encoder, collection = index.encoder, index.collection
        (self.segment,), self.ids = collection.segments, collection.ids
        self.judged, self.blend = read_split(str(folder), split), self.encoder.blend
        self.queries, self.width = (
            list(self.judged.queries.values()),
            self.encoder.static_embeddings.rows.shape[1],
        )
        self.by_words = by_best(
            np.stack([collection.bm25_scores(query_terms(collection, query)) for query in self.queries])
        )
        self.texts = [text for entry in self.segment.table.to_pylist() for text in passage_texts(entry)]
        all_vectors = (
            self.segment.vectors.rows(),
            self.encoder.vectors(self.queries, task="query"),
            self.encoder.concept_vectors,
        )
        self.by_transformer = [unit_rows(vectors[:, self.width :]) for vectors in all_vectors]
        self.by_static = [
            self.encoder.static_vectors(texts) for texts in (self.texts, self.queries, self.encoder.concepts)
        ]

    def scores(self, beta, **constants):
        """Return the model's normalised queries × documents scores, with these fields of `Blend` replaced."""
        self.encoder.blend = blend = replace(self.blend, **constants)
        first_passages = self.segment.first_passages
        passages, queries, self.encoder.concept_vectors = (
            np.hstack([blend.table_share**0.5 * static, (1 - blend.table_share) ** 0.5 * transformer])
            for static, transformer in zip(self.by_static, self.by_transformer, strict=True)
        )
        expanded_queries = np.stack(
            [query.weighted(beta) for query in map(self.encoder.build_query, self.queries, queries)]
        )
        return by_best(np.maximum.reduceat(expanded_queries @ passages.T, first_passages[:-1], axis=1))

    def ndcg(self, mix, beta, **constants):
        """Return the nDCG@10 of the hybrid search in which the model has the share `mix`."""
        return ndcg(self.judged, self.ids, mix * self.scores(beta, **constants) + (1 - mix) * self.by_words)
