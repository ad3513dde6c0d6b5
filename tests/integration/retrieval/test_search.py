"""The commands, through real Prefect, Dask and MLflow."""

import json
import shutil
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
import torch

import samples
import silversmith
from silversmith.flows.retrieval import (
    IndexConfig,
    MineConfig,
    TrainConfig,
    VocabConfig,
    index,
    mine,
    train,
    vocab,
)
from silversmith.models.nn.pretrained import Pretrained
from silversmith.models.retrieval.casper.losses import ContrastiveLoss, LossWeights, MaskedLanguageLoss
from silversmith.models.retrieval.encoders.base import Weights
from silversmith.tasks.retrieval.config import GRANITE
from silversmith.tasks.retrieval.evaluate.metrics import query_metrics
from silversmith.tasks.retrieval.train.static import blend_weights

pytestmark = pytest.mark.usefixtures("client")


@pytest.fixture(scope="module")
def folder(retrieval, beir, tmp_path_factory):
    index(
        IndexConfig(corpus=[str(beir)], model="retrieval", out=str(out := tmp_path_factory.mktemp("index")))
    )
    return out


@pytest.fixture(scope="module")
def matcher(retrieval):
    given = retrieval.config.model_dump(exclude_unset=True)
    return train(TrainConfig(**given, head="matcher", name="matcher"))


@pytest.fixture(scope="module")
def sparse_folder(matcher, beir, tmp_path_factory):
    index(IndexConfig(corpus=[str(beir)], model="matcher", out=str(out := tmp_path_factory.mktemp("sparse"))))
    return out


def test_the_default_head_trains_static_embeddings_and_is_measured(retrieval):
    metrics = retrieval.outcome.metrics
    assert metrics["mrr"] >= metrics["mrr_before_training"] > 0.3
    assert metrics["eval_hybrid_ndcg_at_10"] > metrics["eval_bm25_ndcg_at_10"]


def test_a_model_grows_by_a_new_fields_words_and_concepts(retrieval, tmp_path):
    rows = [row | {"title": f"Report {row['id']} of the council"} for row in samples.articles(30)]
    given = {"papers": [samples.write_jsonl(tmp_path / "a.jsonl", rows)], "head": "table", "max_steps": 3}
    train(TrainConfig(**given, grow="retrieval", name="grown"))
    old, new = silversmith.load("retrieval"), silversmith.load("grown")
    assert new.concepts[: len(old.concepts)] == old.concepts != new.concepts
    assert (
        new.static_embeddings.rows[: len(old.static_embeddings.rows)].tolist()
        == old.static_embeddings.rows.tolist()
    )
    assert new.static_embeddings.vector("council").any() > old.static_embeddings.vector("council").any()
    assert new.encode(samples.article(1)).concepts.keys() - set(old.concepts)


def test_training_measures_three_methods_and_plots_the_sweeps(matcher, page):
    bm25, alone, both = (
        matcher.metrics[f"eval_{name}_ndcg_at_10"] for name in ("bm25", "casper", "casper_plus")
    )
    assert 0.6 < bm25 < 0.7
    assert both >= alone > 0.85
    page.goto(Path(matcher.report).as_uri())
    assert all(
        words in page.inner_text("body") for words in ("against latency", "against index size", "by coverage")
    )


def test_a_sparse_model_is_validated_as_it_searches(retrieval, matcher):
    given = retrieval.config.model_dump(exclude_unset=True) | {"eval": None, "max_steps": 1}
    by_concepts = train(TrainConfig(**given, head="matcher", name="by-concepts", beta=100))
    assert by_concepts.metrics["mrr_before_training"] < matcher.metrics["mrr_before_training"]


def test_a_small_sample_is_not_all_held_back(retrieval):
    settings = {
        "size": 20,
        "sources": ["title"],
        "validation_share": 0.2,
        "eval": None,
        "name": "few",
        "max_steps": 1,
    }
    stages = {stage["stage"]: stage for stage in train(retrieval.config.model_copy(update=settings)).stages}
    assert stages["stem-triplets"]["rows_out"] > 10


