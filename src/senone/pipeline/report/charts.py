"""Learning curves, as numbers that a template draws."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from senone.pipeline.report.comparison import RunTable
from senone.pipeline.report.runs import Run
from senone.pipeline.runs.published import published_curve

_MOST_TICKS = 6
_MEASURES = ("loss", "error")
_LIKELIHOOD, _LIKELIHOOD_TITLE = ("train", "log_likelihood"), "Train log likelihood per frame"

Records = list[dict[str, Any]]


class Axis(NamedTuple):
    low: float
    high: float
    ticks: list[float]

    @classmethod
    def around(cls, values: Sequence[float], least_step: float = 0) -> "Axis":
        """From round number to round number.

        >>> Axis.around([2.3, 3.8]).ticks
        [2.0, 2.5, 3.0, 3.5, 4.0]
        """
        low, high = min(values), max(values)
        rough = max((high - low) / _MOST_TICKS, least_step, 1e-4 * abs(high)) or 1
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        first = math.floor(low / step)
        ticks = [step * index for index in range(first, max(math.ceil(high / step), first + 1) + 1)]
        return cls(ticks[0], ticks[-1], ticks)

    def place(self, value: float, start: float, end: float) -> float:
        return round(start + (end - start) * (value - self.low) / (self.high - self.low), 1)


class Line(NamedTuple):
    name: str
    colour: int
    points: list[tuple[int, float]]
    is_published: bool = False


class Chart(NamedTuple):
    title: str
    lines: list[Line]
    x: Axis
    y: Axis
    step: str
    """This is what the x axis counts."""

    @property
    def has_published(self) -> bool:
        return any(line.is_published for line in self.lines)


def run_charts(run: Run) -> list[Chart]:
    """Draw a network's loss and error, overall and for each output, or the likelihood under HMMs."""
    if stages := dict.fromkeys(record["stage"] for record in run.history if "stage" in record):
        lines = [
            Line(stage, colour, _points([r for r in run.history if r["stage"] == stage], *_LIKELIHOOD))
            for colour, stage in enumerate(stages)
        ]
        return _chart(_LIKELIHOOD_TITLE, lines, "pass")
    published = _published(run)
    measures = [key.removeprefix("train_") for key in next(iter(run.history), {}) if key.startswith("train_")]
    charts = []
    for measure in measures:
        lines = [
            Line(prefix + split, colour, _points(records, split, measure), records is published)
            for prefix, records in (("", run.history), ("CNTK's ", published))
            for colour, split in enumerate(("train", "dev"))
        ]
        charts += _chart(_title(measure), lines)
    return charts


def sweep_charts(table: RunTable) -> list[Chart]:
    """A line for each run, in its row's colour. A published curve has that of its first row."""
    published: dict[str, tuple[int, Records]] = {}
    for index, row in enumerate(table.rows):
        if records := _published(row.lead):
            published.setdefault(row.lead.settings["published"], (index, records))

    def own_lines(split: str, measure: str) -> list[Line]:
        return [
            Line(f"row {index + 1}", index, _points(run.history, split, measure))
            for index, row in enumerate(table.rows)
            for run in row.runs
        ]

    charts = []
    for split in ("dev", "train"):
        for measure in _MEASURES:
            lines = own_lines(split, measure) + [
                Line(f"CNTK's {name}", index, _points(records, split, measure), is_published=True)
                for name, (index, records) in published.items()
            ]
            charts += _chart(f"{split.capitalize()} {_title(measure).lower()}", lines)
    return charts + _chart(_LIKELIHOOD_TITLE, own_lines(*_LIKELIHOOD), "pass")


def _published(run: Run) -> Records:
    """CNTK's figures apply only on standard TIMIT."""
    name = run.settings.get("published") if run.results.get("standard_timit") else None
    return [{"epoch": epoch, **figures} for epoch, figures in published_curve(name).items()] if name else []


def _title(measure: str) -> str:
    """
    >>> _title("loss"), _title("error_regions")
    ('Loss per frame', 'Error %, regions')
    """
    kind, _, output = measure.partition("_")
    return ("Loss per frame" if kind == "loss" else "Error %") + (f", {output}" if output else "")


def _points(records: Records, split: str, measure: str) -> list[tuple[int, float]]:
    scale = 100 if measure.startswith("error") else 1
    values = ((record["epoch"], record.get(f"{split}_{measure}")) for record in records)
    return [(epoch, scale * value) for epoch, value in values if value is not None and math.isfinite(value)]


def _chart(title: str, lines: list[Line], step: str = "epoch") -> list[Chart]:
    """One, or none if there is nothing to draw."""
    if not (lines := [line for line in lines if line.points]):
        return []
    epochs, values = zip(*(point for line in lines for point in line.points), strict=True)
    return [Chart(title, lines, Axis.around(epochs, least_step=1), Axis.around(values), step)]
