"""Build a retrieval model's vocabulary of keyphrases, which the code calls concepts.

Keyphrases are extracted from each paper, and the k that together cover the most papers are chosen.
"""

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
from silversmith.infra.engine.hashing import int_hash
from silversmith.infra.english import english
from silversmith.models.nn.pretrained import Pretrained
from silversmith.models.retrieval.text.passages import with_title
from silversmith.models.text.idf import Idf
from silversmith.models.text.noun_phrases import NOT_FOR_TAGGING, WORD, word_keys
from silversmith.tasks.common.dataset.holdout import sample
from silversmith.tasks.common.dataset.scan import thin
from silversmith.tasks.common.registry.shared_model import SharedModel
from silversmith.tasks.retrieval.config import ConceptChoice
from silversmith.tasks.retrieval.vocabulary.noun_phrases import WordRoles

_CURVE_POINTS = 100
_MAX_WORDS = 6
_POSTING = pa.schema({"phrase": pa.string(), "count": pa.int64(), "documents": pa.large_list(pa.int64())})


@dataclass(frozen=True)
class Concepts:
    """The keyphrases ("concepts") that were chosen as a retrieval model's vocabulary.

    Attributes:
        phrases: The phrases, in the order in which they were chosen.
        documents: The number of documents that had a keyphrase.
        curves: For "coverage" and for "frequency", the two ways of choosing phrases: pairs of k and the
            number of documents that contain any of the first k phrases.
    """

    phrases: Shards
    documents: int
    curves: dict[str, list[tuple[int, int]]]


def _text(paper: Row) -> str:
    return with_title(paper["title"], paper["abstract"])


def _is_sampled_text(paper: Row) -> bool:
    return paper["sampled"] and bool(_text(paper))


@step("lexicon")
def tag_sample(papers: Shards, most: int) -> Folder:
    """POS-tag a sample of papers with spaCy, and record whether each word is usually a noun or a modifier.

    The argument `most` limits the size of the sample. Return the folder in which this lexicon is saved.
    """
    texts = list(map(_text, sample(filter(_is_sampled_text, papers.rows()), most, "id")))
    roles, folder = WordRoles.learn(english(*NOT_FOR_TAGGING), texts), new_folder()
    (folder / "roles.json").write_text(json.dumps(asdict(roles)))
    return keep_folder(folder)


def learn_word_roles(papers: Shards, most: int) -> Folder:
    """Learn from a sample of papers which words are nouns or modifiers, for the fast keyphrase extractor.

    The argument `most` limits the size of the sample. Return the folder in which this lexicon is saved.
    """
    return tag_sample(thin(papers, most, "id", _is_sampled_text), most)


@lru_cache(maxsize=1)
def _load_roles(folder: Folder) -> WordRoles:
    stored = json.loads((folder.local() / "roles.json").read_bytes())
    return WordRoles(stored["roles"], Idf(**stored["idf"]))


@step.per_shard(
    pa.schema({"document": pa.int64(), "phrases": pa.list_(pa.string())}), "phrases", may_be_empty=True
)
def top_phrases(
    papers: list[Row], extractor: SharedModel | Folder | None, count: int, device: Device
) -> Iterator[Row]:
    """Yield the top `count` keyphrases of each paper in the training sample.

    `extractor` is one of:
    - a trained keyphrase model;
    - a folder with a lexicon of nouns and modifiers, for the fast noun-phrase extractor;
    - None, to use the authors' own keyphrases.
    """
    papers = [paper for paper in papers if paper["sampled"]]
    if isinstance(extractor, SharedModel):
        found = extractor.load(device).extract_many(map(_text, papers), count)
        phrases = [[phrase.text for phrase in keyphrases] for keyphrases in found]
    elif extractor:
        phrases = [_load_roles(extractor).keyphrases(_text(paper), count) for paper in papers]
    else:
        phrases = [paper["keyphrases"][:count] for paper in papers]
    for paper, keyphrases in zip(papers, phrases, strict=True):
        if keyphrases:
            yield {"document": int_hash(paper["id"]), "phrases": keyphrases}
        else:
            drop("no keyphrase")