def test_a_run_scores_as_evaluate_says(retrieval, folder, beir, cli, tmp_path):
    cli("retrieval", "search", folder, "--queries", beir / "queries.jsonl", "--out", tmp_path / "run.trec")
    run = {}
    for query, _, document, _, score, _ in map(str.split, (tmp_path / "run.trec").read_text().splitlines()):
        run.setdefault(query, {})[document] = float(score)
    qrels = {str(q): {d: 1} for q, d, _ in pd.read_csv(beir / "qrels" / "test.tsv", sep="\t").values}
    scores = pd.DataFrame({query: query_metrics(run[query], grades) for query, grades in qrels.items()})
    outcome = json.loads(cli("retrieval", "evaluate", beir, "--model", "retrieval", "--json").out)
    assert "Model: retrieval version " in outcome["summary"]
    assert (tmp_path / "run.trec").read_text().endswith(" silversmith-hybrid\n")
    assert "dense_ndcg_at_10" in outcome["metrics"]
    assert "casper" not in f"{outcome['metrics']} {Path(outcome['report']).read_text()}".lower()
    assert outcome["metrics"]["hybrid_ndcg_at_10"] == pytest.approx(scores.loc["ndcg_at_10"].mean())
    assert {stage["stage"] for stage in outcome["stages"] if stage["computed"]} <= {"read benchmark"}


@pytest.mark.parametrize("kind", ["folder", "sparse_folder"])
def test_a_hits_parts_add_up_and_the_page_shows_text_as_text(kind, request, cli, page, tmp_path):
    folder = request.getfixturevalue(kind)
    query = "<img src=x onerror=alert(1)> coral bleaching"
    hits = json.loads(
        cli("retrieval", "search", folder, query, "--beta", 1, "--json", "--html", tmp_path / "a.html").out
    )
    assert len(hits) == 10
    assert all(
        hit["score"] == pytest.approx(sum([*hit["words"].values(), *hit["concepts"].values()]), rel=1e-4)
        for hit in hits
    )
    assert hits[0]["concepts"]
    assert not silversmith.open_index(folder).search(query, beta=0)[0].concepts
    page.goto((tmp_path / "a.html").as_uri())
    assert page.inner_text("h1") == query
    assert f"Model: {'retrieval' if kind == 'folder' else 'matcher'} version " in page.inner_text("body")


@pytest.mark.parametrize("kind", ["folder", "sparse_folder"])
def test_a_concept_can_be_required(kind, request):
    opened = silversmith.open_index(request.getfixturevalue(kind))
    hits, concept = opened.search("a study of the methods", 999), "coral bleaching"
    having = opened.search("a study of the methods", 999, concepts=[concept.title()])
    assert set() < {hit.id for hit in hits if concept in hit.text.lower()} <= {hit.id for hit in having}
    assert [hit for hit in hits if hit in having] == having != hits


def test_a_model_reads_a_long_document_to_its_end(retrieval, papers, tmp_path):
    abstracts = [row["abstract"] for row in samples.read_jsonl(papers / "metadata.jsonl")]
    rows = [{"id": n, "text": f"{samples.article(1) * 6} {abstracts[n]}"} for n in (0, 1, 2)]
    corpus = samples.write_jsonl(tmp_path / "a.jsonl", rows)
    index(IndexConfig(corpus=[corpus], model="retrieval", out=str(tmp_path / "index")))
    (hit,) = silversmith.open_index(tmp_path / "index").search(abstracts[1], 1, method="casper")
    assert (hit.id, hit.passage[0] > 1000, hit.passage[1]) == ("1", True, len(hit.text))


