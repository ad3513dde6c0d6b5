"""What a report opens with: whether the model is good, what became of it, and what to do next."""

import math
import re
import shlex
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from silversmith.infra.urls import redact
from silversmith.models.training.objective import History

UNTRAINED = "its untrained start"

# Scores run from 0 to 1. Two that are closer than this are level, on any number of examples.
_MARGIN = 0.005
_FEW_STEPS, _FEW_EXAMPLES = 50, 100


def _joined(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


@dataclass(frozen=True)
class Standing:
    """A model's `score` by a `measure` on `count` things of some `kind`, beside the scores of `others`."""

    measure: str
    count: int
    kind: str
    score: float
    others: Mapping[str, float]
    as_percent: bool = True
    subject: str = "the model"

    def _relations(self) -> dict[str, list[str]]:
        # The fewer the examples, the more of a lead is luck. This is the standard error of a share, with
        # two more right and two more wrong (Agresti and Coull 1998), so that a perfect score has one too.
        share = (self.score * self.count + 2) / (self.count + 4)
        luck = math.sqrt(share * (1 - share) / (self.count + 4))
        margin, leads = max(luck, _MARGIN), {name: self.score - other for name, other in self.others.items()}
        return {
            "worse than": [name for name, lead in leads.items() if lead < -margin],
            "perhaps worse than": [name for name, lead in leads.items() if -margin <= lead < -_MARGIN],
            "about level with": [name for name, lead in leads.items() if abs(lead) <= _MARGIN],
            "perhaps better than": [name for name, lead in leads.items() if _MARGIN < lead <= margin],
            "better than": [name for name, lead in leads.items() if lead > margin],
        }

    @property
    def is_ahead(self) -> bool:
        return self._relations()["better than"] == list(self.others)

    def verdict(self) -> str:
        clauses = (f"{words} {_joined(names)}" for words, names in self._relations().items() if names)
        return f"By {self.measure}, {self.subject} is {'; '.join(clauses)}."

    def figures(self) -> str:
        def shown(score: float) -> str:
            return f"{score:.1%}" if self.as_percent else f"{score:.3f}"

        others = _joined([f"{shown(score)} for {name}" for name, score in self.others.items()])
        data = f"{self.kind}, only one in all" if self.count == 1 else f"{self.count:,} {self.kind}"
        return f"On {data}, {self.measure} is {shown(self.score)} for {self.subject}, against {others}."


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|~]", r"\\\g<0>", " ".join(text.split()))


@dataclass(frozen=True)
class Conclusion:
    """The first of the `standings` gives the verdict. `commands` has what each next command is for."""

    standings: Sequence[Standing] = ()
    lines: Sequence[str] = ()
    warnings: Sequence[str] = ()
    commands: Sequence[tuple[str, str]] = ()

    @property
    def headline(self) -> str:
        return self.standings[0].verdict() if self.standings else ""

    @property
    def tone(self) -> str:
        return "good" if all(one.is_ahead for one in self.standings[:1]) else "bad"

    @property
    def facts(self) -> list[str]:
        return [*(one.figures() for one in self.standings), *self.lines]

    @property
    def all_warnings(self) -> list[str]:
        few = [one for one in self.standings[:1] if one.count < _FEW_EXAMPLES]
        return [*(f"Too few {one.kind} to measure well: {one.count}." for one in few), *self.warnings]

    def plain(self) -> str:
        warnings = (f"Warning: {warning}" for warning in self.all_warnings)
        commands = (f"{purpose}: {command}" for purpose, command in self.commands)
        return "\n".join(filter(None, [self.headline, *self.facts, *warnings, *commands]))

    def markdown(self) -> str:
        blocks = [f"**{_escaped(self.headline)}**"] if self.headline else []
        blocks += [
            *map(_escaped, self.facts),
            *(f"**Warning:** {_escaped(one)}" for one in self.all_warnings),
        ]
        blocks += [f"{purpose}:\n\n{textwrap.indent(command, '    ')}" for purpose, command in self.commands]
        return "\n\n".join(blocks)


def shell_command(*words: str) -> str:
    return shlex.join(["silversmith", *map(redact, words)])


def if_short(history: History, training: str = "Training") -> list[str]:
    steps = f"{history.steps} step{'s' * (history.steps != 1)}"
    fix = "Give it more data, or raise --epochs, --max-steps or --max-minutes."
    return [f"{training} was too short to rely on, at {steps}. {fix}"] if history.steps < _FEW_STEPS else []


def training_warnings(history: History) -> list[str]:
    if history.best_step or if_short(history):
        return if_short(history)
    return ["No step of training beat the untrained start, which was kept."]
