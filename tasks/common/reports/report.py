"""What a run shows of itself: tables and highlighted passages, as data and as one HTML page."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from silversmith.models.text.spans import Span
from silversmith.models.training.objective import History
from silversmith.tasks.common.reports.conclusions import Conclusion

Points = Sequence[tuple[float, float]]

_TEMPLATES = Path(__file__).with_name("templates")
_AROUND = 90
_PLOT_WIDTH, _PLOT_HEIGHT = 380, 150


def render(template: Path, **values: Any) -> str:
    """A template may include those beside it, and the shared ones."""
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    loader = FileSystemLoader([template.parent, _TEMPLATES])
    options: Any = {"undefined": StrictUndefined, "trim_blocks": True, "lstrip_blocks": True}
    return Environment(loader=loader, autoescape=True, **options).get_template(template.name).render(**values)


@dataclass(frozen=True)
class Table:
    """Columns whose numbers are in `words` hold text, and the rest figures."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    words: Sequence[int] = (0,)


@dataclass(frozen=True)
class Passage:
    """Text in pieces, each with the kind of its highlight (`good`, `bad`, `evidence`) or with none."""

    caption: str
    pieces: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Example:
    """`tone` is `good` or `bad`."""

    heading: str
    tone: str
    detail: str
    passages: Sequence[Passage]


@dataclass(frozen=True)
class Curve:
    """A chart of one line, or of several by name. `axis` says what runs along it."""

    title: str
    lines: Points | Mapping[str, Points]
    axis: str = "step"

    @property
    def named_lines(self) -> Mapping[str, Points]:
        return self.lines if isinstance(self.lines, Mapping) else {"": self.lines}

    @property
    def is_drawn(self) -> bool:
        """One point makes no chart."""
        return any(len(set(points)) > 1 for points in self.named_lines.values())

    def plot(self) -> dict[str, Any]:
        lines = self.named_lines
        xs, ys = zip(*(point for points in lines.values() for point in points), strict=True)
        low, high, end = min(ys), max(ys), max(xs) or 1
        places = {
            name: [
                (round(_PLOT_WIDTH * x / end, 1), round(_PLOT_HEIGHT * (high - y) / (high - low or 1), 1))
                for x, y in points
            ]
            for name, points in lines.items()
        }
        shown = f"{end:,.0f}" if end >= 100 else f"{end:.3g}"
        return {
            "lines": places,
            "low": low,
            "high": high,
            "end": shown,
            "width": _PLOT_WIDTH,
            "height": _PLOT_HEIGHT,
        }


@dataclass(frozen=True)
class Bar:
    name: str
    value: float
    label: str


@dataclass(frozen=True)
class Bars:
    """A bar of the value `full` fills the chart's width."""

    title: str
    bars: Sequence[Bar]
    full: float


@dataclass(frozen=True)
class Report:
    """MLflow gets the `metrics`, and the `histories`, each under a prefix and its validation's name."""

    title: str
    tables: Sequence[Table] = ()
    curves: Sequence[Curve] = ()
    examples: Mapping[str, Sequence[Example]] = field(default_factory=dict)
    details: Sequence[Table] = ()
    metrics: Mapping[str, float] = field(default_factory=dict)
    histories: Mapping[tuple[str, str], History] = field(default_factory=dict)
    bars: Sequence[Bars] = ()
    conclusion: Conclusion = field(default_factory=Conclusion)

    def html(self) -> str:
        return render(_TEMPLATES / "report.html", report=self)


def marked(caption: str, text: str, span: Span | None, kind: str, within: Span | None = None) -> Passage:
    """The part `within` of a text, with a span highlighted."""
    first, last = within or (0, len(text))
    start, end = span or (last, last)
    pieces = [(text[first:start], ""), (text[start:end], kind), (text[end:last], "")]
    return Passage(caption, [piece for piece in pieces if piece[0]])


def excerpt(caption: str, text: str, span: Span, kind: str) -> Passage:
    """A highlighted span with a few words on each side."""
    first = text.find(" ", span[0] - _AROUND, span[0]) + 1 or span[0] if span[0] > _AROUND else 0
    last = (
        max(text.rfind(" ", span[1], span[1] + _AROUND), span[1])
        if span[1] + _AROUND < len(text)
        else len(text)
    )
    pieces = marked(caption, text, span, kind, (first, last)).pieces
    return Passage(caption, [*[("… ", "")] * (first > 0), *pieces, *[(" …", "")] * (last < len(text))])


def highlighted(caption: str, text: str, spans: Iterable[Span], kind: str = "evidence") -> Passage:
    """A whole text with many highlights, which may overlap."""
    pieces, done = [], 0
    for start, end in sorted(spans):
        if end > done:
            pieces += [(text[done:start], ""), (text[max(start, done) : end], kind)]
            done = end
    return Passage(caption, [piece for piece in (*pieces, (text[done:], "")) if piece[0]])


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most].rsplit(' ', 1)[0]} …"


def percent(share: float) -> str:
    return f"{100 * share:.1f}"


def _reasons(dropped: Mapping[str, int]) -> str:
    if len(dropped) > 5:
        return f"{sum(dropped.values()):,}, for {len(dropped)} reasons"
    return "; ".join(f"{reason}: {count:,}" for reason, count in dropped.items())


def stage_table(stages: Sequence[Mapping[str, Any]]) -> Table:
    rows = [
        [
            stage["stage"],
            *(
                f"{stage[name]:,}" if stage[name] else "–"
                for name in ("rows_in", "rows_out", "computed", "reused")
            ),
            f"{stage['seconds']:.1f}",
            _reasons(stage["dropped"]),
        ]
        for stage in stages
    ]
    columns = ["Stage", "Rows in", "Rows out", "Computed", "Reused", "Seconds", "Dropped"]
    note = " ".join(
        f"Unreadable records are listed in {stage['rejects']}" for stage in stages if stage["rejects"]
    )
    return Table("Stages", columns, rows, note, words=(0, 6))


def history_table(history: History) -> Table:
    counts = (f"{count:,}" for count in (history.examples, history.steps, history.best_step))
    row = [history.device, f"{history.seconds / 60:.1f}", *counts]
    return Table("Training", ["Device", "Minutes", "Examples", "Steps", "Step kept"], [row])


def history_curves(history: History, measure: str) -> list[Curve]:
    scores = Curve(f"{measure}; step {history.best_step} was kept", list(history.validation.items()))
    return [Curve("Loss", history.loss_curve()), scores]
