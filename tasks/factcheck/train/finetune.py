"""Fine-tune a checker on the user's own labels."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import pyarrow as pa

from silversmith.errors import SilversmithError
from silversmith.infra.engine import Device, Row, count_input, keep_folder, new_folder, step, write_shards
from silversmith.models.factcheck.checker import Checker, save_checker
from silversmith.models.factcheck.inputs import Pair
from silversmith.models.factcheck.network.factccx import collate
from silversmith.models.factcheck.scoring.weights import Weighting
from silversmith.models.factcheck.verdicts import Assessment
from silversmith.models.text.spans import Span, overlaps
from silversmith.models.training.objective import History, Objective
from silversmith.tasks.common.dataset.holdout import Split
from silversmith.tasks.common.training.trainer import all_cores, train_network
from silversmith.tasks.factcheck.config import FineTuning
from silversmith.tasks.factcheck.data.pairs import Labelled
from silversmith.tasks.factcheck.data.sentences import article_key
from silversmith.tasks.factcheck.evaluate.evaluation import assess_rows, evaluate
from silversmith.tasks.factcheck.train.calibration import Candidate
from silversmith.tasks.factcheck.train.examples import EXAMPLE, example_of
from silversmith.tasks.factcheck.train.logistic_regression import fit_weights
from silversmith.tasks.factcheck.train.trainer import auc, make_trainable

# How firmly the weights are held near those from the silver claims, which a few labels should not overturn.
_PULL = 3.0


@dataclass(frozen=True)
class FineTuned(Candidate):
    history: History


def split_labelled(labelled: Labelled, share: float) -> tuple[Labelled, Labelled]:
    """The claims to train on and those to validate on. All the claims about a source go the same way."""
    held = [Split(share).holds_back(article_key(Pair.unchecked(row).text)) for row in labelled.rows]
    sides = [
        [row for row, is_held in zip(labelled.rows, held, strict=True) if is_held == side]
        for side in (False, True)
    ]
    if any(len({row["label"] for row in rows}) < 2 for rows in sides):
        raise SilversmithError(
            f"--labelled leaves {len(sides[0])} claims to train on and {len(sides[1])} to validate on, "
            "and each side needs both labels. Label claims about more sources, or give these to --eval."
        )
    return Labelled(sides[0]), Labelled(sides[1])


def sentence_labels(
    row: Row, sentences: list[Assessment], scoring: Weighting
) -> Iterator[tuple[int, bool, Span | None]]:
    """Each sentence's number, truth and error. A wrong claim with no spans blames its worst sentence."""
    judged = {number: one for number, one in enumerate(sentences) if one.signals}
    if not row["label"] and not row.get("error_spans"):
        if judged:
            yield min(judged, key=lambda number: scoring.weighed(judged[number].signals or {})), False, None
        return
    for number, one in judged.items():
        errors = (
            [] if row["label"] else [tuple(span) for span in row["error_spans"] if overlaps(span, one.span)]
        )
        yield number, not errors, min(errors, default=None)


def _relearn(checker: Checker, rows: list[Row]) -> list[Row]:
    """Refit the checker's weights, and give the examples from which its network learns what they leave."""
    labelled = []
    for row, (pair, sentences) in zip(rows, assess_rows(checker, rows), strict=True):
        prepared = list(checker.reader.read(pair))
        for number, truth, error in sentence_labels(row, sentences, checker.scoring):
            signals, encoded = sentences[number].signals, prepared[number].encoded
            if signals and encoded:
                labelled.append((signals, example_of(encoded, truth, error)))
    truths = [example["consistent"] for _, example in labelled]
    weights = fit_weights([one for one, _ in labelled], truths, checker.scoring.weights, _PULL)
    checker.scoring = replace(checker.scoring, weights=weights, slope=1.0, intercept=0.0, verbatim_weight=0.0)
    return [
        example | {"gain": weights["network"], "offset": checker.scoring.weighed({**one, "network": 0.0})}
        for one, example in labelled
    ]


@step()
def fine_tune(
    sides: tuple[Labelled, Labelled], candidate: Candidate, settings: FineTuning, device: Device
) -> FineTuned:
    """Refit the weights and train on one side of the labels. The other side validates and calibrates."""
    count_input(sum(len(side.rows) for side in sides))
    checker, (training, validation) = candidate.load(device), sides
    # Errors are rare among real sentences, and smoothing would pass for more of them.
    changes = {"epochs": settings.labelled_epochs, "label_smoothing": 0.0, "max_minutes": None}
    rates = {name: getattr(settings, name) / 2 for name in ("learning_rate", "head_learning_rate")}
    schedule = settings.model_copy(update=changes | rates)
    make_trainable(checker.network, schedule)
    with all_cores():
        examples = write_shards(pa.Table.from_pylist(_relearn(checker, training.rows), EXAMPLE))
        changing = replace(checker, int8=False)
        objective = Objective(
            checker.network, collate, partial(auc, changing, validation.rows), checker.network.heads()
        )
        history = train_network(objective, examples, schedule, device)
        checker = replace(changing, int8=checker.int8)
        result = evaluate(checker, validation, tune=True, calibrate=True)
    save_checker(checker, folder := new_folder())
    return FineTuned(keep_folder(folder), checker.card_fields(), result, history)
