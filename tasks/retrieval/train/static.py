"""The steps that train static embeddings, and build a dense encoder from them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from silversmith.errors import SilversmithError
from silversmith.infra import storage
from silversmith.infra.engine import Device, Folder, Shards, keep_folder, new_folder, step
from silversmith.infra.engine.hashing import fingerprint
from silversmith.infra.english import english
from silversmith.infra.storage.digests import folder_digest
from silversmith.models.bundle import read_card, write_card
from silversmith.models.nn.pretrained import Pretrained
from silversmith.models.retrieval.encoders.base import FORMAT_VERSION
from silversmith.models.retrieval.encoders.dense import (
    CENTRE,
    CONCEPT_VECTORS,
    TRANSFORMER,
    Blend,
    DenseEncoder,
)
from silversmith.models.retrieval.encoders.static import StaticEmbeddings
from silversmith.models.retrieval.encoders.vectors import Scoring
from silversmith.models.retrieval.search import bm25
from silversmith.models.retrieval.text import analyser
from silversmith.models.text.noun_phrases import NOT_FOR_TAGGING
from silversmith.models.training.objective import Objective
from silversmith.tasks.common.config import Training
from silversmith.tasks.common.dataset.holdout import sample
from silversmith.tasks.common.registry.shared_model import SharedModel
from silversmith.tasks.common.registry.validation import rows_of
from silversmith.tasks.common.training.trainer import Trained, all_cores, train_network
from silversmith.tasks.retrieval.config import CONCEPT_GAIN, DENSE_BETA, GRANITE
from silversmith.tasks.retrieval.train.validation import mean_reciprocal_rank

# Default settings that are saved with a new dense model. `benchmarks/retrieval/constants.py` refits them.
BLEND = Blend(analyser.NAME, table_share=1, max_length=256, query_concepts=5)

_LONG_PASSAGE = 512
_COUNTED_EXAMPLES = 1_000_000
# Rare stems get no embedding: if the corpus has over 10,000 distinct stems, a stem must occur in at least two
# documents. At most the 100,000 commonest stems are embedded.
_SMALL_VOCABULARY, _MAX_STEMS = 10_000, 100_000
# A concept is a keyphrase in the model's vocabulary. A document is tagged with a concept if the cosine
# similarity of their vectors exceeds a threshold. The threshold is estimated on 200 documents, so that an
# average document gets 10 concepts, or 5% of all concepts if that is fewer.
_DOCUMENT_CONCEPTS, _CONCEPT_SHARE, _SAMPLED_DOCUMENTS = 10, 0.05, 200


@dataclass(frozen=True)
class EmbeddingStart:
    """How to initialise static embeddings: randomly with `width` dimensions, or from the model `grown`."""

    width: int
    grown: SharedModel | None = None


@dataclass(frozen=True)
class DenseParts:
    """A dense encoder's parts: static embeddings, keyphrases (`concepts`) and an optional transformer."""

    embeddings: Folder
    concepts: tuple[str, ...]
    transformer: Pretrained | None
    max_length: int
    grown: SharedModel | None = None


def passage_tokens(transformer: Pretrained | None) -> int:
    """Return how many tokens an index's model reads at once: more, if it is made for long texts."""
    is_long = transformer and transformer.tokenizer().model_max_length > _LONG_PASSAGE
    return _LONG_PASSAGE if is_long else BLEND.max_length


def blend_weights(transformer: Pretrained | None) -> tuple[float, float]:
    """Return the static embeddings' share of a model's score, and the model's share of a hybrid score.

    The default encoder has weights of its own. Any other gets those that were fitted for all-MiniLM-L6-v2,
    which rely less on the encoder.
    """
    if transformer is None:
        return 1, 0.4
    return (0.2, 0.8) if transformer.name == GRANITE else (0.4, 0.65)


def grown_concepts(model: SharedModel) -> tuple[str, ...]:
    """Return the keyphrase vocabulary of the existing model that `--grow` extends.

    Raise an error if the model is sparse, because only a dense model can be extended.
    """
    card = read_card(model.folder.local(), "retrieval", FORMAT_VERSION)
    if "dense" not in card:
        raise SilversmithError("--grow needs a model whose head is blend or table. Train one first.")
    return tuple(card["concepts"])


def _initial_embeddings(examples: Shards, start: EmbeddingStart, seed: int) -> tuple[StaticEmbeddings, int]:
    """Return the initial word-stem embeddings for training, and the number copied from an existing model.

    If `--grow` extends an existing model, that model's embeddings are copied into the first rows. Every new
    stem gets a random embedding.
    """
    from silversmith.models.retrieval.encoders.static_loss import random_rows

    # A paper may occur in several examples. Only its longest text is used, so that it counts once in the
    # document frequencies.
    texts = dict[int, str]()
    for row in islice(examples.rows(["distinct", "positive"]), _COUNTED_EXAMPLES):
        texts[row["distinct"]] = max(texts.get(row["distinct"], ""), row["positive"], key=len)
    counts = Counter(stem for text in texts.values() for stem in set(text.split()))
    old = StaticEmbeddings([], np.ones(0), np.ones((0, start.width)))
    if start.grown:
        old = StaticEmbeddings.open(start.grown.folder.local())
    common = sorted(counts.keys() - old.row_of.keys(), key=lambda stem: (-counts[stem], stem))
    min_count = 2 if len(counts) > _SMALL_VOCABULARY else 1
    stems = [stem for stem in common[:_MAX_STEMS] if counts[stem] >= min_count]
    idf = np.append(old.idf, bm25.idf(np.array([counts[stem] for stem in stems]), len(texts)))
    rows = np.vstack([old.rows, random_rows(len(stems), old.rows.shape[1], seed)])
    return StaticEmbeddings([*old.row_of, *stems], idf.astype(np.float32), rows.astype(np.float32)), len(
        old.rows
    )


