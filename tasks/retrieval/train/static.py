"""Train a word table, and make a dense encoder of it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import islice

import numpy as np

from silversmith.errors import SilversmithError
from silversmith.infra import storage
from silversmith.infra.engine import Device, Folder, Shards, keep_folder, new_folder, step
from silversmith.infra.engine.hashing import fingerprint
from silversmith.infra.english import english
from silversmith.models.bundle import read_card, write_card
from silversmith.models.nn.pretrained import Pretrained
from silversmith.models.retrieval.encoders.base import FORMAT_VERSION
from silversmith.models.retrieval.encoders.dense import CONCEPT_VECTORS, TRANSFORMER, Blend, DenseEncoder
from silversmith.models.retrieval.encoders.static import WordTable
from silversmith.models.retrieval.encoders.vectors import Scoring
from silversmith.models.retrieval.search import bm25
from silversmith.models.retrieval.text.analysers import SCIENTIFIC
from silversmith.models.text.noun_phrases import BEYOND_TAGS
from silversmith.models.training.objective import Objective
from silversmith.tasks.common.config import Training
from silversmith.tasks.common.dataset.holdout import Split, sample
from silversmith.tasks.common.registry.shared_model import SharedModel
from silversmith.tasks.common.training.trainer import Trained, all_cores, train_network
from silversmith.tasks.retrieval.config import CONCEPT_GAIN, DENSE_BETA
from silversmith.tasks.retrieval.train.static_examples import stems_of
from silversmith.tasks.retrieval.train.validation import held_back_triplets, reciprocal_rank

# `benchmarks/retrieval/constants.py` refits these. A model stores them.
BLEND = Blend(SCIENTIFIC, table_share=0.4, max_length=256, query_concepts=5)
TABLE_MIX, BLEND_MIX = 0.4, 0.65

_COUNTED_EXAMPLES = 1_000_000
# Past the first number of stems, those of a single document get no row.
_FEW_STEMS, _MOST_STEMS = 10_000, 100_000
# The floor is set so that a usual document has this many concepts, and at most this share of them.
_DOCUMENT_CONCEPTS, _CONCEPT_SHARE, _FLOOR_DOCUMENTS = 10, 0.05, 100


@dataclass(frozen=True)
class TableStart:
    """A new table of this `width`, or else the table of the model that is `grown`."""

    width: int
    grown: SharedModel | None = None


@dataclass(frozen=True)
class Validation:
    triplets: Shards
    split: Split
    most: int


@dataclass(frozen=True)
class DenseParts:
    table: Folder
    concepts: tuple[str, ...]
    transformer: Pretrained | None
    max_length: int = BLEND.max_length


def grown_concepts(model: SharedModel) -> tuple[str, ...]:
    card = read_card(model.folder.local(), "retrieval", FORMAT_VERSION)
    if "dense" not in card:
        raise SilversmithError("--grow needs a model whose head is blend or table. Train one first.")
    return tuple(card["concepts"])


def _first_table(examples: Shards, start: TableStart, seed: int) -> tuple[WordTable, int]:
    """The table to train, and how many of its rows are the grown model's."""
    from silversmith.models.retrieval.encoders.static_loss import random_rows

    # Of a paper's examples, the longest stands for it.
    texts = dict[int, str]()
    for row in islice(examples.rows(["distinct", "positive"]), _COUNTED_EXAMPLES):
        texts[row["distinct"]] = max(texts.get(row["distinct"], ""), row["positive"], key=len)
    counts = Counter(stem for text in texts.values() for stem in set(text.split()))
    old = WordTable([], np.ones(0), np.ones((0, start.width)))
    if start.grown:
        old = WordTable.open(start.grown.folder.local())
    common = sorted(counts.keys() - old.numbers.keys(), key=lambda stem: (-counts[stem], stem))
    fewest = 2 if len(counts) > _FEW_STEMS else 1
    stems = [stem for stem in common[:_MOST_STEMS] if counts[stem] >= fewest]
    idf = np.append(old.idf, bm25.idf(np.array([counts[stem] for stem in stems]), len(texts)))
    rows = np.vstack([old.rows, random_rows(len(stems), old.rows.shape[1], seed)])
    return WordTable([*old.numbers, *stems], idf.astype(np.float32), rows.astype(np.float32)), len(old.rows)


