"""Fine-tune a checker on the claims that the user has labelled."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import pyarrow as pa

from silversmith.infra.engine import Device, Row, count_input, keep_folder, new_folder, step, write_shards
from silversmith.models.factcheck.checker import Checker, save_checker
from silversmith.models.factcheck.network.factccx import collate
from silversmith.models.factcheck.scoring.weights import ScoreWeights
from silversmith.models.factcheck.verdicts import Assessment
from silversmith.models.text.spans import Span, overlaps
from silversmith.models.training.objective import Objective
from silversmith.tasks.common.training.trainer import all_cores, train_network
from silversmith.tasks.factcheck.config import FineTuning
from silversmith.tasks.factcheck.data.pairs import Labelled
from silversmith.tasks.factcheck.evaluate.evaluation import assess_rows, evaluate
from silversmith.tasks.factcheck.train.calibration import Candidate, Stage
from silversmith.tasks.factcheck.train.examples import EXAMPLE, make_example
from silversmith.tasks.factcheck.train.logistic_regression import fit_weights
from silversmith.tasks.factcheck.train.trainer import auc, make_trainable

# The strength of the L2 penalty when the scoring weights are refitted to the user's labels. The penalty pulls
# the weights towards the values learned from synthetic claims, so that a few labels cannot change the weights
# much.
_PRIOR_STRENGTH = 3.0


def sentence_labels(
    row: Row, sentences: list[Assessment], scoring: ScoreWeights
) -> Iterator[tuple[int, bool, Span | None]]:
    """Derive a label for each sentence from the label of the whole claim in `row`.

    Yield (sentence index, whether it is true, error span or None). Every sentence of a correct claim is true.
    In an incorrect claim, the sentences that overlap a labelled error span are false, and the others are
    true. If no spans are labelled, the lowest-scoring sentence is taken to be false, and the others are left
    out.
    """
    judged = {number: sentence for number, sentence in enumerate(sentences) if sentence.features}
    if not row["label"] and not row.get("error_spans"):
        if judged:
            yield min(judged, key=lambda number: scoring.log_odds(judged[number].features or {})), False, None
        return
    for number, sentence in judged.items():
        errors = (
            []
            if row["label"]
            else [tuple(span) for span in row["error_spans"] if overlaps(span, sentence.span)]
        )
        yield number, not errors, (min(errors)[0], max(end for _, end in errors)) if errors else None


def _refit_and_encode(checker: Checker, rows: list[Row]) -> list[Row]:
    """Refit the checker's scoring weights to the labelled `rows`, and return a training example per sentence.

    The score is a weighted sum of the network's log-odds and of lexical features. Each example stores
    the network's weight as "gain", and the rest of the sum as "offset". Training predicts the label from
    `gain * log_odds + offset`, so the network learns only what the other features miss.
    """
    labelled = []
    for row, (pair, sentences) in zip(rows, assess_rows(checker, rows), strict=True):
        prepared = list(checker.preprocessor.prepare_pair(pair))
        for number, truth, error in sentence_labels(row, sentences, checker.scoring):
            features, encoded = sentences[number].features, prepared[number].encoded
            if features and encoded:
                labelled.append((features, make_example(encoded, truth, error)))
    truths = [example["consistent"] for _, example in labelled]
    weights = fit_weights(
        [features for features, _ in labelled], truths, checker.scoring.weights, _PRIOR_STRENGTH
    )
    checker.scoring = replace(checker.scoring, weights=weights, slope=1.0, intercept=0.0, verbatim_weight=0.0)
    return [
        example
        | {"gain": weights["network"], "offset": checker.scoring.log_odds({**features, "network": 0.0})}
        for features, example in labelled
    ]


@step()
def fine_tune(
    training: Labelled,
    validation: Labelled,
    candidate: Candidate,
    frozen_share: float,
    settings: FineTuning,
    device: Device,
) -> Candidate:
    """Fine-tune a checker on the user's labelled claims, and return the new checker.

    The scoring weights and the network are fitted on the set `training`. The score and its threshold are then
    calibrated on the set `validation`.
    """
    count_input(len(training.rows) + len(validation.rows))
    checker = candidate.load(device)
    # Label smoothing is switched off. Few real sentences are false, and smoothing would teach the network
    # that errors are more frequent than they are.
    changes = {"epochs": settings.labelled_epochs, "label_smoothing": 0.0, "max_minutes": None}
    rates = {name: getattr(settings, name) / 2 for name in ("learning_rate", "head_learning_rate")}
    schedule = settings.model_copy(update=changes | rates)
    make_trainable(checker.network, frozen_share, schedule)
    with all_cores():
        examples = write_shards(pa.Table.from_pylist(_refit_and_encode(checker, training.rows), EXAMPLE))
        validated = replace(checker, int8=checker.int8 and checker.network.is_frozen)
        objective = Objective(
            checker.network, collate, partial(auc, validated, validation.rows), checker.network.heads()
        )
        history = train_network(objective, examples, schedule, device)
        checker = replace(validated, int8=checker.int8)
        result = evaluate(checker, validation, tune=True, calibrate=True)
    save_checker(checker, folder := new_folder())
    stages = [*candidate.stages, Stage("labelled", result, history)]
    return Candidate(keep_folder(folder), checker.card_fields(), stages)
