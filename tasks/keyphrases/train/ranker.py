"""Learn the ranker: from the corpus's silver labels, and from gold phrases if the user gives any."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from silversmith.errors import SilversmithError
from silversmith.infra.engine import (
    Device,
    Folder,
    Row,
    Shards,
    count_input,
    keep_folder,
    new_folder,
    report_progress,
    step,
)
from silversmith.infra.urls import redact
from silversmith.models.input_checks import in_chunks
from silversmith.models.keyphrases.candidates.finder import TermCandidates
from silversmith.models.keyphrases.extractor import Extractor, load_extractor, save_extractor
from silversmith.models.keyphrases.ranking.features import Description
from silversmith.models.keyphrases.ranking.ranker import Ranker
from silversmith.models.keyphrases.ranking.scorer import Scorer
from silversmith.models.keyphrases.ranking.silver_labels import (
    LABELS,
    Expectations,
    fit_expectations,
    silver_labels,
)
from silversmith.models.keyphrases.ranking.supervised import Runs, fit_marker
from silversmith.models.keyphrases.ranking.weights import ALWAYS_SELECTED
from silversmith.models.nn.sentence_encoder import SentenceEncoder
from silversmith.models.text.noun_phrases import phrase_key
from silversmith.tasks.common.dataset.holdout import on_side, sample, text_key
from silversmith.tasks.common.readers.records import Request, allowing_blank_texts
from silversmith.tasks.common.training.trainer import all_cores
from silversmith.tasks.keyphrases.config import RankerLearning
from silversmith.tasks.keyphrases.data.corpus import BlockEncoder
from silversmith.tasks.keyphrases.data.documents import Gold, read_gold
from silversmith.tasks.keyphrases.evaluate import evaluation
from silversmith.tasks.keyphrases.evaluate.metrics import gold_spans

_MOST_DOCUMENTS = 10_000
_PHRASES_A_DOCUMENT = 150
_TEACHER_DOCUMENTS = 100
_FEWEST_LABELLED = 10
# The marker holds 4 kB for each run, and a text has about a run for every six characters.
_LABELLED_CHARACTERS = 3_000_000

SilverPhrases = tuple[Description, np.ndarray]


class _Document(NamedTuple):
    prose: str
    names: list[str]
    phrases: Description


@dataclass(frozen=True)
class Learned:
    """`correlations` are those of each silver label with the ranker's guess, on held-back documents."""

    model: Folder
    phrases: int
    correlations: dict[str, float]
    labelled: int = 0
    marked_f1: float | None = None


def _saved(extractor: Extractor) -> Folder:
    save_extractor(extractor, folder := new_folder())
    return keep_folder(folder)


def _with_relevance(
    extractor: Extractor, texts: Sequence[str], with_variants: bool = False
) -> Iterator[tuple[int, TermCandidates, np.ndarray]]:
    """The number of each text that has candidates, with them and their relevance."""
    done = 0
    for chunk in in_chunks(texts, 16):
        found = extractor.finder.find(extractor.nlp, extractor.tokenizer, chunk, with_variants)
        scored = extractor.topic_scores([one.read for one in found], [one.spans for one in found])
        for number, (one, scores) in enumerate(zip(found, scored, strict=True), done):
            if isinstance(one, TermCandidates) and one.runs:
                yield number, one, extractor.relevance(scores, len(one.runs))
        done += len(chunk)


def _described(extractor: Extractor, documents: Sequence[Row], most: int) -> Iterator[_Document]:
    """Documents, until they have `most` phrases. A long one gives only some, evenly spread."""
    describer, count = extractor.describer(), 0
    for _, found, relevance in _with_relevance(extractor, [document["text"] for document in documents]):
        grouped = found.phrases(range(len(found.runs)))
        grouped = grouped[:: math.ceil(len(grouped) / _PHRASES_A_DOCUMENT)]
        phrases = describer.describe(found.terms, found.runs, relevance).rows([own[0] for _, own in grouped])
        yield _Document(found.read, [phrase.name for phrase, _ in grouped], phrases)
        if (count := count + len(grouped)) >= most:
            return


def _with_labels(documents: Iterator[_Document], teacher: SentenceEncoder) -> Iterator[SilverPhrases]:
    """The teacher reads each document's first block, and each phrase as a query for it."""
    while chunk := list(islice(documents, _TEACHER_DOCUMENTS)):
        names = sorted({name for document in chunk for name in document.names})
        of_name = dict(zip(names, teacher.vectors(names, "query"), strict=True))
        vectors = teacher.vectors([document.prose for document in chunk], "document")
        for document, vector in zip(chunk, vectors, strict=True):
            likeness = np.array([of_name[name] for name in document.names]) @ vector
            yield document.phrases, silver_labels(document.phrases, likeness)