def test_evaluate_leaves_out_a_querys_own_document_and_warns_of_unknown_ones(cli, tmp_path):
    rows = [{"id": "1", "text": "Narwhals dive."}, {"id": "2", "text": "Narwhals eat cod and squid."}]
    (tmp_path / "topics").write_text("<top><num>1<title>narwhals dive</top>")
    (tmp_path / "qrels").write_text("1 0 2 0.5\n1 0 lost 0.25\n")
    files = [samples.write_jsonl(tmp_path / "a.jsonl", rows), "--queries", tmp_path / "topics"]
    shown = cli("retrieval", "evaluate", *files, "--qrels", tmp_path / "qrels", "--model", "bm25").out
    assert "BM25's nDCG@10 on 1 qrels query: 0.760." in shown  # 0.5 / (0.5 + 0.25 / log2(3))
    assert "lacks 1 of the relevant documents: lost" in shown


def test_exported_embeddings_give_a_dense_models_scores(folder, beir, cli, tmp_path):
    cli("retrieval", "export", folder, "--out", tmp_path / "d.jsonl", "--embeddings")
    cli(
        "retrieval",
        "export",
        folder,
        "--out",
        tmp_path / "q.jsonl",
        "--embeddings",
        "--queries",
        beir / "queries.jsonl",
    )
    query = samples.read_jsonl(tmp_path / "q.jsonl")[1]
    documents = {row["id"]: row for row in samples.read_jsonl(tmp_path / "d.jsonl")}
    (hit,) = silversmith.open_index(folder).search(query["contents"], 1, method="casper")
    products = torch.tensor(documents[hit.id]["embeddings"]) @ torch.tensor(query["embeddings"][0])
    assert float(products.max()) == pytest.approx(hit.score, abs=0.01)
    assert query["vector"].keys() & documents[hit.id]["vector"].keys()


def test_queries_are_exported_as_anserini_and_seismic_read_them(folder, cli, tmp_path):
    queries = samples.write_jsonl(tmp_path / "q.jsonl", [{"id": "q 1", "text": "coral bleaching"}])
    for layout in ("anserini", "seismic"):
        cli(
            "retrieval",
            "export",
            folder,
            "--queries",
            queries,
            "--layout",
            layout,
            "--out",
            tmp_path / layout,
        )
    (row,), (name, terms) = (
        samples.read_jsonl(tmp_path / "seismic"),
        (tmp_path / "anserini").read_text().split("\t"),
    )
    assert row == {"id": name, "content": "coral bleaching", "vector": Counter(terms.split())}
    assert name == "q%201"


def test_exported_vectors_give_caspers_scores(sparse_folder, beir, cli, tmp_path):
    folder = sparse_folder
    cli("retrieval", "export", folder, "--out", tmp_path / "d.jsonl")
    cli("retrieval", "export", folder, "--out", tmp_path / "q.jsonl", "--queries", beir / "queries.jsonl")
    query, documents = samples.read_jsonl(tmp_path / "q.jsonl")[0], samples.read_jsonl(tmp_path / "d.jsonl")
    (hit,) = silversmith.open_index(folder).search(query["contents"], 1, method="casper")
    vector = next(document["vector"] for document in documents if document["id"] == hit.id)
    assert sum(n * vector.get(term, 0) for term, n in query["vector"].items()) / 1e4 == pytest.approx(
        hit.score, rel=0.03
    )


def test_another_pruning_inverts_the_same_vectors_again(sparse_folder, tmp_path):
    shutil.copytree(sparse_folder, tmp_path / "index")
    index(IndexConfig(out=str(tmp_path / "index"), prune=0.5))
    before, after = (
        silversmith.open_index(one).collection.segments[0] for one in (sparse_folder, tmp_path / "index")
    )
    assert after.table == before.table
    assert len(after.vectors.weights) < len(before.vectors.weights) / 2


def test_bm25_needs_no_model_and_works_on_s3(beir, cli, s3):
    cli("retrieval", "index", beir, "--model", "bm25", "--out", f"{s3}/index")
    assert "coral" in cli("retrieval", "search", f"{s3}/index", "corals").out
    assert "matches.\nModel: none (BM25 alone)." in cli("retrieval", "search", f"{s3}/index", "zzz").out
    assert (
        "no method" in cli("retrieval", "search", f"{s3}/index", "coral", "--method", "casper", status=2).err
    )


