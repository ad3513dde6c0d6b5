"""The citations of an index: the sentences that cite each document, and the documents cited together.

A citing sentence describes the cited paper in other people's words, as anchor text describes a web page. So a
cited document is scored a second time: by BM25 over its text extended with those sentences, and by their mean
vector.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from silversmith.errors import SilversmithError
from silversmith.models.retrieval.index.embeddings import Embeddings
from silversmith.models.retrieval.index.postings import Postings, memory_mapped, top_k_indices
from silversmith.models.retrieval.index.segment import open_table
from silversmith.models.retrieval.index.term_keys import positions_in, term_keys

TABLE_FILE, _WEIGHTS_FILE = "citations.arrow", "weights.json"

# How many of a paper's citing sentences, the nearest to the query, are compared with it word by word.
_NEAREST_SENTENCES = 8


@dataclass(frozen=True)
class CitationWeights:
    """The weights of a hybrid search in an index with citations.

    Attributes:
        mix: The model's share of a document's own score. BM25 has the rest.
        words: The weight of what the citing sentences add to BM25's score.
        meaning: The weight of what their mean vector adds to the model's score.
        queries: How many held-out citing sentences the weights were learned from, or 0 for the defaults.
        sentences: How many citing sentences the index had at that time.
    """

    mix: float
    words: float
    meaning: float
    queries: int = 0
    sentences: int = 0

    @classmethod
    def read(cls, folder: Path) -> "CitationWeights":
        return cls(**json.loads((folder / _WEIGHTS_FILE).read_bytes()))

    def write(self, folder: Path) -> None:
        (folder / _WEIGHTS_FILE).write_text(json.dumps(asdict(self)))


class Citations:
    """An index's citations, opened for searching.

    A row of `table` is a citing sentence or a paper's reference list. The other attributes refer to documents
    by their numbers in the `Collection`, so an update of the index writes them again.

    Attributes:
        table: The rows, including those whose cited papers the index lacks.
        citing: The document that each row comes from, or -1 if the index lacks it.
        rows_of: The rows that cite each document, as postings whose terms are documents. Only one row of
            each citing paper has a weight, which is 1.
        documents_of: The documents that each row cites, as postings whose terms are rows.
        described: The documents that at least one sentence cites.
        confidence: For each of those, sqrt(ln(1 + n)), where n papers have a sentence that cites it.
        postings: The BM25 score of each stem in the extended text of each described document.
        vectors: The mean vector of each described document's sentences, if the model is dense.
    """

    def __init__(self, folder: Path) -> None:
        try:
            self.table, self.weights = open_table(folder / TABLE_FILE), CitationWeights.read(folder)
            self.citing, self.described, self.confidence, self.term_keys = (
                memory_mapped(folder / f"{name}.npy")
                for name in ("citing", "described", "confidence", "terms")
            )
            self.rows_of, self.documents_of, self.postings = (
                Postings.open(folder, name) for name in ("rows", "documents", "words")
            )
            self.vectors = Embeddings.open(folder) if (folder / "vectors-values.npy").exists() else None
        except (OSError, ValueError, EOFError, TypeError) as error:
            raise SilversmithError(
                f"The index in {folder.parent} is damaged. Make it again in a new folder."
            ) from error

    def bm25_scores(self, stem_weights: Mapping[str, float]) -> np.ndarray:
        """Return the BM25 score of each described document's extended text."""
        scores = np.zeros(len(self.described), np.float32)
        terms = positions_in(self.term_keys, term_keys(stem_weights))
        weights = np.fromiter(stem_weights.values(), np.float32)
        self.postings.add(scores, terms[terms >= 0], weights[terms >= 0])
        return scores

    def similarities(self, embedding: np.ndarray | None) -> np.ndarray:
        """Return the dot product of a query's embedding with each described document's mean vector."""
        if self.vectors is None or embedding is None:
            return np.zeros(len(self.described), np.float32)
        return self.vectors.products(embedding)

    def co_citations(self, documents: Sequence[int]) -> np.ndarray:
        """Return how strongly each document of the index is cited together with the given ones.

        Each sentence or reference list has one vote, which is shared among the other papers that it cites. So
        a sentence that cites two papers counts for much more than a long reference list.
        """
        votes = np.zeros(len(self.rows_of.starts) - 1, np.float32)
        rows = np.concatenate([self.rows_of.documents_with(document) for document in documents]).astype(int)
        shares = 1 / (self.documents_of.sizes(rows) - 1).clip(min=1)
        self.documents_of.add(votes, rows, shares.astype(np.float32))
        votes[list(documents)] = 0
        return votes

    def citing_count(self, document: int) -> int:
        """Count the papers that cite a document."""
        return int(self.rows_of.weights[slice(*self.rows_of.starts[document : document + 2])].sum())

    def best_sentence(
        self, document: int, stem_weights: Mapping[str, float], embedding: np.ndarray | None
    ) -> int | None:
        """Return the row of the sentence that cites a document and best matches a query, if there is any."""
        rows = self.rows_of.documents_with(document)
        rows = rows[rows < len(self.table) - self.table["text"].null_count]
        if not len(rows):
            return None
        scores = np.zeros(len(rows))
        if self.vectors is not None and embedding is not None:
            vectors = self.table["vector"]
            cosines = Embeddings.unpacked([vectors[row].as_py() for row in rows.tolist()]).rows() @ embedding
            nearest = top_k_indices(cosines + 2, _NEAREST_SENTENCES)
            rows, scores = rows[nearest], cosines[nearest]
        stems, total = self.table["stems"], sum(stem_weights.values()) or 1
        shared = (stem_weights.keys() & stems[row].as_py().split() for row in rows.tolist())
        coverage = [sum(stem_weights[stem] for stem in sorted(found)) / total for found in shared]
        return int(rows[np.argmax(scores + coverage)])
