"""Train the keyphrase rankers.

The silver ranker learns from labels that are derived automatically from the corpus. The supervised ranker
learns from a user's gold keyphrases.
"""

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
    report_progress,
    step,
)
from silversmith.models.keyphrases.candidates.finder import TermCandidates
from silversmith.models.keyphrases.extractor import Extractor, load_extractor
from silversmith.models.keyphrases.ranking.features import PhraseFeatures
from silversmith.models.keyphrases.ranking.ranker import Ranker
from silversmith.models.keyphrases.ranking.scorer import Scorer
from silversmith.models.keyphrases.ranking.silver_labels import (
    LABELS,
    SilverRegressor,
    fit_silver_regressor,
    silver_labels,
)
from silversmith.models.keyphrases.ranking.supervised import SpanInputs, fit_span_classifier
from silversmith.models.keyphrases.ranking.weights import ALWAYS_SELECTED
from silversmith.models.nn.sentence_encoder import SentenceEncoder
from silversmith.models.text.noun_phrases import phrase_key
from silversmith.tasks.common.dataset.holdout import rows_of_split, sample, text_key
from silversmith.tasks.common.training.trainer import all_cores
from silversmith.tasks.keyphrases.config import MIN_LABELLED, RankerLearning
from silversmith.tasks.keyphrases.data.corpus import BlockEncoder
from silversmith.tasks.keyphrases.data.documents import Gold, gold_spans
from silversmith.tasks.keyphrases.evaluate import evaluation
from silversmith.tasks.keyphrases.train.inspect import store_extractor

_MAX_DOCUMENTS = 10_000
_PHRASES_PER_DOCUMENT = 150
_TEACHER_DOCUMENTS = 100
_CHUNK_DOCUMENTS = 16
# The most characters of labelled text to train on, which limits memory. A text has about one candidate phrase
# for every six characters, and each candidate's features take 4 kB.
_LABELLED_CHARACTERS = 3_000_000

# The training data from one document: its phrases' features, and their automatically derived (silver) labels.
SilverPhrases = tuple[PhraseFeatures, np.ndarray]


class _Document(NamedTuple):
    """One document for the ranker to train on.

    `prose` is its text without markup. `names` has the text of each distinct candidate phrase, and `phrases`
    has their features.
    """

    prose: str
    names: list[str]
    phrases: PhraseFeatures


@dataclass(frozen=True)
class LearnedRanker:
    """A keyphrase extractor with a trained ranker, and statistics for the training report.

    The "silver" ranker learns from automatically derived labels. The supervised ranker also learns from the
    documents that the user annotated.

    Attributes:
        model: The saved extractor.
        phrases: The number of phrases that the silver ranker learned from.
        correlations: The correlation of each automatic (silver) label with its prediction, on held-out
            documents.
        labelled: The number of documents that the supervised ranker learned from.
        supervised_f1: The supervised ranker's mean span F1 on the documents that set its threshold.
    """

    model: Folder
    phrases: int
    correlations: dict[str, float]
    labelled: int = 0
    supervised_f1: float | None = None


def _with_relevance(
    extractor: Extractor, texts: Sequence[str], with_variants: bool = False
) -> Iterator[tuple[int, TermCandidates, np.ndarray]]:
    """Yield (text's index, candidate phrases, their relevance scores) for each text that has candidates.

    A relevance score says how strongly the topic classifier links a phrase to its document's topics.
    """
    chunks = extractor.scored_chunks(texts, _CHUNK_DOCUMENTS, with_variants)
    pairs = (pair for found, scored in chunks for pair in zip(found, scored, strict=True))
    for index, (candidates, scores) in enumerate(pairs):
        if isinstance(candidates, TermCandidates) and candidates.runs:
            yield index, candidates, extractor.relevance(scores, len(candidates.runs))


def _with_features(extractor: Extractor, documents: Sequence[Row], max_phrases: int) -> Iterator[_Document]:
    """Compute the features of each document's candidate phrases, and yield the documents one at a time.

    Stop once they hold `max_phrases` phrases in all. A long document contributes only an evenly spaced sample
    of its phrases.
    """
    featurizer, count = extractor.featurizer(), 0
    for _, found, relevance in _with_relevance(extractor, [document["text"] for document in documents]):
        grouped = found.phrases(range(len(found.runs)))
        grouped = grouped[:: math.ceil(len(grouped) / _PHRASES_PER_DOCUMENT)]
        phrases = featurizer.features(found.terms, found.runs, relevance).rows(
            [mentions[0] for _, mentions in grouped]
        )
        yield _Document(found.text, [phrase.name for phrase, _ in grouped], phrases)
        if (count := count + len(grouped)) >= max_phrases:
            return


def _with_labels(documents: Iterator[_Document], teacher: SentenceEncoder) -> Iterator[SilverPhrases]:
    """Yield each document's phrase features, with automatically derived (silver) labels to train on.

    One label, "likeness", is the cosine similarity between a phrase and the start of its document. The
    sentence encoder `teacher` embeds both, and treats the phrase as a search query.
    """
    while chunk := list(islice(documents, _TEACHER_DOCUMENTS)):
        names = sorted({name for document in chunk for name in document.names})
        phrase_vectors = dict(zip(names, teacher.vectors(names, "query"), strict=True))
        vectors = teacher.vectors([document.prose for document in chunk], "document")
        for document, vector in zip(chunk, vectors, strict=True):
            likeness = np.array([phrase_vectors[name] for name in document.names]) @ vector
            yield document.phrases, silver_labels(document.phrases, likeness)