@step("train")
def train_static_embeddings(
    examples: Shards, start: EmbeddingStart, validation: Shards | None, settings: Training, device: Device
) -> Trained:
    """Train static embeddings on `examples`, and keep the checkpoint with the best validation MRR.

    Without `validation` triplets, the last checkpoint is kept.
    """
    from silversmith.models.retrieval.encoders.static_loss import StaticRankingLoss

    if not examples.count:
        raise SilversmithError(
            "The papers have no words to learn from. Check that the input is the text you meant."
        )
    embeddings, fixed = _initial_embeddings(examples, start, settings.seed)
    loss = StaticRankingLoss(embeddings, fixed)
    held_out = rows_of(validation) if validation else []

    def cosines(queries: Sequence[str], documents: Sequence[str]) -> np.ndarray:
        query_stems, document_stems = list(map(analyser.stems, queries)), list(map(analyser.stems, documents))
        return loss.vectors(query_stems) @ loss.vectors(document_stems).T

    def validate() -> float:
        return mean_reciprocal_rank(cosines, held_out) if held_out else 0

    objective = Objective(loss, loss.collate, validate, [loss], is_divisible=False)
    # Training uses one thread, because Dask workers choose the concept vocabulary on the other cores
    # meanwhile.
    history = train_network(objective, examples, settings, device)
    embeddings.rows = loss.rows().detach().cpu().numpy()
    embeddings.save(folder := new_folder())
    return Trained(keep_folder(folder), history)


def _centre(encoder: DenseEncoder, vectors: np.ndarray, grown: SharedModel | None) -> np.ndarray:
    """Estimate the mean of the transformer's vectors of documents, from a sample of such `vectors`.

    The mean of very few texts is mostly what is particular to them, so it is shrunk towards zero. A model
    that is `grown` with the same transformer keeps its centre, so that old texts keep their vectors.
    """
    old: Any = grown.load(Device()) if grown else None
    if (
        old
        and old.blend.table_share < 1
        and len({folder_digest(model.folder / TRANSFORMER) for model in (old, encoder)}) == 1
    ):
        return old.centre
    return vectors.sum(0) / (len(vectors) + 2)


def _concept_floor(encoder: DenseEncoder, vectors: np.ndarray) -> float:
    """Return the cosine similarity above which a text is tagged with a keyphrase of the model's vocabulary.

    The threshold is set so that an average one of the documents with these `vectors` gets about 10
    keyphrases, or 5% of the vocabulary if that is fewer.
    """
    if not (len(vectors) and encoder.concepts):
        return encoder.blend.concept_floor
    cosines = vectors @ encoder.concept_vectors.T
    share = min(_DOCUMENT_CONCEPTS / len(encoder.concepts), _CONCEPT_SHARE)
    return max(float(np.quantile(cosines, 1 - share)), 0)


@step("concept-vectors")
def build_dense_encoder(
    texts: Shards, column: str, parts: DenseParts, with_tagger: bool, device: Device
) -> Folder:
    """Assemble a dense retrieval encoder from `parts`, save it, and return the folder.

    The folder has the static embeddings, an optional transformer, and a vector for each keyphrase in the
    vocabulary. If `with_tagger` is true, the spaCy pipeline for the `keyphrases` command is saved too.

    Sample documents, from the given `column` of the table `texts`, give the centre of the transformer's
    vectors, and the similarity above which a document has a keyphrase.
    """
    concepts, transformer = parts.concepts, parts.transformer
    folder = storage.copy_folder(parts.embeddings.url, new_folder())
    table_share, mix = blend_weights(transformer)
    blend = replace(BLEND, max_length=parts.max_length, table_share=table_share)
    scoring = Scoring(DENSE_BETA, "normalised", mix, CONCEPT_GAIN)
    rows = sample((row for row in texts.rows([column]) if row[column]), _SAMPLED_DOCUMENTS, column)
    documents = [row[column] for row in rows]
    weights = fingerprint(parts.embeddings, transformer, blend, documents if transformer else (), parts.grown)
    encoder = DenseEncoder(folder, blend, list(concepts), scoring, device.type)
    with all_cores():
        if transformer:
            from silversmith.models.retrieval.encoders.frozen_encoder import save_frozen

            save_frozen(transformer, folder / TRANSFORMER)
        # An empty text is added to each list and then sliced off, so that an array has the right width even
        # if there are no documents, or no keyphrases.
        by_transformer = encoder.transformer_vectors([*documents, ""], "int8", "document")
        if by_transformer is not None:
            encoder.centre = _centre(encoder, by_transformer[:-1], parts.grown)
            np.save(folder / CENTRE, encoder.centre)
        np.save(folder / CONCEPT_VECTORS, encoder.vectors([*concepts, ""], task="query")[:-1])
        vectors = encoder.blended([*documents, ""], by_transformer)[:-1]
        blend = replace(blend, concept_floor=_concept_floor(encoder, vectors))
    fields = {"dense": asdict(blend), "scoring": asdict(scoring), "concepts": concepts}
    write_card(folder, "retrieval", FORMAT_VERSION, weights=weights, **fields)
    if with_tagger:
        english(*NOT_FOR_TAGGING).to_disk(folder / "spacy")
    return keep_folder(folder)
