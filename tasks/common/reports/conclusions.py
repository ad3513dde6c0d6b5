"""The summary atop a run's report: the model's quality, whether it was promoted, and what to do next."""

import math
import re
import shlex
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from silversmith.infra.urls import redact
from silversmith.models.training.objective import History

BEFORE_TRAINING = "the model before training"

# Two scores, on a scale from 0 to 1, count as equal if they differ by no more than this.
_MARGIN = 0.005
_FEW_STEPS, _FEW_EXAMPLES = 50, 100


def _joined(names: Sequence[str]) -> str:
    """Join names as in a sentence: "a, b and c"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


@dataclass(frozen=True)
class BaselineComparison:
    """A model's score and its baselines' scores, for a report's sentences on whether the model beats them.

    Attributes:
        measure: The metric's name, such as "F1".
        count: The number of examples that were scored.
        kind: What the examples are, such as "labelled claims".
        score: The model's score, from 0 to 1.
        others: A dict from each baseline's name, as the sentences show it, to its score.
        as_percent: Whether to show the scores as percentages.
        subject: What the sentences call the model.
    """

    measure: str
    count: int
    kind: str
    score: float
    others: Mapping[str, float]
    as_percent: bool = True
    subject: str = "the model"

    def _relations(self) -> dict[str, list[str]]:
        """Group the baselines by how the model compares with each, as in `{"better than": ["BM25"], ...}`.

        The groups run from "worse than" to "better than".
        """
        # A difference within one standard error is worded as "perhaps better" or "perhaps worse". The
        # standard error is that of a proportion, after adding two successes and two failures (Agresti and
        # Coull 1998). Without them, it would be zero for a perfect score.
        share = (self.score * self.count + 2) / (self.count + 4)
        standard_error = math.sqrt(share * (1 - share) / (self.count + 4))
        margin, leads = (
            max(standard_error, _MARGIN),
            {name: self.score - other for name, other in self.others.items()},
        )
        return {
            "worse than": [name for name, lead in leads.items() if lead < -margin],
            "perhaps worse than": [name for name, lead in leads.items() if -margin <= lead < -_MARGIN],
            "about level with": [name for name, lead in leads.items() if abs(lead) <= _MARGIN],
            "perhaps better than": [name for name, lead in leads.items() if _MARGIN < lead <= margin],
            "better than": [name for name, lead in leads.items() if lead > margin],
        }

    @property
    def is_ahead(self) -> bool:
        """Whether the model is clearly better than every baseline."""
        return self._relations()["better than"] == list(self.others)

    def verdict(self) -> str:
        """Return a sentence such as "By F1, the model is worse than TF-IDF; better than YAKE and RAKE"."""
        clauses = (f"{words} {_joined(names)}" for words, names in self._relations().items() if names)
        return f"By {self.measure}, {self.subject} is {'; '.join(clauses)}."

    def figures(self) -> str:
        """Return a sentence with the model's score and each baseline's score."""

        def shown(score: float) -> str:
            return f"{score:.1%}" if self.as_percent else f"{score:.3f}"

        others = _joined([f"{shown(score)} for {name}" for name, score in self.others.items()])
        data = f"{self.kind}, only one in all" if self.count == 1 else f"{self.count:,} {self.kind}"
        return f"On {data}, {self.measure} is {shown(self.score)} for {self.subject}, against {others}."


def _escaped(text: str) -> str:
    """Escape Markdown's special characters, and put the text on one line."""
    return re.sub(r"[\\`*_\[\]<>|~]", r"\\\g<0>", " ".join(text.split()))


@dataclass(frozen=True)
class Conclusion:
    """The summary at the top of a report.

    Attributes:
        standings: The comparisons with baselines. The first one gives the headline.
        lines: Further sentences.
        warnings: Reasons to distrust the result.
        commands: Suggested next commands, as pairs of a purpose and a shell command.
        alarm: A sentence that says that the result is bad, and replaces the headline.
    """

    standings: Sequence[BaselineComparison] = ()
    lines: Sequence[str] = ()
    warnings: Sequence[str] = ()
    commands: Sequence[tuple[str, str]] = ()
    alarm: str = ""

    @property
    def headline(self) -> str:
        return self.alarm or (self.standings[0].verdict() if self.standings else "")

    @property
    def tone(self) -> str:
        """The style of the report's headline: "good" if the model clearly beats every baseline, else "bad".

        Only the first comparison in `standings` counts. With no comparison and no alarm, the result is
        "good".
        """
        return (
            "good" if not self.alarm and all(standing.is_ahead for standing in self.standings[:1]) else "bad"
        )

    @property
    def facts(self) -> list[str]:
        return [*(standing.figures() for standing in self.standings), *self.lines]

    @property
    def all_warnings(self) -> list[str]:
        """The warnings to show, with an extra one first if the main score comes from under 100 examples."""
        few = [standing for standing in self.standings[:1] if standing.count < _FEW_EXAMPLES]
        return [
            *(f"Too few {standing.kind} to measure well: {standing.count}." for standing in few),
            *self.warnings,
        ]

    def plain(self) -> str:
        """Return the report's opening summary as plain text, for the terminal."""
        warnings = (f"Warning: {warning}" for warning in self.all_warnings)
        commands = (f"{purpose}: {command}" for purpose, command in self.commands)
        return "\n".join(filter(None, [self.headline, *self.facts, *warnings, *commands]))

    def markdown(self) -> str:
        """Return the report's opening summary as Markdown, for Prefect and MLflow."""
        blocks = [f"**{_escaped(self.headline)}**"] if self.headline else []
        blocks += [
            *map(_escaped, self.facts),
            *(f"**Warning:** {_escaped(warning)}" for warning in self.all_warnings),
        ]
        blocks += [f"{purpose}:\n\n{textwrap.indent(command, '    ')}" for purpose, command in self.commands]
        return "\n\n".join(blocks)


def shell_command(*words: str) -> str:
    """Return a `silversmith` command line with these arguments, quoted for a shell and without passwords."""
    return shlex.join(["silversmith", *map(redact, words)])


def short_training_warning(history: History, training: str = "Training") -> list[str]:
    """Return a list with one warning if the training had too few steps to rely on, or else an empty list."""
    steps = f"{history.steps} step{'s' * (history.steps != 1)}"
    fix = "Give it more data, or raise --epochs, --max-steps or --max-minutes."
    return [f"{training} was too short to rely on, at {steps}. {fix}"] if history.steps < _FEW_STEPS else []


def lost_training(history: History) -> str:
    """Return a sentence that says that no step beat the initial weights, or "" if one did."""
    return "" if history.best_step else "Training made the model worse in validation, so it was discarded."


def training_warnings(history: History) -> list[str]:
    """Return advice if the training was discarded, or else a warning if it was too short."""
    if lost_training(history):
        return ["To gain from a training, check the data or lower --learning-rate."]
    return short_training_warning(history)