@pytest.mark.parametrize("name", ["retrieval", "matcher"])
def test_keyphrases_are_present_or_absent(matcher, tiny_encoder, name, cli, tmp_path):
    row = {
        "id": 1,
        "title": "Shallow lagoons",
        "text": "Underwater gliders track the coral bleaching.",
        "keyphrases": ["coral bleaching"],
    }
    arguments = [
        samples.write_jsonl(tmp_path / "a.jsonl", [row]),
        "--out",
        tmp_path / "b.jsonl",
        "--judge",
        tiny_encoder,
    ]
    shown = cli("retrieval", "keyphrases", *arguments, "--model", name, "--evaluate", "--json")
    assert f"Extracted by {name} version " in shown.err
    measured = json.loads(shown.out)
    (found,) = samples.read_jsonl(tmp_path / "b.jsonl")
    assert {phrase["text"]: phrase["spans"] for phrase in found["keyphrases"]} == {
        "Shallow lagoons": [],
        "Underwater gliders": [[0, 18]],
        "coral bleaching": [[29, 44]],
    }
    assert found["absent"] or name == "retrieval"
    assert not any(phrase["text"] in row["text"].lower() for phrase in found["absent"])
    assert measured["present"]["semantic_recall"] == pytest.approx(1)


def test_a_keyphrase_gains_by_being_a_concept(retrieval, monkeypatch):
    encoder, scores = silversmith.load("retrieval"), []
    for concepts in ({}, {"mers outbreak": 0.5, "camels": 0.1}):
        monkeypatch.setattr(encoder, "encode", lambda text, own=concepts: Weights({"outbreak": 1.0}, own))
        found = encoder.keyphrases("We model the MERS outbreak.")
        scores.append(found.keyphrases[0].score)
    assert scores[1] == pytest.approx(1.25 * scores[0])
    assert [phrase.text for phrase in found.absent] == ["camels"]


@pytest.fixture(scope="module")
def paper(client, papers, tiny_encoder, tmp_path_factory):
    """The paper's method, from the folders of `vocab` and `mine`."""
    out = tmp_path_factory.mktemp("handed-over")
    vocab(VocabConfig(papers=[str(papers)], out=str(out / "vocab"), encoder=tiny_encoder, vocabulary_size=20))
    mine(MineConfig(papers=[str(papers)], out=str(out / "mine")))
    small = {"pretraining_steps": 3, "pretraining_batch_size": 4, "max_steps": 3, "validation_triplets": 8}
    inputs = [str(papers), str(out / "vocab"), str(out / "mine")]
    outcome = train(TrainConfig(papers=inputs, profile="paper", encoder=tiny_encoder, name="casper", **small))
    assert {"pretrain", "name-triplets"} <= {stage["stage"] for stage in outcome.stages}
    assert silversmith.load("casper").concepts == list(pd.read_parquet(out / "vocab")["phrase"])
    return outcome


def test_pretraining_leaves_out_the_papers_that_it_validates_on(paper):
    dropped = {stage["stage"]: stage["dropped"] for stage in paper.stages}
    assert dropped["tokenise-papers"]["held out"] > 0
    assert dropped["tokenise-triplets"]["held out"] >= dropped["tokenise-papers"]["held out"]


