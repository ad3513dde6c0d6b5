"""The concept vocabulary: each document's keyphrases, their postings, and the k that cover most documents."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from silversmith.errors import SilversmithError
from silversmith.infra.engine import (
    Device,
    Folder,
    Row,
    Shards,
    drop,
    keep_folder,
    new_folder,
    step,
    write_shards,
)
from silversmith.infra.engine.hashing import number_for
from silversmith.infra.english import english
from silversmith.models.nn.pretrained import Pretrained
from silversmith.models.retrieval.text.passages import document
from silversmith.models.text.idf import Idf
from silversmith.models.text.noun_phrases import BEYOND_TAGS, WORD, word_keys
from silversmith.tasks.common.dataset.holdout import sample
from silversmith.tasks.common.dataset.scan import thin
from silversmith.tasks.common.registry.shared_model import SharedModel
from silversmith.tasks.retrieval.config import ConceptChoice
from silversmith.tasks.retrieval.vocabulary.noun_phrases import WordRoles

_CURVE_POINTS = 100
_LONGEST = 6
_POSTING = pa.schema({"phrase": pa.string(), "count": pa.int64(), "documents": pa.large_list(pa.int64())})


@dataclass(frozen=True)
class Concepts:
    """`phrases` has the chosen phrases in order.

    `curves` says how many of the `documents` the first k cover, for each way of choosing them.
    """

    phrases: Shards
    documents: int
    curves: dict[str, list[tuple[int, int]]]


def _text(paper: Row) -> str:
    return document(paper["title"], paper["abstract"])


def _is_sampled_text(paper: Row) -> bool:
    return paper["sampled"] and bool(_text(paper))


@step("lexicon")
def tag_sample(papers: Shards, most: int) -> Folder:
    """Tag a sample of the papers, to learn which words are nouns."""
    texts = list(map(_text, sample(filter(_is_sampled_text, papers.rows()), most, "id")))
    roles, folder = WordRoles.learn(english(*BEYOND_TAGS), texts), new_folder()
    (folder / "roles.json").write_text(json.dumps(asdict(roles)))
    return keep_folder(folder)


def learn_roles(papers: Shards, most: int) -> Folder:
    return tag_sample(thin(papers, most, "id", _is_sampled_text), most)


@lru_cache(maxsize=1)
def _roles(folder: Folder) -> WordRoles:
    stored = json.loads((folder.local() / "roles.json").read_bytes())
    return WordRoles(stored["roles"], Idf(**stored["idf"]))


@step.per_shard(
    pa.schema({"document": pa.int64(), "phrases": pa.list_(pa.string())}), "phrases", may_be_empty=True
)
def top_phrases(
    papers: list[Row], extractor: SharedModel | Folder | None, count: int, device: Device
) -> Iterator[Row]:
    """Each sampled paper's keyphrases: a model's, those of the words' roles, or else the authors' own."""
    papers = [paper for paper in papers if paper["sampled"]]
    if isinstance(extractor, SharedModel):
        found = extractor.load(device).extract_many(map(_text, papers), count)
        phrases = [[phrase.text for phrase in each] for each in found]
    elif extractor:
        phrases = [_roles(extractor).keyphrases(_text(paper), count) for paper in papers]
    else:
        phrases = [paper["keyphrases"][:count] for paper in papers]
    for paper, each in zip(papers, phrases, strict=True):
        if each:
            yield {"document": number_for(paper["id"]), "phrases": each}
        else:
            drop("no keyphrase")


def _by_phrase(papers: pa.Table) -> pa.Table:
    """Plurals, hyphens and capitals make no new phrase."""
    spellings = [
        " ".join(phrase.lower().split()) for phrase in pc.list_flatten(papers["phrases"]).to_pylist()
    ]
    return pa.table(
        {
            "key": [" ".join(word_keys(spelling)) for spelling in spellings],
            "spelling": spellings,
            "document": papers["document"].take(pc.list_parent_indices(papers["phrases"].combine_chunks())),
        }
    )


def _is_one_token(phrase: str, encoder: Pretrained | None) -> bool:
    """A word table, which has no `encoder`, has whole words."""
    return len(encoder.tokenizer().tokenize(f" {phrase}") if encoder else WORD.findall(phrase)) == 1


@step.map_reduce(_POSTING, _by_phrase, name="postings", may_be_empty=True)
def find_postings(key: str, mentions: list[Row], fewest: int, encoder: Pretrained | None) -> Iterator[Row]:
    """The documents of each phrase that could be a concept, under its commonest spelling."""
    spellings = Counter(mention["spelling"] for mention in mentions)
    documents = sorted({mention["document"] for mention in mentions})
    phrase = min(spellings, key=lambda spelling: (-spellings[spelling], spelling))
    if len(documents) < fewest:
        drop("in fewer than --min-documents")
    elif not 0 < len(WORD.findall(phrase)) <= _LONGEST:
        drop(f"no words, or over {_LONGEST}")
    elif any(_is_one_token(one, encoder) for one in (phrase, key)):
        drop("already a token")
    else:
        yield {"phrase": phrase, "count": len(documents), "documents": documents}


def postings(phrases: Shards, min_documents: int, encoder: Pretrained | None) -> Shards:
    if not (found := find_postings(phrases, min_documents, encoder)).count:
        raise SilversmithError(
            f"No phrase is a keyphrase of {min_documents} of the {phrases.count:,} documents. "
            "Give more papers, or lower --min-documents."
        )
    return found


@step("vocabulary")
def choose(postings: Shards, documents: int, choice: ConceptChoice) -> Concepts:
    """Choose the concepts. Ties go to the phrase in more documents, and then to the first in the alphabet."""
    from silversmith.tasks.retrieval.vocabulary.max_coverage import (  # numba is slow to import.
        coverage,
        greedy,
    )

    table = postings.table().sort_by([("count", "descending"), ("phrase", "ascending")])
    numbered = pc.list_flatten(table["documents"]).combine_chunks().dictionary_encode()
    starts = np.append(0, np.cumsum(table["count"].to_numpy()))
    count = min(choice.vocabulary_size, len(table))
    arrays = (starts, numbered.indices.to_numpy(), len(numbered.dictionary))
    picks = {"coverage": greedy(*arrays, count), "frequency": np.arange(count)}
    covered = {name: coverage(*arrays, chosen) for name, chosen in picks.items()}
    chosen = table.take(picks[choice.selection])
    columns = {"phrase": chosen["phrase"], "documents": chosen["count"], "covered": covered[choice.selection]}
    phrases = write_shards(pa.table({"rank": np.arange(1, count + 1), **columns}))
    sizes = sorted({*np.linspace(1, count, _CURVE_POINTS).astype(int).tolist(), *range(1000, count, 1000)})
    curves = {name: [(k, int(counts[k - 1])) for k in sizes] for name, counts in covered.items()}
    return Concepts(phrases, documents, curves)