@step("train")
def train_table(
    examples: Shards, start: TableStart, validation: Validation | None, settings: Training, device: Device
) -> Trained:
    """Train the table to rank. With no validation, the last step's is kept."""
    from silversmith.models.retrieval.encoders.static_loss import TableRanking

    if not examples.count:
        raise SilversmithError(
            "The papers have no words to learn from. Check that the input is the text you meant."
        )
    table, fixed = _first_table(examples, start, settings.seed)
    loss = TableRanking(table, fixed)
    unseen = held_back_triplets(validation.triplets, validation.split, validation.most) if validation else []

    def cosines(queries: Sequence[str], documents: Sequence[str]) -> np.ndarray:
        return loss.vectors(list(map(stems_of, queries))) @ loss.vectors(list(map(stems_of, documents))).T

    def validate() -> float:
        return reciprocal_rank(cosines, unseen) if unseen else 0

    objective = Objective(loss, loss.collate, validate, [loss], is_divisible=False)
    # One thread trains, while the other workers choose the concepts.
    history = train_network(objective, examples, settings, device)
    table.rows = loss.rows().detach().cpu().numpy()
    table.save(folder := new_folder())
    return Trained(keep_folder(folder), history)


def _concept_floor(encoder: DenseEncoder, examples: Shards, column: str) -> float:
    texts = [
        row[column]
        for row in sample((row for row in examples.rows([column]) if row[column]), _FLOOR_DOCUMENTS, column)
    ]
    if not (texts and encoder.concepts):
        return encoder.blend.concept_floor
    cosines = encoder.vectors(texts) @ encoder.concept_vectors.T
    share = min(_DOCUMENT_CONCEPTS / len(encoder.concepts), _CONCEPT_SHARE)
    return max(float(np.quantile(cosines, 1 - share)), 0)


@step("concept-vectors")
def make_encoder(texts: Shards, column: str, parts: DenseParts, with_tagger: bool, device: Device) -> Folder:
    """Put the table with its transformer, and give each concept a vector. `texts` stand for the corpus."""
    table, concepts, transformer = parts.table, parts.concepts, parts.transformer
    folder = storage.copy_folder(table.url, new_folder())
    blend = replace(BLEND, max_length=parts.max_length, table_share=BLEND.table_share if transformer else 1)
    scoring = Scoring(DENSE_BETA, "normalised", BLEND_MIX if transformer else TABLE_MIX, CONCEPT_GAIN)
    weights = fingerprint(table, transformer, blend)
    if transformer:
        from silversmith.models.retrieval.encoders.sentence_encoder import has_modules, save_frozen

        save_frozen(transformer, folder / TRANSFORMER)
        # An index may hold vectors of the same transformer's plain mean, and those must not be reused.
        if has_modules(folder / TRANSFORMER):
            weights = fingerprint(weights, "sentence-transformers")
    encoder = DenseEncoder(folder, blend, list(concepts), scoring, device.type)
    with all_cores():
        # The empty text gives the array its width where there is no concept.
        np.save(folder / CONCEPT_VECTORS, encoder.vectors([*concepts, ""], task="query")[:-1])
        blend = replace(blend, concept_floor=_concept_floor(encoder, texts, column))
    fields = {"dense": asdict(blend), "scoring": asdict(scoring), "concepts": concepts}
    write_card(folder, "retrieval", FORMAT_VERSION, weights=weights, **fields)
    if with_tagger:
        english(*BEYOND_TAGS).to_disk(folder / "spacy")
    return keep_folder(folder)