def _correlations(expectations: Expectations, examples: Sequence[SilverPhrases]) -> dict[str, float]:
    """A label that never varies has none."""
    guesses = np.hstack([[*expectations.of(phrases).values()] for phrases, _ in examples])
    labels = np.concatenate([labels for _, labels in examples]).T
    return {
        name: round(float(np.corrcoef(guess, label)[0, 1]), 4)
        for name, guess, label in zip(LABELS, guesses, labels, strict=True)
        if np.ptp(guess) and np.ptp(label)
    }


@step("silver ranker")
def learn_ranker(
    model: Folder, documents: Shards, encoder: BlockEncoder, settings: RankerLearning, device: Device
) -> Learned:
    """Label the corpus's phrases by how its documents use them, and learn to expect those labels."""
    extractor, most = load_extractor(model.local(), device.type), settings.silver_phrases
    teacher = SentenceEncoder(encoder.model, encoder.cutter.max_length, device.type)
    training, held_back = (
        sample(on_side(documents, side), _MOST_DOCUMENTS) for side in ("train", "validation")
    )
    examples, phrases = [], 0
    with all_cores():
        for example in _with_labels(_described(extractor, training, most), teacher):
            examples.append(example)
            phrases += len(example[1])
            report_progress(min(max(phrases / most, len(examples) / len(training)), 1))
        expectations = fit_expectations(*zip(*examples, strict=True))
        unseen = list(_with_labels(_described(extractor, held_back, most // 10), teacher))
    count_input(len(examples) + len(unseen))
    extractor.scorer = Scorer(extractor.describer(), expectations)
    return Learned(_saved(extractor), phrases, _correlations(expectations, unseen))


def read_labelled(url: str, encoding: str | None) -> list[Gold]:
    """The distinct documents that have a gold phrase in their text."""
    keyed = {
        text_key(one.text): one
        for one in read_gold([url], allowing_blank_texts(Request(encoding=encoding)))
        if gold_spans(one)
    }
    if len(keyed) < _FEWEST_LABELLED:
        raise SilversmithError(
            f"--labelled {redact(url)} has {len(keyed)} documents with a gold phrase in their text. "
            f"Give at least {_FEWEST_LABELLED}, and a hundred to be of use."
        )
    return list(keyed.values())


def within_budget(labelled: Sequence[Gold]) -> list[Gold]:
    """As many of the documents as the marker has memory for, in the order of their hashes."""
    ordered = sorted(labelled, key=lambda document: text_key(document.text))
    fitting = np.searchsorted(np.cumsum([len(one.text) for one in ordered]), _LABELLED_CHARACTERS)
    return ordered[: max(int(fitting), _FEWEST_LABELLED)]


def _targets(found: TermCandidates, document: Gold) -> np.ndarray:
    """For each run, whether it is a gold phrase, and the share of its words that lie in one."""
    terms, spans = found.terms, set(gold_spans(document))
    keys = set(map(phrase_key, document.phrases)) if document.spans is None else set()
    covered = {at for span in spans for at in range(*span)}
    inside = np.array([terms.span((at, at + 1))[0] in covered for at in range(len(terms.words))])
    rows = [
        (terms.span(run) in spans or terms.key(run) in keys, inside[slice(*run)].mean()) for run in found.runs
    ]
    return np.array(rows, np.float32)


@step("labelled ranker")
def learn_marker(learned: Learned, labelled: list[Gold], seed: int, device: Device) -> Learned:
    """Learn which runs are gold phrases. A fifth of the documents sets the threshold; then all are used."""
    extractor = load_extractor(learned.model.local(), device.type)
    scorer = extractor.scorer
    assert scorer is not None
    count_input(len(labelled))

    def fit(examples: Sequence[tuple[Runs, np.ndarray]]) -> None:
        if not examples:
            raise SilversmithError("The texts of --labelled have no English noun phrases. Check the file.")
        runs, targets = zip(*examples, strict=True)
        extractor.scorer = replace(scorer, marker=fit_marker(runs, targets, seed))

    with all_cores():
        examples = {
            number: (scorer.for_marker(found, relevance), _targets(found, labelled[number]))
            for number, found, relevance in _with_relevance(extractor, [one.text for one in labelled], True)
        }
        fit([example for number, example in examples.items() if number % 5])
        held_back = labelled[::5]
        analyses = evaluation.analyse(extractor, held_back)
        ranker = Ranker("phrase-minus-document", {"marked": 1.0}, at_least=ALWAYS_SELECTED)
        extractor.ranker = evaluation.tuned(ranker, analyses, held_back)
        marked_f1 = evaluation.measure_ranker(extractor.ranker, analyses, held_back)["mean_f1"]
        fit(list(examples.values()))
    return replace(learned, model=_saved(extractor), labelled=len(labelled), marked_f1=marked_f1)
