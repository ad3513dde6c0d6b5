"""A tiny trained model of each pipeline, which the tests of operations share with the pipelines' own."""

from types import SimpleNamespace

import pytest

import samples


@pytest.fixture(scope="session")
def keyphrases(client, tiny_encoder, tmp_path_factory):
    from silversmith.flows.keyphrases import TrainConfig, train

    folder = tmp_path_factory.mktemp("keyphrases")
    for row in map(samples.document, range(80)):
        (folder / "news" / row["topic"]).mkdir(parents=True, exist_ok=True)
        (folder / "news" / row["topic"] / f"{row['id']}.txt").write_text(row["text"])
    config = TrainConfig(
        documents=[str(folder / "news")],
        eval=samples.write_jsonl(folder / "gold.jsonl", map(samples.document, range(100, 110))),
        encoder=tiny_encoder,
        max_length=128,
        epochs=8,
        learning_rate=3e-3,
    )
    return SimpleNamespace(config=config, outcome=train(config))


@pytest.fixture(scope="session")
def papers(tmp_path_factory):
    from silversmith.tasks.retrieval.invented import write_papers

    write_papers(folder := tmp_path_factory.mktemp("papers"))
    return folder


@pytest.fixture(scope="session")
def beir(papers, tmp_path_factory):
    """Each query is the title of its one relevant paper, which has only its abstract."""
    folder, rows = tmp_path_factory.mktemp("beir"), samples.read_jsonl(papers / "metadata.jsonl")[::3]
    samples.write_jsonl(
        folder / "corpus.jsonl", [{"_id": r["paper_id"], "title": "", "text": r["abstract"]} for r in rows]
    )
    samples.write_jsonl(
        folder / "queries.jsonl", [{"_id": n, "text": row["title"]} for n, row in enumerate(rows)]
    )
    (folder / "qrels").mkdir()
    for first, split in enumerate(("train", "test")):
        lines = [f"{n}\t{rows[n]['paper_id']}\t1\n" for n in range(first, len(rows), 2)]
        (folder / "qrels" / f"{split}.tsv").write_text("query-id\tcorpus-id\tscore\n" + "".join(lines))
    return folder


@pytest.fixture(scope="session")
def retrieval(client, tiny_encoder, papers, beir):
    from silversmith.flows.retrieval import TrainConfig, train

    config = TrainConfig(
        papers=[str(papers)], eval=str(beir), encoder=tiny_encoder, max_steps=8, validation_triplets=16
    )
    return SimpleNamespace(config=config, outcome=train(config))