def _mentions_by_phrase(papers: pa.Table) -> pa.Table:
    """Return a row for each keyphrase of each paper, so that the rows can be grouped by phrase.

    The column `key` has the phrase in a form that ignores case, hyphens and plurals.
    """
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
    """Return whether a phrase is one token of `encoder`. Without an encoder, a token is a whole word."""
    return len(encoder.tokenizer().tokenize(f" {phrase}") if encoder else WORD.findall(phrase)) == 1


@step.map_reduce(_POSTING, _mentions_by_phrase, name="postings", may_be_empty=True)
def find_postings(
    key: str, mentions: list[Row], min_documents: int, encoder: Pretrained | None
) -> Iterator[Row]:
    """Yield one phrase's postings list (the ids of the documents that contain it) and commonest spelling.

    This reducer is called once per phrase, with all the phrase's occurrences in `mentions`. A later step uses
    the postings lists to choose the retrieval model's keyphrase vocabulary.

    A phrase is skipped if any of these is true:
    - It occurs in fewer than `min_documents` documents.
    - It has no words, or more than six words.
    - It is already a single token in the vocabulary of `encoder`.
    """
    spellings = Counter(mention["spelling"] for mention in mentions)
    documents = sorted({mention["document"] for mention in mentions})
    phrase = min(spellings, key=lambda spelling: (-spellings[spelling], spelling))
    if len(documents) < min_documents:
        drop("in fewer than --min-documents")
    elif not 0 < len(WORD.findall(phrase)) <= _MAX_WORDS:
        drop(f"no words, or over {_MAX_WORDS}")
    elif any(_is_one_token(form, encoder) for form in (phrase, key)):
        drop("already a token")
    else:
        yield {"phrase": phrase, "count": len(documents), "documents": documents}


def postings(phrases: Shards, min_documents: int, encoder: Pretrained | None) -> Shards:
    """Return the candidates for the model's keyphrase vocabulary, each with the documents that have it.

    Raise an error if there are no candidates.
    """
    if not (found := find_postings(phrases, min_documents, encoder)).count:
        raise SilversmithError(
            f"No phrase is a keyphrase of {min_documents} of the {phrases.count:,} documents. "
            "Give more papers, or lower --min-documents."
        )
    return found


@step("vocabulary")
def choose_concepts(postings: Shards, documents: int, choice: ConceptChoice) -> Concepts:
    """Choose the model's keyphrase vocabulary, by greedy maximum coverage of the documents or by frequency.

    `postings` has the candidate phrases, each with the documents that have it. Ties go to the phrase that is
    in more documents, and then to the first in the alphabet.
    """
    # numba is slow to import, and only this step needs it.
    from silversmith.tasks.retrieval.vocabulary.max_coverage import coverage, greedy_max_coverage

    table = postings.table().sort_by([("count", "descending"), ("phrase", "ascending")])
    numbered = pc.list_flatten(table["documents"]).combine_chunks().dictionary_encode()
    starts = np.append(0, np.cumsum(table["count"].to_numpy()))
    count = min(choice.vocabulary_size, len(table))
    arrays = (starts, numbered.indices.to_numpy(), len(numbered.dictionary))
    picks = {"coverage": greedy_max_coverage(*arrays, count), "frequency": np.arange(count)}
    covered = {name: coverage(*arrays, chosen) for name, chosen in picks.items()}
    chosen = table.take(picks[choice.selection])
    columns = {"phrase": chosen["phrase"], "documents": chosen["count"], "covered": covered[choice.selection]}
    phrases = write_shards(pa.table({"rank": np.arange(1, count + 1), **columns}))
    sizes = sorted({*np.linspace(1, count, _CURVE_POINTS).astype(int).tolist(), *range(1000, count, 1000)})
    curves = {name: [(k, int(counts[k - 1])) for k in sizes] for name, counts in covered.items()}
    return Concepts(phrases, documents, curves)
