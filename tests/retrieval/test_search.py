"""The commands, through real Prefect, Dask and MLflow."""

import json
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest
import pytrec_eval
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
from silversmith.infra.engine.shards import write_shard
from silversmith.models.retrieval.losses import Contrastive, LossWeights, MaskedLanguage

pytestmark = pytest.mark.usefixtures("client")


@pytest.fixture(scope="module")
def folder(retrieval, beir, tmp_path_factory):
    index(IndexConfig(corpus=[str(beir)], out=str(out := tmp_path_factory.mktemp("index"))))
    return out


def test_training_measures_three_methods_and_plots_the_sweeps(retrieval, page):
    bm25, alone, both = (
        retrieval.outcome.metrics[f"eval_{name}_ndcg_at_10"] for name in ("bm25", "casper", "casper_plus")
    )
    assert 0.6 < bm25 < 0.7
    assert both >= alone > 0.85
    page.goto(Path(retrieval.outcome.report).as_uri())
    assert all(
        words in page.inner_text("body") for words in ("against latency", "against index size", "by coverage")
    )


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
    assert stages["tokenise-triplets"]["rows_out"] > 10


def test_a_run_scores_as_evaluate_says(retrieval, folder, beir, cli, tmp_path):
    cli("retrieval", "search", folder, "--queries", beir / "queries.jsonl", "--out", tmp_path / "run.trec")
    run = pytrec_eval.parse_run((tmp_path / "run.trec").read_text().splitlines())
    qrels = {str(q): {d: 1} for q, d, _ in pd.read_csv(beir / "qrels" / "test.tsv", sep="\t").values}
    scores = pd.DataFrame(pytrec_eval.RelevanceEvaluator(qrels, {"ndcg_cut.10"}).evaluate(run))
    outcome = json.loads(cli("retrieval", "evaluate", beir, "--json").out)
    assert outcome["metrics"]["casper_plus_ndcg_at_10"] == pytest.approx(scores.values.mean())
    assert not any(stage["computed"] for stage in outcome["stages"])


def test_a_hits_parts_add_up_and_the_page_shows_text_as_text(folder, cli, page, tmp_path):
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


def test_exported_vectors_give_caspers_scores(folder, beir, cli, tmp_path):
    cli("retrieval", "export", folder, "--out", tmp_path / "d.jsonl")
    cli("retrieval", "export", folder, "--out", tmp_path / "q.jsonl", "--queries", beir / "queries.jsonl")
    query, documents = samples.read_jsonl(tmp_path / "q.jsonl")[0], samples.read_jsonl(tmp_path / "d.jsonl")
    (hit,) = silversmith.open_index(folder).search(query["contents"], 1, method="casper")
    vector = next(document["vector"] for document in documents if document["id"] == hit.id)
    assert sum(n * vector.get(term, 0) for term, n in query["vector"].items()) / 1e4 == pytest.approx(
        hit.score, rel=0.03
    )


def test_documents_are_added_and_removed_without_encoding_the_rest(retrieval, cli, tmp_path):
    rows = [{"id": n, "title": f"Paper {n}", "text": samples.article(n)} for n in range(6)]
    first, more = (
        samples.write_jsonl(tmp_path / f"{at}.jsonl", part) for at, part in enumerate((rows[:5], rows[5:]))
    )
    out = tmp_path / "index"
    cli("retrieval", "index", first, "--out", out)
    # A vector that no model would give shows whether its document is encoded again.
    card = json.loads((out / "index.json").read_text())
    table = pq.read_table(part := out / card["data"] / card["parts"][0][0])
    marked = [row | {"weights": [7.0] * len(row["weights"])} for row in table.to_pylist()]
    card["parts"][0][1] = write_shard(str(part), table.from_pylist(marked, table.schema)).digest
    (out / "index.json").write_text(json.dumps(card))
    cli("retrieval", "index", more, "--add", "--remove", 0, "--out", out)
    (data,) = out.glob("data-*")
    kept = {
        row["id"]: set(row["weights"]) == {7}
        for row in pq.read_table(data / "part-00000.parquet").to_pylist()
    }
    assert kept == {"1": True, "2": True, "3": True, "4": True, "5": False}
    assert json.loads((out / "index.json").read_text())["model"] == "models:/retrieval/1"
    assert "no document '9'" in cli("retrieval", "index", "--remove", 9, "--out", out, status=2).err


def test_bm25_needs_no_model_and_works_on_s3(beir, cli, s3):
    cli("retrieval", "index", beir, "--model", "bm25", "--out", f"{s3}/index")
    assert "coral" in cli("retrieval", "search", f"{s3}/index", "corals").out
    assert "No document matches" in cli("retrieval", "search", f"{s3}/index", "zzz").out
    assert (
        "no method" in cli("retrieval", "search", f"{s3}/index", "coral", "--method", "casper", status=2).err
    )


def test_keyphrases_are_present_or_absent(retrieval, tiny_encoder, cli, tmp_path):
    row = {
        "id": 1,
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
    measured = json.loads(cli("retrieval", "keyphrases", *arguments, "--evaluate", "--json").out)
    (found,) = samples.read_jsonl(tmp_path / "b.jsonl")
    assert {phrase["text"] for phrase in found["keyphrases"]} == {"Underwater gliders", "coral bleaching"}
    assert found["absent"]
    assert not any(phrase["text"] in row["text"].lower() for phrase in found["absent"])
    assert measured["present"]["semantic_recall"] == pytest.approx(1)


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
    assert dropped["tokenise-papers"]["held back"] > 0
    assert dropped["tokenise-triplets"]["held back"] >= dropped["tokenise-papers"]["held back"]


@pytest.mark.parametrize("name", ["retrieval", "casper"])
def test_a_model_batches_as_it_encodes_singly_and_overfits(retrieval, paper, name):
    encoder, texts = silversmith.load(name), [samples.article(1), "coral bleaching", ""]
    for text, batched in zip(texts, encoder.encode_many(texts), strict=True):
        assert batched.tokens == pytest.approx(encoder.encode(text).tokens, abs=1e-4)
    words = samples.THINGS[:4]
    rows = [
        dict(
            zip(
                ("query", "positive", "negative"),
                map(encoder.reader.ids, (word, other, "council")),
                strict=True,
            )
        )
        for word, other in zip(words, samples.CITIES, strict=False)
    ]
    if name == "retrieval":
        # A dimension that is never active has no gradient, and a random encoder knows no related words.
        encoder.network.head["bias"].data.zero_()
    loss = Contrastive(encoder.network, LossWeights(1, 0, 0, 0))
    optimizer = torch.optim.Adam(loss.parameters(), 3e-3)
    batch = loss.collate(rows) | {"progress": torch.ones(())}
    for _ in range(60):
        optimizer.zero_grad()
        loss(batch).backward()
        optimizer.step()
    assert encoder.scores(words, samples.CITIES[:4], 0).argmax(1).tolist() == [0, 1, 2, 3]


def test_phrases_are_masked_far_more_often_than_tokens(paper):
    encoder = silversmith.load("casper")
    torch.manual_seed(0)
    ids = [2, *[20, encoder.tokens] * 100, 3]
    chosen = (
        MaskedLanguage(encoder.network, encoder.reader.tokenizer)
        .collate([{"ids": ids}] * 50)["chosen"]
        .float()
    )
    assert [chosen[:, part].mean().item() for part in (0, slice(1, -1, 2), slice(2, -1, 2))] == pytest.approx(
        [0, 0.15, 0.85], abs=0.02
    )