@pytest.mark.parametrize("name", ["matcher", "casper"])
def test_a_model_batches_as_it_encodes_singly_and_overfits(matcher, paper, name):
    encoder, texts = silversmith.load(name), [samples.article(1), "coral bleaching", ""]
    for text, batched in zip(texts, encoder.encode_many(texts), strict=True):
        assert batched.tokens == pytest.approx(encoder.encode(text).tokens, abs=1e-4)
    words = samples.THINGS[:4]
    rows = [
        dict(
            zip(
                ("query", "positive", "negative"),
                map(encoder.tokenizer.ids, (word, other, "council")),
                strict=True,
            )
        )
        for word, other in zip(words, samples.CITIES, strict=False)
    ]
    if name == "matcher":
        # A dimension that is never active has no gradient, and a random encoder knows no related words.
        encoder.network.head["bias"].data.zero_()
    loss = ContrastiveLoss(encoder.network, LossWeights(1, 0, 0, 0))
    optimizer = torch.optim.Adam(loss.parameters(), 3e-3)
    batch = loss.collate(rows)
    for _ in range(60):
        optimizer.zero_grad()
        loss.loss(loss(batch), 1).backward()
        optimizer.step()
    assert encoder.scores(words, samples.CITIES[:4], 0).argmax(1).tolist() == [0, 1, 2, 3]


def test_phrases_are_masked_far_more_often_than_tokens(paper):
    encoder = silversmith.load("casper")
    torch.manual_seed(0)
    ids = [2, *[20, encoder.tokens] * 100, 3]
    chosen = (
        MaskedLanguageLoss(encoder.network, encoder.tokenizer.base)
        .collate([{"ids": ids}] * 50)["chosen"]
        .float()
    )
    assert [chosen[:, part].mean().item() for part in (0, slice(1, -1, 2), slice(2, -1, 2))] == pytest.approx(
        [0, 0.15, 0.85], abs=0.02
    )


def test_the_masked_loss_of_a_batch_is_the_mean_of_its_parts(paper):
    encoder = silversmith.load("casper")
    loss = MaskedLanguageLoss(encoder.network, encoder.tokenizer.base)
    batch = loss.collate([{"ids": [2, *[20, encoder.tokens] * count, 3]} for count in (1, 30, 8)])
    parts = [loss({name: batch[name][at : at + 1] for name in batch}) for at in range(3)]
    torch.testing.assert_close(torch.stack(parts).mean(), loss(batch))


def test_another_encoder_than_the_default_gets_less_of_the_blend(retrieval):
    encoder = silversmith.load(retrieval.outcome.model.reference)
    default_share, _ = blend_weights(Pretrained(GRANITE))
    assert default_share < encoder.blend.table_share < 1


def test_tuning_leaves_the_concepts_enough_weight_to_be_listed(retrieval):
    assert silversmith.load(retrieval.outcome.model.reference).scoring.beta > 0


def test_one_querys_hits_go_to_a_table_or_a_run(folder, cli, tmp_path):
    hits = silversmith.open_index(folder).search("coral reefs", 3)
    for name in ("hits.csv", "hits.trec"):
        told = cli("retrieval", "search", folder, "coral reefs", "--top-k", 3, "--out", tmp_path / name).out
        assert f"3 hits: {tmp_path / name}" in told
    table = pd.read_csv(tmp_path / "hits.csv")[["rank", "id", "text"]].values.tolist()
    assert table == [[rank, hit.id, hit.text] for rank, hit in enumerate(hits, 1)]
    assert pd.read_csv(tmp_path / "hits.csv").columns[9:].tolist() == list(hits[0].fields)
    run = [line.split()[:3] for line in (tmp_path / "hits.trec").read_text().splitlines()]
    assert run == [["1", "Q0", hit.id] for hit in hits]
    cli("retrieval", "search", folder, '"zzz"', "--out", tmp_path / "none.parquet")
    assert pd.read_parquet(tmp_path / "none.parquet").empty


@pytest.mark.parametrize("setting", ["exclude", "queries"])
def test_what_acts_only_in_mining_is_refused_beside_mined_triplets(setting, papers, beir, tmp_path):
    triplets = samples.write_jsonl(tmp_path / "a.jsonl", [{"query": "a", "positive": "b", "negative": "c"}])
    with pytest.raises(silversmith.SilversmithError, match=f"--{setting} cannot act on triplets"):
        train(TrainConfig(papers=[str(papers)], triplets=triplets, **{setting: [str(beir)]}))
