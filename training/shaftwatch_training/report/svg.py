"""Turns data into the coordinates of a small SVG chart. The template writes the markup, so text stays text.

A plotting library takes longer to import than a small report takes to make.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from shaftwatch_training.history import Clock
from shaftwatch_training.history.clock import find_zone
from shaftwatch_training.report.record import stretches
from shaftwatch_training.vibration.normal import Array, Mask

WIDTH, LEFT, RIGHT, TOP = 920, 92, 906, 24
LANE_HEIGHT, LANE_PITCH = 13, 19
TICK_ROOM = 100  # between the labels of a time axis
DOT = 3  # of points within a square of this side, one is drawn
LONG_GAP = 0.05  # of the running time; a longer gap is cut down to this, and shown as a break
_DAY_S = 86400
_CALENDAR = [
    *((f"{n}s", n, "%H:%M:%S") for n in (1, 2, 5, 15, 30)),
    *((f"{n}min", 60 * n, "%H:%M") for n in (1, 2, 5, 15, 30)),
    *((f"{n}h", 3600 * n, "%d %b %H:%M") for n in (1, 2, 3, 6, 12)),
    *((f"{n}D", _DAY_S * n, "%d %b") for n in (1, 2, 4, 7, 14)),
    *((f"{n}MS", 30 * _DAY_S * n, "%b %Y") for n in (1, 2, 3, 6)),
    *((f"{n}YS", 365 * _DAY_S * n, "%Y") for n in (1, 2, 5, 100)),
]


class Label(NamedTuple):
    x: float
    y: float
    text: str
    style: str = ""


@dataclass(frozen=True)
class Axis:
    """Straight between its knots, and held at its ends."""

    values: Array
    places: Array
    ticks: list[tuple[float, str]]  # values, with their labels
    title: str = ""

    def __call__(self, values: ArrayLike) -> Array:
        places: Array = np.round(np.interp(np.asarray(values, float), self.values, self.places), 1)
        return places


def number_axis(low: float, high: float, places: tuple[float, float], title: str) -> Axis:
    low, high = (low, high) if high > low else (low - 1, high + 1)
    decade = 10.0 ** math.floor(math.log10((high - low) / 6))
    step = next(decade * size for size in (1, 2, 5, 10) if (high - low) / (decade * size) <= 7)
    ticks = step * np.arange(math.ceil(low / step), math.floor(high / step) + 1)
    return Axis(np.array([low, high]), np.array(places), [(tick, f"{tick:,.8g}") for tick in ticks.tolist()], title)


def time_axis(time_s: Array, clock: Clock) -> Axis:
    """Long gaps are cut short, or a few flights in a month would be a few lines."""
    time_s = time_s if len(time_s) > 1 else time_s[0] + np.array([-1.0, 1.0])
    gaps_s = np.diff(time_s)
    most_s = 5 * float(np.median(gaps_s))
    most_s = max(most_s, LONG_GAP * float(np.minimum(gaps_s, most_s).sum()))
    breaks = np.flatnonzero(gaps_s > most_s)
    knots = np.unique([0, *breaks, *(breaks + 1), len(time_s) - 1])
    along_s = np.append(0, np.cumsum(np.minimum(gaps_s, most_s)))[knots]
    axis = Axis(time_s[knots], LEFT + (RIGHT - LEFT) * along_s / along_s[-1], [])
    if clock.elapsed:
        ticks = _elapsed_ticks(time_s[0], time_s[-1])
    elif time_s[-1] - time_s[0] > 1.5 * along_s[-1]:
        ticks = [(each, clock.show(round(each))[:16]) for each in time_s[[0, *(breaks + 1)]].tolist()]
    else:
        ticks = _calendar_ticks(time_s[0], time_s[-1], clock)
    for tick in ticks:
        if not axis.ticks or axis(tick[0]) - axis(axis.ticks[-1][0]) >= 7 * len(tick[1]):
            axis.ticks.append(tick)
    return axis


def _elapsed_ticks(start_s: float, end_s: float) -> list[tuple[float, str]]:
    units = ("d", _DAY_S), ("h", 3600), ("min", 60)
    unit, size_s = next((each for each in units if end_s - start_s > 3 * each[1]), ("s", 1))
    ticks = number_axis(start_s / size_s, end_s / size_s, (0, 1), "").ticks
    return [(value * size_s, f"{text} {unit}") for value, text in ticks]


def _calendar_ticks(start_s: float, end_s: float, clock: Clock) -> list[tuple[float, str]]:
    least_s = (end_s - start_s) * TICK_ROOM / (RIGHT - LEFT)
    frequency, size_s, form = next((each for each in _CALENDAR if each[1] >= least_s), _CALENDAR[-1])
    start, end = pd.to_datetime([round(start_s), round(end_s)], unit="s", utc=True)
    start = start.tz_convert(find_zone(clock.zone or "UTC"))
    wall = start.tz_localize(None)
    moments = pd.date_range(wall.floor(frequency if size_s < _DAY_S else "D"), wall + (end - start), freq=frequency)
    moments = moments.tz_localize(start.tz, ambiguous="NaT", nonexistent="NaT").dropna()
    return [(each.timestamp(), each.strftime(form)) for each in moments if start <= each <= end]


def _path(x: Array, y: Array) -> str:
    return "M" + " ".join(f"{across:g},{down:g}" for across, down in zip(x.tolist(), y.tolist(), strict=True))


@dataclass
class Chart:
    """Styles are classes of the page's style sheet."""

    description: str
    x: Axis
    y: Axis
    note: str = ""
    paths: list[tuple[str, str]] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)
    legend: dict[str, str] = field(default_factory=dict)
    lanes: int = 0

    @property
    def bottom(self) -> float:
        return float(self.y.places[0])

    @property
    def ticks_y(self) -> float:
        return self.bottom + 18 + (self.lanes * LANE_PITCH + 4 if self.lanes else 0)

    def draw(self, style: str, path: str, legend: str) -> None:
        if path:
            self.paths.append((style, path))
            self.legend |= {style: legend} if legend else {}

    def _columns(self, x: Array, low: Array, high: Array) -> list[tuple[Array, Array, Array]]:
        """The least and the most in each column of the picture, so thinning hides no peak. Split at the gaps."""
        known = np.isfinite(low + high)
        if not known.any():
            return []
        usual = float(np.median(np.diff(self.x(x)))) if len(x) > 1 else 0
        across = self.x(x[known])
        firsts = np.flatnonzero(np.diff(np.floor(across), prepend=-1))
        low, high = np.minimum.reduceat(low[known], firsts), np.maximum.reduceat(high[known], firsts)
        cuts = np.flatnonzero(np.diff(across[firsts]) > max(3, 2.5 * usual)) + 1
        return list(zip(*(np.split(each, cuts) for each in (across[firsts], self.y(low), self.y(high))), strict=True))

    def line(self, style: str, x: Array, y: Array, legend: str = "") -> None:
        runs = self._columns(x, y, y)
        paths = (_path(np.repeat(across, 2), np.column_stack([low, high]).ravel()) for across, low, high in runs)
        self.draw(style, "".join(paths), legend)

    def band(self, style: str, x: Array, low: Array, high: Array, legend: str = "") -> None:
        runs = self._columns(x, low, high)
        paths = (_path(np.append(at, at[::-1]), np.append(down, up[::-1])) + "z" for at, down, up in runs)
        self.draw(style, "".join(paths), legend)

    def dots(self, style: str, x: Array, y: Array, legend: str = "") -> None:
        across, down = self.x(x), self.y(y)
        _, kept = np.unique(across // DOT * WIDTH + down // DOT, return_index=True)
        self.draw(style, "".join(map("M{:g},{:g}h0".format, across[kept].tolist(), down[kept].tolist())), legend)

    def limit(self, style: str, value: float, text: str) -> None:
        down = float(self.y(value))
        self.draw(style, f"M{LEFT},{down:g}H{RIGHT}", "")
        self.labels.append(Label(LEFT + 6, down - 5, text, style))

    def span(self, style: str, start: float, end: float, text: str) -> None:
        left, right = self.x([start, end]).tolist()
        self.draw(style, f"M{left:g},{TOP}H{right:g}V{self.bottom:g}H{left:g}z", "")
        if right - left > 6 * len(text):
            self.labels.append(Label((left + right) / 2, TOP - 8, text, "middle"))

    def lane(self, title: str, x: Array, *states: tuple[str, Mask, str]) -> None:
        """A strip under the chart. Later states cover earlier ones, and the shortest is drawn wide enough to see."""
        top, columns = self.bottom + 8 + self.lanes * LANE_PITCH, self.x(x).astype(int)
        self.lanes += 1
        self.labels.append(Label(LEFT - 8, top + LANE_HEIGHT - 2, title, "end"))
        self.draw("lane", f"M{LEFT},{top:g}H{RIGHT}v{LANE_HEIGHT}H{LEFT}z", "")
        shown = np.maximum(np.searchsorted(columns, np.arange(WIDTH), "right") - 1, 0)
        near = np.abs(np.arange(WIDTH) - columns[shown]) <= max(1, 2 * np.median(np.diff(columns, prepend=columns[0])))
        for style, on, legend in states:
            lit = (np.bincount(columns[on], minlength=WIDTH) > 0) | (on[shown] & near)
            boxes = zip(*stretches(lit[: RIGHT + 1]), strict=True)
            self.draw(style, "".join(f"M{a},{top:g}H{max(b, a + 3)}v{LANE_HEIGHT}H{a}z" for a, b in boxes), legend)