def _correlations(regressor: SilverRegressor, examples: Sequence[SilverPhrases]) -> dict[str, float]:
    """Return the Pearson correlation between the true and predicted values of each regression target.

    The targets are derived automatically, such as whether a phrase is abbreviated. Each item in `examples`
    has one document's phrase features and targets. A target is left out if its true or predicted values are
    constant.
    """
    predictions = np.hstack([[*regressor.predict(phrases).values()] for phrases, _ in examples])
    labels = np.concatenate([labels for _, labels in examples]).T
    return {
        name: round(float(np.corrcoef(predicted, label)[0, 1]), 4)
        for name, predicted, label in zip(LABELS, predictions, labels, strict=True)
        if np.ptp(predicted) and np.ptp(label)
    }


@step("silver ranker")
def train_silver_ranker(
    model: Folder, documents: Shards, encoder: BlockEncoder, settings: RankerLearning, device: Device
) -> LearnedRanker:
    """Train the default keyphrase ranker, which needs no annotated data.

    Each phrase gets automatic (silver) labels, such as whether the document repeats or abbreviates the
    phrase. A regression model then learns to predict those labels from the phrase's features.
    """
    extractor, max_phrases = load_extractor(model.local(), device.type), settings.silver_phrases
    teacher = SentenceEncoder(encoder.model, encoder.splitter.max_length, device.type)
    training, held_out = (
        sample(rows_of_split(documents, side), _MAX_DOCUMENTS) for side in ("train", "validation")
    )
    examples, phrases = [], 0
    with all_cores():
        for example in _with_labels(_with_features(extractor, training, max_phrases), teacher):
            examples.append(example)
            phrases += len(example[1])
            report_progress(min(max(phrases / max_phrases, len(examples) / len(training)), 1))
        regressor = fit_silver_regressor(*zip(*examples, strict=True))
        unseen = list(_with_labels(_with_features(extractor, held_out, max_phrases // 10), teacher))
    count_input(len(examples) + len(unseen))
    extractor.scorer = Scorer(extractor.featurizer(), regressor)
    return LearnedRanker(store_extractor(extractor), phrases, _correlations(regressor, unseen))


def _within_memory(labelled: Sequence[Gold]) -> list[Gold]:
    """Return as many of the labelled documents as training has memory for.

    They are taken in the order of their texts' hashes, which gives a repeatable random sample.
    """
    ordered = sorted(labelled, key=lambda document: text_key(document.text))
    fitting = np.searchsorted(np.cumsum([len(document.text) for document in ordered]), _LABELLED_CHARACTERS)
    return ordered[: max(int(fitting), MIN_LABELLED)]


def _targets(found: TermCandidates, document: Gold) -> np.ndarray:
    """Return two training targets for each candidate phrase of a labelled document.

    The first is whether the candidate is exactly a gold keyphrase. The second is the share of its words that
    lie inside one.
    """
    terms, spans = found.terms, set(gold_spans(document))
    keys = set(map(phrase_key, document.phrases)) if document.spans is None else set()
    covered = {at for span in spans for at in range(*span)}
    inside = np.array([terms.original_span((at, at + 1))[0] in covered for at in range(len(terms.words))])
    rows = [
        (terms.original_span(run) in spans or terms.key(run) in keys, inside[slice(*run)].mean())
        for run in found.runs
    ]
    return np.array(rows, np.float32)


@step("labelled ranker")
def train_supervised_ranker(
    learned: LearnedRanker, labelled: list[Gold], seed: int, device: Device
) -> LearnedRanker:
    """Train a classifier on gold keyphrases to pick out a text's keyphrases from its candidate phrases.

    A first classifier is fitted on four fifths of the documents, and the selection threshold is tuned on the
    other fifth. The final classifier is then fitted on all the documents.
    """
    extractor = load_extractor(learned.model.local(), device.type)
    scorer = extractor.scorer
    assert scorer is not None
    labelled = _within_memory(labelled)
    texts = [document.text for document in labelled]
    count_input(len(labelled))

    def fit(examples: Sequence[tuple[SpanInputs, np.ndarray]]) -> None:
        if not examples:
            raise SilversmithError("The texts of --labelled have no English noun phrases. Check the file.")
        runs, targets = zip(*examples, strict=True)
        extractor.scorer = replace(scorer, classifier=fit_span_classifier(runs, targets, seed))

    with all_cores():
        examples = {
            index: (scorer.classifier_inputs(found, relevance), _targets(found, labelled[index]))
            for index, found, relevance in _with_relevance(extractor, texts, with_variants=True)
        }
        fit([example for index, example in examples.items() if index % 5])
        held_out = labelled[::5]
        analyses = evaluation.analyse(extractor, held_out)
        ranker = Ranker("phrase-minus-document", {"marked": 1.0}, at_least=ALWAYS_SELECTED)
        extractor.ranker = evaluation.tune_threshold(ranker, analyses, held_out)
        supervised_f1 = evaluation.measure_ranker(extractor.ranker, analyses, held_out)["mean_f1"]
        fit(list(examples.values()))
    return replace(
        learned, model=store_extractor(extractor), labelled=len(labelled), supervised_f1=supervised_f1
    )
