"""Reads a machine's history back, dated by the timeline and in the units that are configured today."""

import functools
import math
import sqlite3
from array import array
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, takewhile
from typing import Literal

import msgspec

from shaftwatch.config.machines import Machine
from shaftwatch.journal.chunks import STATISTICS, Chunk, Tier, select_chunks
from shaftwatch.journal.sources import Source
from shaftwatch.journal.timeline import Timeline

Statistic = Literal["last", "mean", "max", "count"]
# By statistic and signal: its place in a row, and the factor to today's unit. NaN blanks a value.
Layout = dict[str, dict[str, tuple[int, float]]]


class Row(msgspec.Struct, frozen=True, gc=False):
    stamp_s: float  # of its last reading, on the journal's steady clock
    time_s: float  # the same moment in Unix time
    age_s: float  # and before the moment of reading
    doubtful: bool  # whether `time_s` is only an estimate
    period_s: float
    cells: Sequence[float]  # of its whole chunk
    first_cell: int
    layout: Layout
    sources: Mapping[str, Source]  # how each signal was read then

    def value(self, name: str, statistic: Statistic = "last") -> float | None:
        """None where there was no good reading. A single poll is its own mean and maximum, and has no count."""
        at, factor = self.layout[statistic][name]
        value = self.cells[self.first_cell + at] * factor
        return value if math.isfinite(value) else None

    def values(self, statistic: Statistic = "last") -> dict[str, float | None]:
        return {name: self.value(name, statistic) for name in self.layout[statistic]}


class Trend(msgspec.Struct, frozen=True):
    """Equal slices of time, oldest first. None marks a slice with no good reading."""

    time_s: list[float]
    mean: dict[str, list[float | None]]
    maximum: dict[str, list[float | None]]


def units_of(machine: Machine) -> dict[str, str | None]:
    return {name: point.unit for name, point in machine.points().items()}


class HistoryReader:
    """Given today's `sources`, it leaves out the readings that were decoded or scaled another way."""

    def __init__(
        self,
        database: sqlite3.Connection,
        timeline: Timeline,
        machine: str,
        units: dict[str, str | None],
        sources: Mapping[str, Source] | None = None,
        unsaved: Sequence[Chunk] = (),
        now_s: float | None = None,
    ) -> None:
        self._database, self._timeline, self._machine, self._units = database, timeline, machine, units
        self._sources, self._unsaved = sources or {}, unsaved
        self.now_s = timeline.time_s() if now_s is None else now_s

    def rows(self, tier: Tier, from_s: float = -math.inf) -> Iterator[Row]:
        """One tier's rows after the stamp `from_s`, oldest first."""
        unsaved = (chunk for chunk in self._unsaved if chunk.tier == tier)
        for chunk in chain(select_chunks(self._database, self._machine, tier, from_s), unsaved):
            yield from self._rows_of(chunk, from_s)
            from_s = max(from_s, chunk.stamps_s[-1])  # a growing chunk is met twice

    def finest_tier(self, from_s: float) -> Tier:
        """The recent rows, if they reach back as far as the long-term ones do after `from_s`."""
        fine, coarse = (next(self.rows(tier, from_s), None) for tier in ("recent", "history"))
        return "recent" if fine and (coarse is None or fine.stamp_s <= coarse.stamp_s) else "history"

    def recent(self, span_s: float, fine: bool) -> list[Row]:
        """The finest rows that there are, or else the long-term ones and then the seconds since the last of them."""
        from_s = self._timeline.stamp_at(self.now_s - span_s)
        if not fine:
            rows = list(self.rows("history", from_s))
            return rows + list(self.rows("recent", rows[-1].stamp_s if rows else from_s))
        rows = list(self.rows("recent", from_s))
        until_s = rows[0].stamp_s if rows else math.inf
        return [*takewhile(lambda row: row.stamp_s < until_s, self.rows("history", from_s)), *rows]

    def with_polls(self, rows: list[Row], span_s: float) -> list[Row]:
        """These rows, with single polls in their place wherever those are kept."""
        polls = self.rows("event", self._timeline.stamp_at(self.now_s - span_s))
        return [row for _, row in sorted({row.stamp_s: row for row in chain(rows, polls)}.items())]

    def trend(self, span_s: float, points: int, fine: bool) -> Trend:
        slice_s = span_s / points
        slices: list[list[Row]] = [[] for _ in range(points)]
        for row in self.recent(span_s, fine):
            slices[min(points - 1, max(0, int((span_s - row.age_s) / slice_s)))].append(row)
        means, peaks = (self._gather(slices, statistic) for statistic in ("mean", "max"))
        return Trend(
            [self.now_s - span_s + (index + 1) * slice_s for index in range(points)],
            {name: [sum(part) / len(part) if part else None for part in parts] for name, parts in means.items()},
            {name: [max(part, default=None) for part in parts] for name, parts in peaks.items()},
        )

    def _gather(self, slices: list[list[Row]], statistic: Statistic) -> dict[str, list[list[float]]]:
        gathered: dict[str, list[list[float]]] = {name: [[] for _ in slices] for name in self._units}
        for index, rows in enumerate(slices):
            for row in rows:
                for name, value in row.values(statistic).items():
                    if value is not None:
                        gathered[name][index].append(value)
        return gathered

    def _rows_of(self, chunk: Chunk, from_s: float) -> Iterator[Row]:
        wanted = tuple((name, unit, self._sources.get(name)) for name, unit in self._units.items())
        cells, layout = array("f", chunk.cells), _layout(tuple(chunk.sources.items()), wanted, chunk.tier)
        width = len(cells) // len(chunk.stamps_s)
        for index, stamp_s in enumerate(chunk.stamps_s):
            if stamp_s > from_s:
                span = self._timeline.span_at(stamp_s)
                time_s = stamp_s + span.offset_s
                when = stamp_s, time_s, self.now_s - time_s, span.doubtful, chunk.period_s
                yield Row(*when, cells, index * width, layout, chunk.sources)


@functools.lru_cache(maxsize=32)
def _layout(
    stored: tuple[tuple[str, Source], ...], wanted: tuple[tuple[str, str | None, Source | None], ...], tier: Tier
) -> Layout:
    places = {name: (index, source) for index, (name, source) in enumerate(stored)}
    layout: Layout = {statistic: {name: (0, math.nan) for name, *_ in wanted} for statistic in STATISTICS}
    for name, unit, today in wanted:
        if name not in places:
            continue
        index, source = places[name]
        if today and not source.agrees(today):
            continue
        for block, statistic in enumerate(STATISTICS):
            factor = 1.0 if statistic == "count" else source.factor(unit)
            if tier != "event":
                layout[statistic][name] = block * len(stored) + index, factor
            elif statistic != "count":
                layout[statistic][name] = index, factor
    return layout
