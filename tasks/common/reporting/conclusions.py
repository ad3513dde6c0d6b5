"""What a report opens with: whether the model is good, what became of it, and what to do next."""

import re
import shlex
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from silversmith.infra.urls import redact
from silversmith.models.training.plan import History

UNTRAINED = "its untrained start"

# Scores run from 0 to 1. Two that are closer than this are level.
_MARGIN = 0.005
_FEW_STEPS, _FEW_EXAMPLES = 50, 100


def _joined(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


@dataclass(frozen=True)
class Standing:
    """A model's `score` by a `measure` on some `data`, beside those of `others`."""

    measure: str
    data: str
    score: float
    others: Mapping[str, float]
    as_percent: bool = True

    def _named(self, relation: int) -> list[str]:
        """The others that the model is behind (-1), level with (0) or ahead of (1)."""
        leads = {name: self.score - score for name, score in self.others.items()}
        return [name for name, lead in leads.items() if (lead > _MARGIN) - (lead < -_MARGIN) == relation]

    @property
    def is_ahead(self) -> bool:
        return len(self._named(1)) == len(self.others)

    def verdict(self) -> str:
        relations = {"worse than": -1, "no better than": 0, "better than": 1}
        clauses = [
            f"{words} {_joined(names)}" for words, one in relations.items() if (names := self._named(one))
        ]
        return f"By {self.measure}, the model is {'; '.join(clauses)}."

    def figures(self) -> str:
        def shown(score: float) -> str:
            return f"{100 * score:.1f}" if self.as_percent else f"{score:.3f}"

        others = _joined([f"{shown(score)} for {name}" for name, score in self.others.items()])
        return f"On {self.data}, {self.measure} is {shown(self.score)}, against {others}."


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

    def plain(self) -> str:
        warnings = (f"Warning: {warning}" for warning in self.warnings)
        commands = (f"{purpose}: {command}" for purpose, command in self.commands)
        return "\n".join(filter(None, [self.headline, *self.facts, *warnings, *commands]))

    def markdown(self) -> str:
        blocks = [f"**{_escaped(self.headline)}**"] if self.headline else []
        blocks += [*map(_escaped, self.facts), *(f"**Warning:** {_escaped(one)}" for one in self.warnings)]
        blocks += [f"{purpose}:\n\n{textwrap.indent(command, '    ')}" for purpose, command in self.commands]
        return "\n\n".join(blocks)


def shell_command(*words: str) -> str:
    return shlex.join(["silversmith", *map(redact, words)])


def if_short(history: History, training: str = "Training") -> list[str]:
    steps = f"{history.steps} step{'s' * (history.steps != 1)}"
    fix = "Give it more data, or raise --epochs, --max-steps or --max-minutes."
    return [f"{training} was too short to rely on, at {steps}. {fix}"] if history.steps < _FEW_STEPS else []


def training_warnings(history: History) -> list[str]:
    is_idle = not history.best_step
    return if_short(history) or ["No step of training beat the untrained start, which was kept."] * is_idle


def if_few(count: int, what: str) -> list[str]:
    return [f"{count} {what} are too few to tell close figures apart."] if count < _FEW_EXAMPLES else []
